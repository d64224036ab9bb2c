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
--   revoked   done     was_revoked
--   done      done
local STATUS = {paused = 'skipped', presumed = 'done', failed = 'done', revoked = 'done'}
-- The states in which an attempt has a result, each with whether that result is bad.
local IS_BAD = {open = true, failed = true, revoked = true, done = false}

function ticks.state(tick)
    return tick.was_paused and 'paused' or tick.is_presumed and 'presumed' or
               tick.has_failed and 'failed' or tick.was_revoked and 'revoked' or tick.status
end

function ticks.has_result(tick)
    return IS_BAD[ticks.state(tick)] ~= nil
end

function ticks.has_ended_badly(tick)
    return IS_BAD[ticks.state(tick)]
end

-- Whether its command is known to have started. A grant alone may be given back, or its holder may
-- have died at once.
function ticks.has_started(tick)
    return tick.is_started or tick.run ~= '' and tick.status == 'done' and not tick.is_presumed and
               not tick.was_revoked
end

-- The state in which a run with this outcome leaves its tick.
function ticks.state_after(outcome)
    return ({succeeded = 'done', failed = 'failed', ['timed-out'] = 'failed',
             revoked = 'revoked'})[outcome] or 'open'
end

function ticks.set_state(tick, name)
    tick.status = STATUS[name] or name
    tick.was_paused = name == 'paused' or nil
    tick.is_presumed = name == 'presumed' or nil
    tick.has_failed = name == 'failed' or nil
    tick.was_revoked = name == 'revoked' or nil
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
    tick.is_started = tick.run == holder.run and tick.is_started or
                          holder.run == caller.id and caller.has_started or nil
    tick.run, tick.attempt, tick.fence = holder.run, holder.attempt, holder.fence
    tick.forget, tick.after = clock.now + holder.tick_memory, after
    tick.ended = IS_BAD[name] and (after or clock.now) or nil
    ticks.set_state(tick, name)
    if holder.run == caller.id then
        tick.has_others = tick.has_others or tick.host and tick.host ~= caller.host or nil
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
        ticks.set_state(ticks.of(holder), 'presumed')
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
        tick.is_started = nil
        ticks.set_state(tick, tick.previous_has_failed and 'failed' or 'open')
        return tick
    end
end

-- Undoes the attempt of a holder whose command never started. Its last word counts even if it has
-- been taken for vanished meanwhile. A late copy of an earlier one must not.
function ticks.give_back(holder, is_final)
    local tick = ticks.of(holder)
    if tick and tick.run == holder.run and
        (tick.status == 'running' or is_final and tick.status == 'open') then
        ticks.store(holder.tick_field, ticks.undo_attempt(tick))
        ticks.wake_standby(tick)
    end
end

local RANKS = {running = 1, presumed = 2, open = 3, failed = 4, revoked = 5, done = 6}

-- Of two copies of a tick, the one with the higher number knows more.
function ticks.progress(tick)
    return tick and tick.attempt * 10 + (RANKS[ticks.state(tick)] or 0) or -1
end

-- That is over four hours of a tick a second. More would not fit in a reply.
ticks.MOST = 15000

function ticks.forget_old()
    state.sweep('cursor', 'tick:*', 'forget')
end

return ticks
