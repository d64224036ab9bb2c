-- The server's time, in milliseconds unless a name says otherwise.

local caller = require 'caller'

local clock = {}

-- Where scripts may not call TIME, the caller asks outside. Until it has, there is no `now`.
local told = caller.has_server_facts and caller.server_time_us
local time = (caller.has_server_facts and not told and redis.call or redis.pcall)('TIME')
clock.now_us = time[1] and time[1] * 1000000 + time[2] or told
clock.now = clock.now_us and math.floor(clock.now_us / 1000)

-- The largest round number that cjson stores exactly.
clock.FOREVER = 9e13

-- Writes a time or a fence in full. Lua's tostring() would round it to 14 digits.
function clock.digits(number)
    return string.format('%.0f', number)
end

-- The time until `instant`: 0 if it has passed, and false if it never comes.
function clock.time_left(instant)
    return instant < clock.FOREVER and math.max(instant - clock.now, 0)
end

return clock
