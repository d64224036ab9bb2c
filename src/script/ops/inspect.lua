-- Reports on a lock. Writes nothing.

local asks = require 'asks'
local clock = require 'clock'
local conflicts = require 'conflicts'
local constants = require 'constants'
local history = require 'history'
local holders = require 'holders'
local key = require 'key'
local pauses = require 'pauses'
local queue = require 'queue'
local records = require 'records'
local reply = require 'reply'
local request = require 'request'
local state = require 'state'
local ticks = require 'ticks'
local verdict = require 'verdict'
local waiters = require 'waiters'

local function age_of(time)
    return time and math.max(clock.now - time, 0)
end

local function add(list, record)
    if record then
        record.age = age_of(record.started)
        table.insert(list, record)
    end
end

-- The caller may never have heard of its grant. Release 1.1.0 stores no `called_at`, and does not
-- report a start.
local function is_unconfirmed(holder)
    local is_report_due = holder.kind == 'run' and holder.called_at and
                              age_of(holder.started) > constants.CLAIM_LIFE
    local tick = is_report_due and ticks.of(holder)
    return tick and tick.run == holder.run and not tick.is_started
end

local function report_holders(standing)
    reply.holders = {}
    if key.value and not holders.first() then
        return table.insert(reply.holders, records.of_foreign_key())
    end
    for _, holder in ipairs(standing) do
        if not holder.tentative then
            local record = records.of_present(holder)
            record.is_extra, record.is_unconfirmed = holder.is_extra, is_unconfirmed(holder)
            record.is_stranded = not holders.is_live(holder)
            record.has_max_runtime = holder.has_max_runtime
            table.insert(reply.holders, record)
        end
    end
end

local function report_runs(lapsed)
    reply.runs, reply.successes, reply.outputs = {}, {}, {}
    for _, holder in ipairs(lapsed) do
        add(reply.runs, records.of_vanished(holder))
    end
    for _, record in ipairs(history.latest(request.run_count)) do
        add(reply.runs, record)
    end
    add(reply.successes, history.earlier_success())
    if request.wants_output then
        add(reply.outputs, state.get('output'))
        add(reply.outputs, state.get('failed-output'))
    end
end

local function report_landmarks(standing, lapsed)
    reply.landmarks = {}
    for _, holder in ipairs(lapsed) do
        add(reply.landmarks, records.of_vanished(holder))
    end
    local ended, started = history.last_to_end_and_start()
    add(reply.landmarks, ended)
    if started ~= ended then
        -- A vanished run may have ended long before it was put on record.
        started.is_outlasted = ended.outcome ~= 'vanished'
        add(reply.landmarks, started)
    end
    for _, holder in ipairs(standing) do
        if age_of(holder.started) > constants.LEAST_OVERRUN then
            return add(reply.landmarks, history.longest_success())
        end
    end
end

local function report_schedule(schedule)
    reply.schedule, reply.zone, reply.splay = schedule.expression, schedule.zone, schedule.splay
    reply.first_due = schedule.first_due or schedule.next_due
    reply.formers = schedule.formers
    reply.last_due, reply.next_due = tonumber(schedule.due), schedule.next_due
    reply.started_due, reply.schedule_age = asks.started_due(schedule), age_of(schedule.at)
    reply.conflict = conflicts.find(math.huge)
    reply.paused_due = asks.fate_of_latest(schedule) == 'paused' and reply.last_due
end

local function report_asks()
    local schedule, unrun = asks.unless_forgotten(state.get('schedule')), state.get('unrun') or {}
    if schedule then
        report_schedule(schedule)
    end
    reply.unrun_tick, reply.unrun_due, reply.unrun_splay = unrun.tick, unrun.due, unrun.splay
    reply.unrun_for, reply.given_up_ago = age_of(unrun.since), age_of(unrun.given_up_at)
    reply.given_up_tick = unrun.given_up_at and (unrun.given_up_tick or unrun.tick)
    reply.awaited = unrun.after
    reply.unstartable = {}
    add(reply.unstartable, state.get('unstartable'))
    reply.skipped_ticks = state.number('skips')
    reply.has_ticks = (schedule or unrun.tick or reply.unstartable[1] or state.get('cursor')) and
                          true
end

local function report_pauses(pause)
    reply.pause, reply.pause_version = pauses.describe(pause), pauses.version()
    reply.earlier_pauses = {}
    for _, earlier in ipairs(pause.earlier or {}) do
        if type(earlier) == 'table' and tonumber(earlier.started) and tonumber(earlier.ends) then
            add(reply.earlier_pauses,
                {started = earlier.started, duration = earlier.ends - earlier.started})
        end
    end
end

local function report()
    state.fetch({'unrun', 'unstartable', 'lines', 'skips', 'cursor', 'forgotten', 'over', 'success',
                 'waiters-until'})
    reply.fence = state.number('fence')
    -- A stranded holder is in both lists: it has lost the lock, and it still keeps others out.
    local standing, lapsed = holders.standing(), holders.lapsed()
    report_holders(standing)
    report_asks()
    report_runs(lapsed)
    if reply.has_ticks then
        report_landmarks(standing, lapsed)
    end
    if pauses.latest() then
        report_pauses(pauses.latest())
    end
    local sequence = state.get('sequence') or {}
    reply.sequence, reply.sequence_fence = sequence.number, sequence.fence or sequence.epoch
    reply.waiters, reply.waiting = queue.length(), waiters.list()
    reply.sure_for, reply.over = state.get('sure'), state.number('over')
    reply.forgotten = state.number('forgotten')
    local is_listed = state.get('layout') and not state.get('hidden')
    reply.is_known = (is_listed or key.value or reply.runs[1]) and true
end

return function()
    reply.now = clock.now
    reply.is_newer_layout = state.is_from_newer_release()
    reply.is_unreadable = reply.is_newer_layout or not state.is_readable(report)
    return verdict.YES
end
