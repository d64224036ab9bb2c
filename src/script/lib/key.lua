-- The lock's plain key, which application code may share with us.

local clock = require 'clock'
local constants = require 'constants'

local key = {}

local name = KEYS[1]
-- No token is this long, since it comes from a command line.
local LONGEST_VALUE = 256 * 1024

key.NOT_A_STRING = '(not a string)'

local function read()
    local size = redis.pcall('STRLEN', name)
    if type(size) == 'table' then
        -- Any error but WRONGTYPE must end the script, so the call is repeated to raise it.
        return size.err:find('WRONGTYPE') and key.NOT_A_STRING or redis.call('STRLEN', name)
    elseif size > LONGEST_VALUE then
        -- Reading a huge value would stall Redis, so its start and its length stand in for it.
        return redis.call('GETRANGE', name, 0, 99) .. size
    end
    return redis.call('GET', name)
end

-- False while the key does not exist.
key.value = read()

local time_left

-- As PTTL: -1 if the key never expires, and -2 if there is none.
function key.time_left()
    if not key.value then
        return -2
    end
    time_left = time_left or redis.call('PTTL', name)
    return time_left
end

function key.has_many_holders()
    return key.value == constants.SLOTS_MARKER or key.value == constants.SHARED_MARKER
end

function key.expire_at(expires)
    time_left = expires < clock.FOREVER and expires - clock.now or -1
    if expires < clock.FOREVER then
        redis.call('PEXPIRE', name, clock.digits(time_left))
    else
        redis.call('PERSIST', name)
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
    key.value, time_left = value, expires - clock.now
    redis.call('SET', name, value, 'NX', 'PX', clock.digits(time_left))
    if expires >= clock.FOREVER then
        key.expire_at(expires)
    end
end

return key
