-- Takes the lock, or says why not.

local admission = require 'admission'
local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local holders = require 'holders'
local key = require 'key'
local leases = require 'leases'
local pauses = require 'pauses'
local records = require 'records'
local reply = require 'reply'
local request = require 'request'
local server = require 'server'
local state = require 'state'
local tombstones = require 'tombstones'
local topology = require 'topology'
local verdict = require 'verdict'
local youth = require 'youth'

-- Redis loads each module anew for each call, so these are loaded only if they are needed.
local queue = (request.wake_key or caller.sequence) and require 'queue'
local sequences = caller.sequence and require 'sequences'
local ticks = caller.tick_field and require 'ticks'

local MAX_SKEW = 3610000
-- Waiters further back find out by themselves, within two seconds.
local SUPERSEDED_TO_WAKE = 100

-- A server that could not grant must not say "busy" either.
state.require_master_with_room()

-- The field of the tick that the caller has put back, if Redis had forgotten one.
local restored = request.memento and require('mementos').restore(request.memento)
local sighting = youth.observe()
if request.pattern then
    pauses.inherit(request.pattern)
end
local pause = pauses.for_caller()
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
    reply.is_first_use = not state.get('known') and not caller.is_scratch
    reply.conflict = request.schedule and require('conflicts').find(constants.USUAL_GRACE)
    return verdict.YES, holder
end

local function take()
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
        if ticks then
            ticks.mark(holder, 'running')
        end
        if sequences and not caller.is_collecting and sequences.note_start(holder) then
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
    -- A pause skips only the ticks that were due during it.
    local was_due_before = request.due and (request.came_before_pause or
                               request.wall_clock - request.due > clock.now - pause.started)
    if was_due_before then
        require('asks').note_put_off(true)
    elseif caller.tick_field and request.may_skip_paused then
        skip_tick('paused')
    end
    if caller.tick_field and request.may_skip_paused and pause.is_news then
        reply.is_pause_news, pause.is_news = true, nil
        state.set('pause', pause)
    end
    return verdict.PAUSED
end

-- For a caller that must wait, for the lock or for the jobs of --after. With its last bid it skips
-- its tick. Only the first to do so is told "busy", so that one node reports it.
local function refuse_for_now()
    local tick = ticks and ticks.of(caller)
    local skips = caller.tick_field and request.is_last and request.may_skip
    if caller.tick and (not tick or tick.attempt == 0) then
        require('asks').note_unrun(skips, request.after)
    end
    if skips and tick and tick.run ~= caller.id then
        return verdict.SKIPPED
    elseif skips and not tick then
        state.set('skips', state.number('skips') + 1)
        skip_tick('skipped')
    end
    return verdict.BUSY
end

local function refuse_as_busy()
    local holder = present or not key.value and holders.first_stranded()
    reply.holder_count = math.max(holders.count(), holder and 1 or 0)
    reply.holder = holder and records.of_present(holder) or key.value and records.of_foreign_key()
    return refuse_for_now()
end

-- Each of the rules below returns a verdict, or nothing to let the next one decide.

local function refuse_late_copy()
    return (tombstones.find(caller.id) or own and own.seq > caller.seq) and verdict.NO
end

local function note_request()
    -- A forgotten lock that is asked for again is listed again.
    state.set('hidden', nil)
    if request.schedule then
        require('asks').note_schedule()
        require('conflicts').note_call()
    end
end

-- A caller that comes with an exit code only reports that its command cannot be executed.
local function take_report()
    if caller.exit_code then
        note_request()
        require('asks').note_unstartable()
        return verdict.NO
    end
end

local function answer_look()
    return request.only_looks and require('attempts').look_again()
end

local function abstain()
    return not topology.may_vote() and verdict.UNSURE
end

local function wait_while_young()
    if request.least_age > 0 and server.needs_facts() then
        return verdict.NEEDS_FACTS
    end
    local wait = youth.time_left(sighting, request.least_age, request.least_age_with_past)
    reply.retry_in = wait or reply.retry_in
    return wait and verdict.YOUNG
end

local function check_sequence()
    if sequences and sequences.is_superseded() then
        reply.sequence = sequences.highest()
        return verdict.SUPERSEDED
    end
end

local function repeat_grant()
    if not own then
        return nil
    elseif not topology.grants_at_once() and wait_while_young() then
        -- A snapshot can bring back a claim that was undone, in place of the next holder's.
        return verdict.YOUNG
    elseif check_sequence() then
        return verdict.SUPERSEDED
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
    return room == 0 and admission.is_callers_already() and verdict.NESTED
end

local function check_tick()
    if caller.tick_field then
        local refusal
        attempt, refusal = require('attempts').next(vacancies)
        return not attempt and refusal
    end
end

local function wait_for_other_jobs()
    if not request.after or pause then
        return nil
    end
    return require('calls').stay() and refuse_for_now() or verdict.ALREADY_RAN
end

local function wait_for_turn()
    -- A run that does not wait ignores the queue, unless it is an ordinary shared one.
    local turns = (request.wake_key or caller.shared and not caller.urgent) and require 'turns'
    if turns and turns.is_callers(vacancies) or not turns and vacancies > 0 then
        return nil
    elseif pause then
        return refuse_for_pause()
    end
    return present and present.tentative and verdict.CONTENDED or refuse_as_busy()
end

local function check_server()
    local delay = wait_while_young()
    if delay and request.wake_key and request.ticket and queue.head() == request.wake_key then
        -- The head was let through without joining, but now it must keep its place alive.
        require('turns').join(vacancies)
    end
    return delay
end

local function let_others_go_first()
    if request.tick_yield and attempt == 1 and require('attempts').last_failed_here() then
        reply.retry_in = request.tick_yield
        return verdict.YIELDING
    end
end

local RULES = {refuse_late_copy, take_report, answer_look, abstain, repeat_grant, check_clock,
               check_usage, check_sequence, note_request, check_tick, wait_for_other_jobs,
               wait_for_turn, check_server, let_others_go_first, take}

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

local function leave_queue(has_won)
    queue.remove(request.wake_key)
    -- The shared waiters behind a shared holder were woken together with it.
    if has_won and vacancies > 1 and not (caller.shared and present) or
        not has_won and (vacancies > 0 or present and present.shared) then
        queue.wake_head()
    end
end

return function()
    local result, holder = decide()
    if result == verdict.STANDBY or (waits_on(result) and not request.is_last) then
        require('waiters').note(result == verdict.STANDBY, reply.ticket)
    elseif result == verdict.YIELDING then
        require('waiters').note(false, nil, reply.retry_in)
    elseif result ~= verdict.CONTENDED and caller.seq > 1 and not (holder and holder.tentative) then
        -- A tentative claim is not shown, so its caller stays listed until the commit.
        require('waiters').leave()
    end
    if caller.tick and (result == verdict.YOUNG or result == verdict.YIELDING) then
        require('asks').note_put_off(result == verdict.YIELDING)
    end
    if request.wake_key and not waits_on(result) then
        leave_queue(holder)
    end
    reply.had_forgotten = restored and true
    reply.is_tick_from_memory = restored and restored == caller.tick_field
    if caller.wants_memento then
        require('mementos').offer(holder)
    end
    return result, holder
end
