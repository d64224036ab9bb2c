-- Takes the lock, or says why not.

local admission = require 'admission'
local caller = require 'caller'
local clock = require 'clock'
local holders = require 'holders'
local key = require 'key'
local leases = require 'leases'
local pauses = require 'pauses'
local queue = require 'queue'
local records = require 'records'
local reply = require 'reply'
local request = require 'request'
local sequences = require 'sequences'
local server = require 'server'
local state = require 'state'
local ticks = require 'ticks'
local tombstones = require 'tombstones'
local topology = require 'topology'
local verdict = require 'verdict'
local youth = require 'youth'

local MAX_SKEW = 3610000
-- Waiters further back find out by themselves, within two seconds.
local SUPERSEDED_TO_WAKE = 100

-- A server that could not grant must not say "busy" either.
state.require_master_with_room()

local pause = pauses.current()
local room = admission.vacancies(request.reclaims_expired)
local vacancies = pause and 0 or room
local present = holders.first()
local own = holders.find(caller.id)
local attempt = 1

local function grant(holder)
    holder.seq = caller.seq
    reply.fence = topology.propose_fence(holder)
    leases.extend(holder)
    reply.slot = holder.shared and 1 or holder.slot
    reply.attempt, reply.expires = holder.attempt, holder.expires
    return verdict.YES, holder
end

local function take()
    reply.is_first_tick = request.is_late and attempt == 1 and not ticks.any_before(caller.tick)
    reply.next_wake_key = request.wake_key and queue.after(request.wake_key)
    for _, holder in ipairs(holders.lapsed()) do
        leases.retire(holder)
    end
    if not present then
        holders.shrink()
    end
    local holder = records.entry_of_caller()
    holder.slot, holder.attempt, holder.tentative = holders.vacant_slot(), attempt, true
    holder.fence = clock.digits(math.max(state.number('fence') + 1, clock.now_us))
    leases.admit(holder)
    if topology.grants_at_once() then
        leases.commit(holder)
        ticks.mark(holder, 'running')
        if sequences.note_start(holder) then
            queue.wake_first(SUPERSEDED_TO_WAKE)
        end
    end
    if caller.tick_field then
        ticks.forget_old()
    end
    return grant(holder)
end

local function skip_tick(name)
    local skipper = records.entry_of_caller()
    skipper.attempt = 0
    ticks.mark(skipper, name)
    ticks.forget_old()
end

local function refuse_for_pause()
    reply.holder, reply.holder_count = pauses.describe(pause), 1
    if caller.tick_field and request.may_skip_paused then
        skip_tick('paused')
    end
    return verdict.PAUSED
end

local function refuse_as_busy()
    reply.holder_count, reply.is_collecting = holders.count(), present and present.is_collecting
    reply.holder = present and records.of_present(present) or key.value and records.of_foreign_key()
    local tick = ticks.of(caller)
    local skips = caller.tick_field and request.is_last and request.may_skip
    if caller.tick and (not tick or tick.attempt == 0) then
        require('asks').note_unrun(skips)
    end
    if skips and tick and tick.run ~= caller.id then
        return verdict.SKIPPED
    elseif skips and not tick then
        state.set('skips', state.number('skips') + 1)
        skip_tick('skipped')
    end
    return verdict.BUSY
end

-- Each of the rules below returns a verdict, or nothing to let the next one decide.

local function refuse_late_copy()
    return (tombstones.find(caller.id) or own and own.seq > caller.seq) and verdict.NO
end

local function abstain()
    return not topology.may_vote() and verdict.UNSURE
end

local function wait_while_young()
    if request.min_uptime_s and server.needs_facts() then
        return verdict.NEEDS_FACTS
    end
    local wait = youth.time_left()
    reply.retry_in = wait or reply.retry_in
    return wait and verdict.YOUNG
end

local function repeat_grant()
    if not own then
        return nil
    elseif not topology.grants_at_once() and wait_while_young() then
        -- A snapshot can bring back a claim that was undone, in place of the next holder's.
        return verdict.YOUNG
    elseif own.seq < caller.seq then
        -- The caller never heard of the earlier grant, so its run has not begun.
        if pause then
            return refuse_for_pause()
        end
        own.started, own.kept_until = clock.now, clock.now + caller.min_hold
    end
    return grant(own)
end

local function check_clock()
    if request.wall_clock and math.abs(request.wall_clock - clock.now) > MAX_SKEW then
        reply.now = clock.now
        return verdict.SKEWED
    end
end

local function check_usage()
    if present and present.limit ~= caller.limit and not present.shared and not caller.shared then
        reply.limit = present.limit
        return verdict.OTHER_LIMIT
    end
    return room == 0 and admission.is_held_by_any(request.enclosing) and verdict.NESTED
end

local function check_sequence()
    if sequences.is_superseded() then
        reply.sequence = sequences.highest()
        return verdict.SUPERSEDED
    end
end

local function note_request()
    -- A forgotten lock that is asked for again is listed again.
    state.set('hidden', nil)
    if request.schedule then
        require('asks').note_schedule(request.schedule, request.zone, request.next_due)
    end
end

local function check_tick()
    if caller.tick_field then
        local refusal
        attempt, refusal = require('attempts').next(vacancies)
        return not attempt and refusal
    end
end

local function wait_for_turn()
    -- An exclusive run that does not wait ignores the queue.
    local turns = (request.wake_key or caller.shared) and require 'turns'
    if turns and turns.is_callers(vacancies) or not turns and vacancies > 0 then
        return nil
    elseif pause then
        return refuse_for_pause()
    end
    return present and present.tentative and verdict.CONTENDED or refuse_as_busy()
end

local function check_server()
    local delay = wait_while_young()
    if delay and request.ticket and queue.head() == request.wake_key then
        -- The head was let through without joining, but now it must keep its place alive.
        require('turns').join(vacancies)
    end
    return delay
end

local RULES = {refuse_late_copy, abstain, repeat_grant, check_clock, check_usage, check_sequence,
               note_request, check_tick, wait_for_turn, check_server, take}

local function decide()
    for _, rule in ipairs(RULES) do
        local result, holder = rule()
        if result then
            return result, holder
        end
    end
end

local function waits_on(result)
    if result == verdict.BUSY or (result == verdict.PAUSED and not caller.tick) then
        return not request.is_last
    end
    return result == verdict.YOUNG or result == verdict.NEEDS_FACTS
end

return function()
    local result, holder = decide()
    if result == verdict.STANDBY or (waits_on(result) and not request.is_last) then
        require('waiters').note(result == verdict.STANDBY, reply.ticket)
    elseif result ~= verdict.CONTENDED and caller.seq > 1 then
        require('waiters').leave()
    end
    if request.wake_key and not waits_on(result) then
        queue.remove(request.wake_key)
        -- The shared waiters behind a shared holder were woken together with it.
        if holder and vacancies > 1 and not (caller.shared and present) or
            not holder and (vacancies > 0 or present and present.shared) then
            queue.wake_head()
        end
    end
    return result, holder
end
