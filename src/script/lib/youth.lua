-- A server that has just started, or just become master, may have forgotten a lease.

local clock = require 'clock'
local request = require 'request'
local server = require 'server'
local state = require 'state'

local youth = {}

-- Where the uptime is negative, it counts from when this lock first saw that.
local function uptime()
    local seconds = server.uptime()
    if not seconds or seconds >= 0 then
        return seconds
    end
    local first = state.get('first-seen')
    if not first or first.server ~= server.run_id() or first.at > clock.now then
        first = {server = server.run_id(), at = clock.now}
        state.set('first-seen', first)
    end
    return math.floor((clock.now - first.at) / 1000)
end

-- How much longer the server is too young to grant; nil if it is old enough.
function youth.time_left()
    local seconds = request.min_uptime_s and uptime()
    local wait = seconds and (request.min_uptime_s - seconds) * 1000 - clock.now % 1000 or 0
    wait = math.max(wait, request.min_promoted_for - (request.promoted_for or clock.FOREVER))
    return wait > 0 and wait or nil
end

return youth
