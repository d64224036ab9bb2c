-- Who has each tick. A tick's status is running, done, open (a standby may run it again) or
-- skipped. A result that --retry may try again is done, with `has_failed`, since release 1.0.0 must
-- not rerun it.

local caller = require 'caller'
local clock = require 'clock'
local queue = require 'queue'
local state = require 'state'

local ticks = {}

-- The tick of a holder or of the caller, if it has one and that is on record.
function ticks.of(holder)
    return holder.tick_field and state.load(holder.tick_field)
end

local function store(field, tick)
    if not tick then
        state.delete(field)
        return
    end
    state.save(field, tick)
    if tick.forget > state.number('ticks-until') then
        state.set('ticks-until', clock.digits(tick.forget))
    end
end

-- `bell` is the stored name of the standbys' wake key.
function ticks.wake_standby(tick)
    if tick.bell and not caller.via then
        queue.wake(tick.bell)
    end
end

function ticks.add_standby(field, tick, wake_key)
    tick.bell = wake_key
    state.save(field, tick)
end

-- Records the holder's attempt, unless a later one is on record. `status` may also be failed or
-- paused. `after` is the earliest time for another attempt.
function ticks.mark(holder, status, after)
    local tick = holder.tick_field and (ticks.of(holder) or {attempt = 0})
    if not tick or tick.attempt > holder.attempt then
        return
    end
    if tick.attempt < holder.attempt then
        tick.previous_has_failed, tick.previous_fence = tick.has_failed, tick.fence
    end
    tick.run, tick.attempt, tick.status, tick.after = holder.run, holder.attempt, status, after
    tick.forget, tick.is_presumed = clock.now + holder.tick_memory, nil
    tick.fence, tick.has_failed, tick.was_paused = holder.fence, status == 'failed' or nil, nil
    if status == 'failed' then
        tick.status = 'done'
    elseif status == 'paused' then
        tick.status, tick.was_paused = 'skipped', true
    end
    if holder.run == caller.id then
        tick.host, tick.job = caller.host, caller.job
    end
    store(holder.tick_field, tick)
    if status ~= 'running' then
        ticks.wake_standby(tick)
    end
end

function ticks.is_run_by(holder)
    local tick = ticks.of(holder)
    return tick and tick.run == holder.run and tick.status == 'running'
end

-- For a holder that has ended, we know not how. Any real result replaces this one.
function ticks.presume_done(holder)
    if ticks.is_run_by(holder) then
        local tick = ticks.of(holder)
        tick.status, tick.is_presumed = 'done', true
        state.save(holder.tick_field, tick)
    end
end

-- That of the attempt before the latest. On a server that missed it, the latest's own stands in.
function ticks.earlier_fence(tick)
    return tick.previous_fence or tick.fence
end

-- The tick as it was before its latest attempt, which is nil after the first.
local function without_attempt(tick)
    if tick.attempt > 1 then
        tick.run, tick.attempt, tick.is_presumed = '', tick.attempt - 1, nil
        tick.has_failed, tick.fence = tick.previous_has_failed, ticks.earlier_fence(tick)
        tick.status = tick.has_failed and 'done' or 'open'
        return tick
    end
end

-- Undoes the attempt of a holder whose command never started.
function ticks.give_back(holder)
    if ticks.is_run_by(holder) then
        local tick = ticks.of(holder)
        store(holder.tick_field, without_attempt(tick))
        ticks.wake_standby(tick)
    end
end

local RANKS = {skipped = 0, running = 1, open = 3, done = 5}

local function progress(tick)
    if not tick then
        return -1
    end
    local rank = tick.is_presumed and 2 or tick.has_failed and 4 or RANKS[tick.status]
    return tick.attempt * 10 + rank
end

-- Keeps whichever has come further, another server's copy or ours. `is_void` tells the runs that
-- never started.
function ticks.merge(field, theirs, is_void)
    local function valid(tick)
        if tick and tick.attempt > 0 and is_void(tick.run) then
            return without_attempt(tick)
        end
        return tick
    end
    local ours = state.load(field)
    local before = progress(ours)
    ours, theirs = valid(ours), valid(theirs)
    if progress(theirs) > progress(ours) then
        store(field, theirs)
    elseif progress(ours) ~= before then
        store(field, ours)
    end
end

-- That is over four hours of a tick a second. More would not fit in a reply.
local MOST_TICKS = 15000

function ticks.all()
    local all = state.matching('tick:*', MOST_TICKS)
    for field, json in pairs(all) do
        all[field] = cjson.decode(json)
    end
    return all
end

-- Whether a one-minute tick with a lower number is on record.
function ticks.any_before(number)
    for field in pairs(state.matching('tick:60000:*', MOST_TICKS)) do
        if tonumber(field:match('%d+$')) < number then
            return true
        end
    end
end

function ticks.forget_old()
    state.sweep('cursor', 'tick:*', function(tick)
        return tick.forget < clock.now
    end)
end

return ticks
