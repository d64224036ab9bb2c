-- What is asked: the operation's request struct of lock/messages.h. It travels in one JSON object
-- with the caller.
return require 'caller'
