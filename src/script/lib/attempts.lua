-- Whether the caller may start its tick, and which attempt that would be.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local history = require 'history'
local holders = require 'holders'
local pauses = require 'pauses'
local reply = require 'reply'
local request = require 'request'
local state = require 'state'
local ticks = require 'ticks'
local verdict = require 'verdict'

local attempts = {}

-- With --standby, and without --retry.
local STANDBY_ATTEMPTS = 3
-- How long after a grant its holder may still report that its command has started.
local START_IS_REPORTED_WITHIN = 1500

local function winner_of(tick)
    return holders.find(tick.run) or holders.find_lapsed(tick.run)
end

-- Whether the tick had ended badly before the call began, with no success since.
local function had_failed(tick, winner)
    local ended = winner and winner.expires or ticks.has_ended_badly(tick) and (tick.ended or 0)
    local success = state.get('success')
    return ended and ended <= clock.now - caller.waited and
               not (success and tonumber(success.fence or 0) > tonumber(tick.fence or 0))
end

-- For a caller that has lost the tick. A fresh grant can still be given back, so a node that keeps
-- mementos is told to look again, by when the holder will have reported its start.
function attempts.look_again()
    local tick = caller.wants_memento and ticks.of(caller)
    local winner = tick and not tick.is_started and holders.find(tick.run)
    if winner and winner.kind == 'run' and not winner.is_collecting and
        clock.now - winner.started < START_IS_REPORTED_WITHIN then
        reply.retry_in = constants.FIRST_REPORT + 50
    end
    return verdict.ALREADY_RAN
end

local function leave(tick)
    reply.has_failed_for_good = had_failed(tick, tick.status == 'running' and winner_of(tick))
    -- Each standby that leaves wakes the next.
    if request.standby_key then
        ticks.wake_standby(tick)
    end
    return nil, attempts.look_again()
end

local function stand_by(tick, winner, retry_in)
    if not request.standby_key or not require('calls').stay(winner) then
        return nil, verdict.ALREADY_RAN
    end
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

local function next_attempt_at(tick, winner)
    if winner then
        -- A job may outlive its deleted key, but not its lease.
        return winner.expires
    end
    local goes_last = request.standby_key and tick.host == caller.host and tick.has_others
    return (tick.after or tick.ended or 0) + (tick.has_failed and request.retry_delay or 0) +
               (goes_last and request.retry_yield or 0) - 1
end

-- The latest attempt has ended badly, or may yet.
local function follow(tick, vacancies)
    local winner = tick.status == 'running' and winner_of(tick)
    if not has_attempts_left(tick, winner) then
        return leave(tick)
    end
    local wait = next_attempt_at(tick, winner) - clock.now
    if wait >= 0 then
        return stand_by(tick, winner, wait + 1)
    elseif request.standby_key and vacancies == 0 and not pauses.for_caller() and
        not (holders.first() or {}).tentative then
        return stand_by(tick)
    end
    return tick.attempt + 1
end

-- What a bid does in each state of a tick that somebody else has. In any other state, it leaves.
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

-- Whether the caller's program has started since the due time, and succeeded: a rerun by hand, or
-- the same run under the schedule as it was before an edit.
local function was_made_up_for()
    local due = clock.now - (request.wall_clock - request.due)
    local success = state.get('success')
    for _, record in ipairs(success and success.started >= due and history.all() or {}) do
        if record.outcome == 'succeeded' and record.started >= due and
            record.program == caller.program and record.shell_sum == caller.shell_sum then
            return true
        end
    end
end

local function by_state(tick, vacancies)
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
    if tick.host ~= caller.host and not tick.has_others then
        tick.has_others = true
        ticks.store(caller.tick_field, tick)
    end
    return (BY_STATE[ticks.state(tick)] or leave)(tick, vacancies)
end

-- Returns the number of the attempt; or else nil and a verdict.
function attempts.next(vacancies)
    local attempt, refusal = by_state(ticks.of(caller), vacancies)
    if attempt and request.is_late and was_made_up_for() then
        return nil, verdict.ALREADY_RAN
    end
    return attempt, refusal
end

-- Whether the job's latest run ended badly on the caller's host.
function attempts.last_failed_here()
    local last = history.latest(1)[1]
    return last and last.host == caller.host and history.counts(last) and
               last.outcome ~= 'succeeded' and last.outcome ~= 'revoked'
end

return attempts
