-- What nodes have asked for. Health compares the schedule with the runs that started; the marks
-- here only say why one did not.

local caller = require 'caller'
local clock = require 'clock'
local request = require 'request'
local state = require 'state'
local ticks = require 'ticks'

local asks = {}

local function is_same(stored, expression, zone)
    return stored and stored.expression == expression and stored.zone == zone
end

-- `first_due` is the first due time that health watches. Asking never moves it on.
function asks.note_schedule()
    local stored = state.peek('schedule')
    local kept = is_same(stored, request.schedule, request.zone) and stored or {}
    state.set('schedule', {
        expression = request.schedule, zone = request.zone, at = clock.now, splay = request.splay,
        first_due = kept.first_due or math.min(kept.next_due or request.due, request.due),
        next_due = math.max(kept.next_due or 0, request.next_due),
    })
end

-- For the schedule of a memento, whose tick has started. A stored schedule is never replaced.
function asks.restore_schedule(remembered)
    local schedule = state.peek('schedule') or remembered
    if is_same(schedule, remembered.expression, remembered.zone) then
        schedule.first_due = math.max(schedule.first_due or 0, remembered.next_due)
        state.set('schedule', schedule)
    end
end

local function is_unstarted()
    return caller.tick and (ticks.of(caller) or {attempt = 0}).attempt == 0
end

-- For a caller whose tick cannot start now. The wait counts from the first such call since a grant.
-- `after` names the jobs of --after that it waits for.
function asks.note_unrun(has_given_up, after)
    if not caller.tick then
        return
    end
    local unrun, fence = state.get('unrun'), state.text('fence') or nil
    if not unrun or unrun.fence ~= fence then
        unrun = {fence = fence, since = clock.now}
    end
    unrun.tick, unrun.after = caller.tick, after
    unrun.given_up_at = has_given_up and clock.now or unrun.given_up_at
    state.set('unrun', unrun)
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
