-- Who is asking: `struct caller` of lock/messages.h.
return cjson.decode(ARGV[1])
