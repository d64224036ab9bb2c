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
-- How many records are searched for the attempts of the latest tick.
local RECENT_RUNS = 16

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

-- An --acquire stays only between two attempts, since a hold may last for ever.
local function stand_by(tick, winner, retry_in)
    if not request.standby_key or winner and caller.kind == 'acquire' or
        not require('calls').stay(winner) then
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

-- When the host of the failed attempt may make the next, which others may make from `ready` on.
-- If no other host has asked, it only allows for one that has fired a moment later than itself.
local function after_others(tick, ready)
    local from = tick.has_others and ready or
                     tick.has_failed and math.min(ready, clock.now - caller.waited)
    return from and math.max(from + request.retry_yield, ready) or ready
end

local function next_attempt_at(tick, winner)
    if winner then
        -- A job may outlive its deleted key, but not its lease.
        return winner.expires
    end
    local ready = (tick.after or tick.ended or 0) + (tick.has_failed and request.retry_delay or 0)
    local goes_last = request.standby_key and tick.host == caller.host
    return (goes_last and after_others(tick, ready) or ready) - 1
end

-- With --retry, a caller stays for the result of the last attempt too, which may be given back.
local function awaits_result(winner)
    return request.standby_key and (request.retries or 0) > 0 and winner and not winner.revoked and
               winner.expires >= clock.now
end

-- The latest attempt has ended badly, or may yet.
local function follow(tick, vacancies)
    local winner = tick.status == 'running' and winner_of(tick)
    if not has_attempts_left(tick, winner) and not awaits_result(winner) then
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
        if record.outcome == 'succeeded' and record.started >= due and history.counts(record) and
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

-- In a quorum, a claim marks its tick only when it is committed. An exclusive claim keeps rivals
-- out until then, but shared claims pass one another.
local function is_claimed_by_another()
    for _, holder in ipairs(caller.shared and holders.first() and holders.all() or {}) do
        if holder.tentative and holder.tick_field == caller.tick_field then
            return true
        end
    end
end

-- Returns the number of the attempt; or else nil and a verdict.
function attempts.next(vacancies)
    local attempt, refusal = by_state(ticks.of(caller), vacancies)
    if attempt and request.is_late and was_made_up_for() then
        return nil, verdict.ALREADY_RAN
    elseif attempt and is_claimed_by_another() then
        return nil, verdict.CONTENDED
    end
    return attempt, refusal
end

local function is_first_attempt(record)
    return record.tick and record.attempt == 1 and history.counts(record)
end

-- Whether the caller's host has failed since the latest tick began, and has not succeeded since.
-- A retry or a rerun that succeeded on another host does not make this one sound.
function attempts.last_failed_here()
    local newest = history.latest(1)
    local is_enough = not newest[1] or newest[1].host == caller.host or is_first_attempt(newest[1])
    for _, record in ipairs(is_enough and newest or history.latest(RECENT_RUNS)) do
        if record.host == caller.host and history.counts(record) then
            return record.outcome ~= 'succeeded' and record.outcome ~= 'revoked'
        elseif is_first_attempt(record) then
            return false
        end
    end
end

return attempts
