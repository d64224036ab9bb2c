-- The answer, for the operation to fill in: `struct reply` of lock/messages.h, with the members of
-- the operation's reply struct.
return {}
