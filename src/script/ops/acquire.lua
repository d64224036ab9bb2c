-- Takes the lock, or says why not. In a quorum the claim is tentative, and `hold` commits it.

local admission = require 'admission'
local asks = require 'asks'
local caller = require 'caller'
local census = require 'census'
local clock = require 'clock'
local endings = require 'endings'
local forgetting = require 'forgetting'
local holders = require 'holders'
local key = require 'key'
local leases = require 'leases'
local pauses = require 'pauses'
local queue = require 'queue'
local reply = require 'reply'
local request = require 'request'
local sequences = require 'sequences'
local server = require 'server'
local state = require 'state'
local ticks = require 'ticks'
local tombstones = require 'tombstones'
local trust = require 'trust'
local verdict = require 'verdict'
local waiters = require 'waiters'

local MAX_SKEW = 3610000
local STANDBY_ATTEMPTS = 3
-- Waiters further back find out by themselves, within two seconds.
local SUPERSEDED_TO_WAKE = 100

-- A server that could not grant must not say "busy" either.
state.require_master_with_room()

local tick = ticks.of(caller)
local pause = pauses.current()

local room = admission.vacancies(request.reclaims_expired)
local vacancies = pause and 0 or room
local present, holder_count = census.first(), census.count()

-- Shared claims pass one another on the servers of a quorum. So that no two end up with one fence,
-- each server proposes only numbers of its own, and none twice.
local function next_fence()
    local fence = math.max(state.number('fence') + 1, clock.now_us)
    if caller.shared and caller.via then
        fence = fence - fence % 10 + 10 + caller.via
        state.set('fence', clock.digits(fence))
    end
    return clock.digits(fence)
end

local function grant(holder)
    holder.seq = caller.seq
    leases.extend(holder)
    reply.fence = caller.via and next_fence() or holder.fence
    reply.slot = holder.shared and 1 or holder.slot
    reply.attempt, reply.expires = holder.attempt, holder.expires
    return verdict.YES, holder
end

local function take(attempt)
    reply.is_first_tick = request.is_late and attempt == 1 and not ticks.any_before(caller.tick)
    reply.next_wake_key = request.wake_key and queue.after(request.wake_key)
    for _, holder in ipairs(census.lapsed()) do
        leases.retire(holder)
    end
    if holder_count == 0 then
        state.set('slots', caller.shared and '1' or tostring(caller.limit))
        if state.get('shared-slots') then
            state.set('shared-slots', '0')
        end
    end
    local holder = holders.from_caller()
    holder.slot, holder.fence = census.vacant_slot(), next_fence()
    holder.attempt, holder.tentative = attempt, true
    leases.admit(holder)
    if not caller.via then
        leases.commit(holder)
        ticks.mark(holder, 'running')
        if sequences.note_start() then
            queue.wake_first(SUPERSEDED_TO_WAKE)
        end
    end
    if caller.tick_field then
        ticks.forget_old()
    end
    return grant(holder)
end

local function stand_by(retry_in)
    reply.retry_in = retry_in
    ticks.add_standby(caller.tick_field, tick, request.standby_key)
    return nil, verdict.STANDBY
end

-- Whether the tick's latest attempt, once it has ended badly, may be followed by this caller's.
local function may_follow(winner)
    if winner and winner.revoked then
        return false
    elseif not request.retries then
        return request.standby_key and tick.status ~= 'done' and tick.attempt < STANDBY_ATTEMPTS
    end
    local fence = tonumber(tick.fence or winner and winner.fence or math.huge)
    return (tick.status ~= 'done' or tick.has_failed) and tick.attempt <= request.retries and
               fence > endings.settled()
end

-- Returns which attempt at the tick this run would be; or nil and a verdict.
local function next_attempt()
    if tick and tick.was_paused then
        return nil, verdict.PAUSED
    elseif not tick or (tick.run == caller.id and tick.attempt <= 1) then
        return 1
    elseif tick.run == caller.id then
        -- The caller never heard of that grant, and the retries may have ended since.
        local fence = request.retries and tonumber(ticks.earlier_fence(tick)) or math.huge
        return fence > endings.settled() and tick.attempt, verdict.ALREADY_RAN
    elseif tick.status == 'skipped' then
        return request.was_waiting and 1, verdict.SKIPPED
    end
    reply.has_namesake = tick.job and tick.host == caller.host and tick.job ~= caller.job
    local winner = present and present.run == tick.run and present or
                       holders.find(census.lapsed(), 'run', tick.run)
    if not may_follow(winner) then
        -- Each standby that leaves wakes the next.
        if request.standby_key then
            ticks.wake_standby(tick)
        end
        return nil, verdict.ALREADY_RAN
    end
    -- A job may outlive its deleted key, but not its lease.
    local safe_from = winner and winner.expires or tick.after or 0
    if safe_from >= clock.now and not request.standby_key then
        return nil, verdict.ALREADY_RAN
    elseif safe_from >= clock.now then
        return stand_by(safe_from - clock.now + 1)
    elseif request.standby_key and not pause and vacancies == 0 and
        not (present and present.tentative) then
        return stand_by()
    end
    return tick.attempt + 1
end

-- Takes a place in the queue, and says when the answer may change without a wake-up. The waiter
-- keeps its ticket, and so its place, through a restart. Returns how many are ahead.
local function join_queue()
    reply.ticket = request.ticket or clock.now_us
    local ahead = queue.join(request.wake_key, reply.ticket)
    reply.place = ahead + 1
    if vacancies == 0 and ahead == 0 then
        local left = present and census.next_lapse() - clock.now or key.time_left()
        reply.retry_in = pause and math.min(pause.ends - clock.now, 60000) or left
    end
    return ahead
