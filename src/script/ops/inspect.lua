-- Reports on a lock. Writes nothing.

local clock = require 'clock'
local history = require 'history'
local holders = require 'holders'
local key = require 'key'
local pauses = require 'pauses'
local queue = require 'queue'
local records = require 'records'
local reply = require 'reply'
local request = require 'request'
local state = require 'state'
local verdict = require 'verdict'
local waiters = require 'waiters'

local function add(list, record)
    if record then
        record.age = clock.now - record.started
        table.insert(list, record)
    end
end

local function report_holders(live)
    reply.holders = {}
    for _, holder in ipairs(live) do
        if not holder.tentative then
            table.insert(reply.holders, records.of_present(holder))
        end
    end
    if key.value and not holders.first() then
        table.insert(reply.holders, 1, records.of_foreign_key())
    end
end

local function report_runs(lapsed)
    reply.runs, reply.successes, reply.outputs = {}, {}, {}
    for _, holder in ipairs(lapsed) do
        add(reply.runs, records.of_vanished(holder))
    end
    local latest = history.latest(request.run_count)
    for _, record in ipairs(latest) do
        add(reply.runs, record)
    end
    if reply.has_ticks and #latest == 1 and not history.counts(latest[1]) then
        add(reply.runs, history.latest_that_counts())
    end
    add(reply.successes, history.earlier_success())
    if request.wants_output then
        add(reply.outputs, state.get('output'))
        add(reply.outputs, state.get('failed-output'))
    end
end

local function report_asks()
    local schedule, unrun = state.get('schedule') or {}, state.get('unrun') or {}
    reply.schedule, reply.zone = schedule.expression, schedule.zone
    reply.next_due = schedule.next_due
    reply.schedule_age = schedule.at and math.max(clock.now - schedule.at, 0)
    reply.unrun_tick = unrun.tick
    reply.unrun_for = unrun.since and math.max(clock.now - unrun.since, 0)
    reply.given_up_ago = unrun.given_up_at and math.max(clock.now - unrun.given_up_at, 0)
    reply.skipped_ticks = state.number('skips')
    reply.has_ticks = (schedule.at or unrun.tick or state.get('cursor')) and true
end

local function report()
    state.number('fence')
    local live, lapsed = holders.standing()
    local pause = pauses.latest()
    report_holders(live)
    report_asks()
    report_runs(lapsed)
    reply.pause, reply.pause_version = pause and pauses.describe(pause), pauses.version()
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
