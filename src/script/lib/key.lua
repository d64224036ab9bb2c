-- The lock's plain key, which application code may share with us.

local clock = require 'clock'

local key = {}

local name = KEYS[1]

-- No token is this long, since it comes from a command line.
local LONGEST_VALUE = 256 * 1024

-- The ACL of release 1.0.0 has no STRLEN, and a denial would be logged with every request.
local function length()
    local may_ask = not redis.acl_check_cmd or redis.acl_check_cmd('STRLEN', name)
    return may_ask and tonumber(redis.pcall('STRLEN', name)) or 0
end

-- Reading a huge value would stall Redis, so its start and its length stand in for it.
local function read()
    local size = length()
    if size > LONGEST_VALUE then
        return redis.call('GETRANGE', name, 0, 99) .. size
    end
    local value = redis.pcall('GET', name)
    if type(value) == 'table' then
        -- Any error but WRONGTYPE must end the script, so the call is repeated to raise it.
        return value.err:find('WRONGTYPE') and '(not a string)' or redis.call('GET', name)
    end
    return value
end

-- False while the key does not exist.
key.value = read()

-- As PTTL: -1 if the key never expires, and -2 if there is none.
function key.time_left()
    return key.value and redis.call('PTTL', name) or -2
end

function key.expire_at(expires)
    if expires >= clock.FOREVER then
        redis.call('PERSIST', name)
    else
        redis.call('PEXPIRE', name, clock.digits(expires - clock.now))
    end
end

function key.delete()
    redis.call('DEL', name)
    key.value = false
end

function key.create(value, expires)
    if key.value then
        key.delete()
    end
    redis.call('SET', name, value, 'NX', 'PX', clock.digits(expires - clock.now))
    key.value = value
    if expires >= clock.FOREVER then
        key.expire_at(expires)
    end
end

return key