end

-- There is room, but the head of the queue has not noticed yet, or it is dead.
local function wait_for_head()
    local head = queue.head()
    reply.retry_in = queue.time_left(head) + 1
    if not (caller.shared and present) then
        queue.wake(head)
    end
    return false
end

local function is_callers_turn()
    -- An exclusive run that does not wait ignores the queue. So must a shared run inside another,
    -- since an exclusive waiter would wait for the outer one.
    if not request.wake_key and not caller.shared or
        vacancies > 0 and caller.shared and admission.is_held_by_any(request.enclosing) then
        return vacancies > 0
    end
    if vacancies > 0 and request.ticket and queue.head() == request.wake_key then
        return true
    end
    queue.drop_the_dead()
    if vacancies > 0 and not queue.head() then
        return true
    end
    local ahead = request.wake_key and join_queue() or queue.length() or 0
    if vacancies == 0 then
        return false
    elseif caller.shared then
        return #queue.shared_at_head(ahead) == ahead or wait_for_head()
    end
    return ahead < vacancies or wait_for_head()
end

local function skip_tick(status)
    local skipper = holders.from_caller()
    skipper.attempt = 0
    ticks.mark(skipper, status)
    ticks.forget_old()
end

local function refuse_for_pause()
    reply.holder, reply.holder_count = pauses.describe(pause), 1
    if caller.tick_field and request.may_skip_paused then
        skip_tick('paused')
    end
    return verdict.PAUSED
end

local function refuse()
    if pause then
        return refuse_for_pause()
    elseif present and present.tentative then
        return verdict.CONTENDED
    end
    reply.holder_count, reply.is_collecting = holder_count, present and present.is_collecting
    reply.holder = present and holders.describe(present) or key.value and holders.describe_foreign()
    local skips = caller.tick_field and request.is_last and request.may_skip
    if not tick or tick.attempt == 0 then
        asks.note_unrun(skips)
    end
    if skips and tick and tick.run ~= caller.id then
        return verdict.SKIPPED
    elseif skips and not tick then
        state.increment('skips')
        skip_tick('skipped')
    end
    return verdict.BUSY
end

-- Where the uptime is negative, it counts from when this lock first saw that.
local function uptime()
    local seconds = server.uptime()
    if not seconds or seconds >= 0 then
        return seconds
    end
    local first = state.load('first-seen')
    if not first or first.server ~= server.run_id() or first.at > clock.now then
        first = {server = server.run_id(), at = clock.now}
        state.save('first-seen', first)
    end
    return math.floor((clock.now - first.at) / 1000)
end

-- A server that has just started, or just become master, may have forgotten a lease.
local function is_too_young()
    local seconds = request.min_uptime_s and uptime()
    local wait = seconds and (request.min_uptime_s - seconds) * 1000 - clock.now % 1000 or 0
    wait = math.max(wait, request.min_promoted_for - (request.promoted_for or clock.FOREVER))
    reply.retry_in = wait > 0 and wait or reply.retry_in
    return wait > 0
end

local function decide()
    local own = census.find(caller.id)
    if tombstones.find(caller.id) or (own and own.seq > caller.seq) then
        return verdict.NO
    elseif not trust.is_sure() then
        return verdict.UNSURE
    elseif own and caller.via and is_too_young() then
        -- A snapshot can bring back a claim that was undone, in place of the next holder's.
        return verdict.YOUNG
    elseif own and own.seq < caller.seq and pause then
        -- The caller never heard of that grant, so its run has not begun.
        return refuse_for_pause()
    elseif own then
        if own.seq < caller.seq then
            own.started, own.kept_until = clock.now, clock.now + caller.min_hold
        end
        return grant(own)
    elseif request.wall_clock and math.abs(request.wall_clock - clock.now) > MAX_SKEW then
        reply.now = clock.now
        return verdict.SKEWED
    elseif present and present.limit ~= caller.limit and not present.shared and
        not caller.shared then
        reply.limit = present.limit
        return verdict.OTHER_LIMIT
    elseif room == 0 and admission.is_held_by_any(request.enclosing) then
        return verdict.NESTED
    elseif sequences.is_superseded() then
        reply.sequence = sequences.highest()
        return verdict.SUPERSEDED
    end
    forgetting.unhide()
    if request.schedule then
        asks.note_schedule(request.schedule, request.zone, request.next_due)
    end
    local attempt, refusal = next_attempt()
    if not attempt then
        return refusal
    elseif not is_callers_turn() then
        return refuse()
    end
    local delay = request.min_uptime_s and server.needs_facts() and verdict.NEEDS_FACTS or
                      is_too_young() and verdict.YOUNG
    if not delay then
        return take(attempt)
    elseif request.ticket and queue.head() == request.wake_key then
        -- The head is let through without joining, but now it must keep its place alive.
        join_queue()
    end
    return delay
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
        waiters.note(result == verdict.STANDBY, reply.ticket)
    elseif result ~= verdict.CONTENDED then
        waiters.leave()
    end
    if request.wake_key and not waits_on(result) then
        queue.remove(request.wake_key)
        -- Those behind a shared holder were woken with it, unless release 1.0.0 did the waking.
        if holder and (vacancies > 1 and not (caller.shared and present)) or
            not holder and (vacancies > 0 or present and present.shared) then
            queue.wake_head()
        end
    end
    return result, holder
end
