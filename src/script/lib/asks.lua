-- What nodes have asked for. Health compares the schedule with the runs that started; the marks
-- here only say why one did not.

local caller = require 'caller'
local clock = require 'clock'
local request = require 'request'
local state = require 'state'
local ticks = require 'ticks'

local asks = {}

local MINUTE = 60000
local MOST_FORMERS = 4

-- Returns `stored`, unless it is from before a --forget that reached this server late.
function asks.unless_forgotten(stored)
    local version = state.number('forgotten')
    local has_heard_since = stored and (tonumber(stored.forgotten) or 0) < version
    return not (has_heard_since and stored.at * 1000 < version) and stored or nil
end

-- Whether the caller brings the stored due times, even if its zone or its spelling differs.
local function continues(stored)
    return stored.expression == request.schedule and stored.zone == request.zone or
               stored.due == request.due and stored.next_due == request.next_due or
               stored.expression == request.schedule and stored.next_due == request.due
end

-- The tick of a due time, if it is on record.
local function tick_of(due)
    return state.get(('tick:%d:%d'):format(MINUTE, due / MINUTE))
end

-- Whether the latest tick that was asked for is 'started' or 'paused'; otherwise nil.
function asks.fate_of_latest(schedule)
    local tick = tonumber(schedule.due) and tick_of(schedule.due)
    if tick and ticks.has_started(tick) then
        return 'started'
    end
    return tick and ticks.state(tick) == 'paused' and 'paused' or nil
end

-- The latest due time that is known to have started. The history cannot always tell: a later start,
-- by hand or of an older tick, may seem to a slow clock to be before that due time.
function asks.started_due(schedule)
    local known = tonumber(schedule.started_due)
    local has_started = asks.fate_of_latest(schedule) == 'started'
    return has_started and math.max(known or 0, schedule.due) or known
end

local function is_same(a, b)
    return a.expression == b.expression and a.zone == b.zone
end

-- An edit must not hide a run that an old schedule still owes. So `old` is watched up to the call
-- that replaces it. Earlier ones stay, unless all their due times have been followed by a start.
local function formers_of(old, started_due)
    local _, latest = require('history').last_to_end_and_start()
    local covered_until = math.max(started_due or 0,
                                   latest and latest.started - clock.now + request.wall_clock or 0)
    local list, twin = {}, nil
    for _, former in ipairs(old.formers or {}) do
        local watched_until = type(former) == 'table' and tonumber(former.watched_until) or 0
        if watched_until > covered_until then
            table.insert(list, former)
            twin = is_same(former, old) and former or twin
        end
    end
    -- In a full list, watching the same schedule for longer may blame too much, but hides nothing.
    local former = #list >= MOST_FORMERS and twin
    if former then
        former.was_prolonged = true
    else
        former = {expression = old.expression, zone = old.zone,
                  first_due = old.first_due or old.next_due}
        list[math.min(#list + 1, MOST_FORMERS)] = former
    end
    local called_at = request.wall_clock - caller.waited
    former.watched_until = math.max(former.watched_until or 0,
                                    old.next_due > called_at and tonumber(old.due) or called_at)
    return list
end

-- `first_due` is the first due time that health watches. Asking never moves it on. `due` and
-- `next_due` are those of the latest tick that was asked for. `started_due` is that of a tick which
-- has started, though the history may lack it.
function asks.note_schedule()
    local stored = asks.unless_forgotten(state.peek('schedule'))
    local kept = stored and continues(stored) and stored or {next_due = 0, at = 0}
    local began = clock.now - caller.waited
    if stored and stored ~= kept and stored.at > began and stored.at <= clock.now then
        -- A call that has been waiting since before an edit must not undo that edit.
        return
    end
    local first_due = kept.first_due or kept == stored and math.min(kept.next_due, request.due) or
                          request.due
    local started_due = stored and tonumber(stored.started_due)
    if stored and stored.due ~= request.due then
        started_due = asks.started_due(stored)
    end
    -- After a --forget, only the tick itself shows that it has run.
    local tick = ticks.of(caller)
    if first_due == request.due and tick and tick.attempt > 0 and tick.status ~= 'running' then
        started_due = math.max(started_due or 0, request.due)
    end
    local splay = math.max(request.splay or 0,
                           kept.next_due >= request.next_due and tonumber(kept.splay) or 0)
    state.set('schedule', {
        expression = request.schedule, zone = request.zone, first_due = first_due,
        at = math.max(began, math.min(kept.at, clock.now)), splay = splay > 0 and splay or nil,
        due = kept.next_due <= request.next_due and request.due or kept.due,
        next_due = math.max(kept.next_due, request.next_due),
        formers = stored and stored ~= kept and formers_of(stored, started_due) or kept.formers,
        started_due = started_due, forgotten = state.text('forgotten') or nil,
    })
end

-- For the schedule of a memento, once its tick is back. It replaces a stored one only if it is a
-- later edit.
function asks.restore_schedule(remembered)
    local stored = asks.unless_forgotten(state.peek('schedule')) or remembered
    local is_later_edit = not is_same(remembered, stored) and remembered.at > stored.at
    local schedule = is_later_edit and remembered or stored
    local started_due = math.max(tonumber(stored.started_due) or 0,
                                 asks.started_due(remembered) or 0)
    schedule.started_due = started_due > 0 and started_due or nil
    schedule.forgotten = state.text('forgotten') or nil
    state.set('schedule', schedule)
end

local function is_unstarted()
    return caller.tick and (ticks.of(caller) or {attempt = 0}).attempt == 0
end

-- For a caller whose tick cannot start now. The wait counts from the first such call since a grant,
-- and the mark names the latest such tick. `after` has the jobs of --after that this waits for.
function asks.note_unrun(has_given_up, after)
    if not caller.tick then
        return
    end
    local unrun, fence = state.get('unrun'), state.text('fence') or nil
    if not unrun or unrun.fence ~= fence then
        unrun = {fence = fence, since = clock.now}
    end
    local due = caller.tick_field:find('tick:' .. MINUTE .. ':', 1, true) and caller.tick * MINUTE
    -- A caller that withdraws does not say what the others wait for.
    local has_no_news = request.is_final and unrun.tick == caller.tick
    if not (has_no_news or due and due < (tonumber(unrun.due) or 0)) then
        unrun.tick, unrun.due, unrun.after, unrun.splay = caller.tick, due, after, request.splay
    end
    if has_given_up then
        unrun.given_up_at = clock.now
        unrun.given_up_tick = math.max(due and tonumber(unrun.given_up_tick) or 0, caller.tick)
    end
    state.set('unrun', unrun)
end

-- For a caller whose tick is owed, but who is told to ask again. It may never be back. With
-- `keeps_excuse`, a wait for --after stays on record.
function asks.note_put_off(keeps_excuse)
    if is_unstarted() and not (keeps_excuse and (state.get('unrun') or {}).tick == caller.tick) then
        asks.note_unrun(false)
    end
end

-- For a caller whose command cannot be executed.
function asks.note_unstartable()
    if is_unstarted() then
        local records = require 'records'
        state.set('unstartable',
                  records.of(records.entry_of_caller(), 'not-started', caller.exit_code, 0))
    end
end

return asks
