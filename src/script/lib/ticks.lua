-- Who has each tick, and how its latest attempt went.

local caller = require 'caller'
local clock = require 'clock'
local queue = require 'queue'
local state = require 'state'

local ticks = {}

-- The states of a tick. Each is stored as a status, and perhaps a flag:
--
--   state     status   flag         meaning
--   skipped   skipped               the lock was busy; one who was already waiting may still run it
--   paused    skipped  was_paused   it was due during a pause
--   running   running
--   presumed  done     is_presumed  it has ended, and we do not know how
--   open      open                  its holder vanished or lost the lock; a standby may rerun it
--   failed    done     has_failed   --retry may rerun it
--   done      done
local STATUS = {paused = 'skipped', presumed = 'done', failed = 'done'}

function ticks.state(tick)
    return tick.was_paused and 'paused' or tick.is_presumed and 'presumed' or
               tick.has_failed and 'failed' or tick.status
end

local function set_state(tick, name)
    tick.status = STATUS[name] or name
    tick.was_paused = name == 'paused' or nil
    tick.is_presumed = name == 'presumed' or nil
    tick.has_failed = name == 'failed' or nil
end

-- The tick of a holder or of the caller, if it has one and that is on record.
function ticks.of(holder)
    return holder.tick_field and state.get(holder.tick_field)
end

-- With nil for `tick`, it frees the tick.
function ticks.store(field, tick)
    state.set(field, tick)
    if tick and tick.forget > state.number('ticks-until') then
        state.set('ticks-until', tick.forget)
    end
end

-- `bell` is the wake key on which the tick's standbys block.
function ticks.wake_standby(tick)
    if tick.bell then
        queue.wake(tick.bell)
    end
end

-- Records the state of the holder's attempt, unless a later attempt is on record. `after` is the
-- earliest time for another attempt.
function ticks.mark(holder, name, after)
    local tick = holder.tick_field and (ticks.of(holder) or {attempt = 0})
    if not tick or tick.attempt > holder.attempt then
        return
    elseif tick.attempt < holder.attempt then
        tick.previous_has_failed, tick.previous_fence = tick.has_failed, tick.fence
    end
    tick.run, tick.attempt, tick.fence = holder.run, holder.attempt, holder.fence
    tick.forget, tick.after = clock.now + holder.tick_memory, after
    set_state(tick, name)
    if holder.run == caller.id then
        tick.host, tick.job = caller.host, caller.job
    end
    ticks.store(holder.tick_field, tick)
    if name ~= 'running' then
        ticks.wake_standby(tick)
    end
end

function ticks.is_run_by(holder)
    local tick = ticks.of(holder)
    return tick and tick.run == holder.run and tick.status == 'running'
end

-- For a holder that has ended with an unknown result. Any real result replaces this one.
function ticks.presume_done(holder)
    if ticks.is_run_by(holder) then
        set_state(ticks.of(holder), 'presumed')
        ticks.store(holder.tick_field, ticks.of(holder))
    end
end

-- Returns the previous attempt's fence, or the current one if this server never saw that attempt.
function ticks.earlier_fence(tick)
    return tick.previous_fence or tick.fence
end

-- Takes the latest attempt out of the tick. Returns the tick, or nil if that was its first.
function ticks.undo_attempt(tick)
    if tick.attempt > 1 then
        tick.run, tick.attempt, tick.fence = '', tick.attempt - 1, ticks.earlier_fence(tick)
        set_state(tick, tick.previous_has_failed and 'failed' or 'open')
        return tick
    end
end

-- Undoes the attempt of a holder whose command never started.
function ticks.give_back(holder)
    if ticks.is_run_by(holder) then
        local tick = ticks.of(holder)
        ticks.store(holder.tick_field, ticks.undo_attempt(tick))
        ticks.wake_standby(tick)
    end
end

local RANKS = {running = 1, presumed = 2, open = 3, failed = 4, done = 5}

-- Of two copies of a tick, the one with the higher number knows more.
function ticks.progress(tick)
    return tick and tick.attempt * 10 + (RANKS[ticks.state(tick)] or 0) or -1
end

-- That is over four hours of a tick a second. More would not fit in a reply.
ticks.MOST = 15000

-- Whether a one-minute tick with a lower number is on record.
function ticks.any_before(number)
    for _, field in ipairs(state.matching('tick:60000:*', ticks.MOST)) do
        if tonumber(field:match('%d+$')) < number then
            return true
        end
    end
end

function ticks.forget_old()
    state.sweep('cursor', 'tick:*', 'forget')
end

return ticks
