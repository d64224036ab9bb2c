-- Whether the caller may start its tick, and which attempt that would be.

local caller = require 'caller'
local clock = require 'clock'
local history = require 'history'
local holders = require 'holders'
local pauses = require 'pauses'
local reply = require 'reply'
local request = require 'request'
local ticks = require 'ticks'
local verdict = require 'verdict'

local attempts = {}

-- With --standby, and without --retry.
local STANDBY_ATTEMPTS = 3

local function leave(tick)
    -- Each standby that leaves wakes the next.
    if request.standby_key then
        ticks.wake_standby(tick)
    end
    return nil, verdict.ALREADY_RAN
end

local function stand_by(tick, retry_in)
    reply.retry_in, tick.bell = retry_in, request.standby_key
    ticks.store(caller.tick_field, tick)
    return nil, verdict.STANDBY
end

local function has_attempts_left(tick, winner)
    if winner and winner.revoked then
        return false
    elseif not request.retries then
        return request.standby_key and tick.attempt < STANDBY_ATTEMPTS
    end
    local fence = tonumber(tick.fence or winner and winner.fence or math.huge)
    return tick.attempt <= request.retries and fence > history.settled()
end

-- The latest attempt has ended badly, or may yet.
local function follow(tick, vacancies)
    local winner = holders.find(tick.run) or holders.find_lapsed(tick.run)
    if not has_attempts_left(tick, winner) then
        return leave(tick)
    end
    -- A job may outlive its deleted key, but not its lease.
    local safe_from = winner and winner.expires or tick.after or 0
    if safe_from >= clock.now and not request.standby_key then
        return nil, verdict.ALREADY_RAN
    elseif safe_from >= clock.now then
        return stand_by(tick, safe_from - clock.now + 1)
    elseif request.standby_key and vacancies == 0 and not pauses.current() and
        not (holders.first() or {}).tentative then
        return stand_by(tick)
    end
    return tick.attempt + 1
end

-- What a bid does in each state of a tick that somebody else has.
local BY_STATE = {
    paused = function()
        return nil, verdict.PAUSED
    end,
    skipped = function()
        return request.was_waiting and 1, verdict.SKIPPED
    end,
    running = follow,
    open = follow,
    failed = function(tick, vacancies)
        return (request.retries and follow or leave)(tick, vacancies)
    end,
}

-- Returns the number of the attempt; or else nil and a verdict.
function attempts.next(vacancies)
    local tick = ticks.of(caller)
    if not tick then
        return 1
    elseif tick.run == caller.id and not tick.was_paused then
        -- The caller never heard of that grant, and the retries may have ended since.
        local fence = request.retries and tick.attempt > 1 and tonumber(ticks.earlier_fence(tick))
        return (fence or math.huge) > history.settled() and math.max(tick.attempt, 1),
               verdict.ALREADY_RAN
    end
    reply.has_namesake = tick.attempt > 0 and tick.job and tick.host == caller.host and
                             tick.job ~= caller.job
    return (BY_STATE[ticks.state(tick)] or leave)(tick, vacancies)
end

return attempts
