-- A memento is what a node keeps of a job, in case Redis forgets it: the latest tick that is known
-- to have started, that run's record, and the schedule. The node does not look inside.
--
-- Redis never drops a tick that has started before its time is up. So a state that lacks what a
-- memento says has gone back, and only then is the memento used. A tick counts in `losses` how
-- often that was found, so that the nodes which come later hear of it, and put back their jobs too.

local caller = require 'caller'
local clock = require 'clock'
local history = require 'history'
local holders = require 'holders'
local leases = require 'leases'
local reply = require 'reply'
local state = require 'state'
local ticks = require 'ticks'
local tombstones = require 'tombstones'
local topology = require 'topology'

local mementos = {}

local function newest_fence()
    return tonumber((history.latest(1)[1] or {}).fence or 0)
end

-- An attempt that seems to have vanished can still bring its real result.
local function rank_of(tick)
    local knowledge = ticks.state(tick) == 'open' and 1 or ticks.has_result(tick) and 2 or 0
    return 3 * tick.fence + knowledge
end

-- Adds a memento of the caller's tick to the reply, if the tick has started. A grant has one too,
-- which the caller keeps only once its command runs.
function mementos.offer(is_granted)
    local tick = ticks.of(caller)
    if not (tick and tick.fence and (ticks.has_started(tick) or is_granted)) then
        return
    end
    reply.is_memento_early = not ticks.has_started(tick)
    local record = tick.status ~= 'running' and history.latest(1)[1]
    record = record and record.fence == tick.fence and record or nil
    -- The members stay as texts, so that fields.lua can check them on their way back.
    reply.memento = cjson.encode({field = caller.tick_field, tick = state.text(caller.tick_field),
                                  run = record and cjson.encode(record),
                                  schedule = state.text('schedule') or nil})
    reply.memento_rank = rank_of(tick)
    reply.memento_life = tick.forget - clock.now
end

local function member(memento, name)
    return type(memento[name]) == 'string' and state.row_of(name).type(memento[name])
end

local function is_behind(stored, remembered)
    return not stored or ticks.progress(stored) < ticks.progress(remembered) and
               tonumber(stored.fence or 0) <= tonumber(remembered.fence)
end

local function put_back_past(memento, tick)
    local record, schedule = member(memento, 'run'), member(memento, 'schedule')
    if record and tonumber(tick.fence) >= newest_fence() then
        history.add(record)
    end
    if schedule then
        require('asks').restore_schedule(schedule)
    end
    -- This lists a job without a schedule as one that has ticks.
    ticks.forget_old()
end

local function losses_of(tick)
    return tick and tonumber(tick.losses) or 0
end

local function put_back(memento, tick)
    local leftover = holders.find(tick.run) or holders.find_lapsed(tick.run)
    if not ticks.has_result(tick) and not leftover then
        ticks.set_state(tick, 'presumed')
    elseif ticks.has_result(tick) and leftover then
        leases.remove(leftover)
        tombstones.add(tick.run, tombstones.RELEASED)
    end
    tick.losses = math.max(losses_of(tick), losses_of(state.get(memento.field))) + 1
    tick.is_started, tick.bell = true, nil
    ticks.store(memento.field, tick)
    state.set('fence', math.max(state.number('fence'), tick.fence))
    if tonumber(tick.fence) > state.number('forgotten') then
        put_back_past(memento, tick)
    end
end

-- Returns the memento and its tick, or nil if it is damaged or has expired.
local function decode(json)
    local memento = state.row_of('census').type(json) or {}
    local tick = member(memento, 'tick')
    if tick and tick.fence and tonumber(tick.forget) > clock.now and
        type(memento.field) == 'string' and memento.field:find('^tick:%d+:%d+$') then
        return memento, tick
    end
end

-- Puts back what the state lacks. Returns the tick's field if it lacked anything, and true if
-- another node has found that since the memento was made.
function mementos.restore(json)
    local memento, tick = decode(json)
    -- A bid first has an unsure server of a quorum repaired, since the others may know more.
    if not memento or caller.id and not topology.may_vote() then
        return nil
    end
    if not ticks.has_result(tick) then
        ticks.set_state(tick, 'running')
    end
    local stored = state.get(memento.field)
    if is_behind(stored, tick) then
        put_back(memento, tick)
        return memento.field
    elseif not stored.losses and stored.attempt <= tick.attempt and
        tonumber(stored.fence or 0) > tonumber(tick.fence) then
        -- A node without a memento has run the tick again.
        stored.losses = 1
        ticks.store(memento.field, stored)
    end
    return losses_of(stored) > losses_of(tick) or nil
end

-- After mementos.restore() has found a loss: the same memento, which will not find that loss again.
function mementos.acknowledged(json)
    local memento, tick = decode(json)
    tick.losses = losses_of(state.get(memento.field))
    memento.tick = cjson.encode(tick)
    return cjson.encode(memento)
end

return mementos
