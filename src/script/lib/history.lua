-- The records of the latest runs, in a ring, and of the last success. A record without `is_marked`
-- was written by release 1.0.0, which leaves no other mark of a hold's end.

local constants = require 'constants'
local state = require 'state'

local history = {}

local PUBLIC_FIELDS = {'kind', 'host', 'pid', 'user', 'program', 'fence', 'tick', 'attempt',
                       'started', 'waited', 'note', 'shared', 'sequence'}

local function field_of(number)
    return 'run:' .. number % constants.HISTORY_LENGTH
end

-- What may be shown of a holder: nothing that would let the reader pass for it.
function history.record_of(holder, outcome, exit_code, duration)
    local record = {outcome = outcome, exit_code = exit_code, duration = duration}
    for _, field in ipairs(PUBLIC_FIELDS) do
        record[field] = holder[field]
    end
    record.slot = holder.shared and 1 or holder.slot
    return record
end

-- The record of a holder whose lease has lapsed, unless its run never began, is on record, or
-- belongs to the history of another lock.
function history.vanished(holder)
    if not holder.tentative and not holder.is_extra and holder.kind ~= 'min-hold' then
        return history.record_of(holder, 'vanished', nil, holder.renewed - holder.started)
    end
end

-- Whether it is a run for --health: a command that started, or a hold for a tick.
function history.counts(record)
    return record.outcome ~= 'not-started' and (record.program or record.tick)
end

function history.latest_that_counts()
    local newest = state.number('runs')
    for number = newest, math.max(newest - constants.HISTORY_LENGTH + 1, 1), -1 do
        local record = state.load(field_of(number))
        if record and history.counts(record) then
            return record
        end
    end
end

-- `output` is opaque text.
function history.keep_output(record, output)
    record.output = output
    local json = cjson.encode(record)
    state.set('output', json)
    if record.outcome ~= 'succeeded' then
        state.set('failed-output', json)
    end
end

function history.add(record)
    record.is_marked = true
    local json = cjson.encode(record)
    state.set(field_of(state.increment('runs')), json)
    if record.outcome == 'succeeded' then
        state.set('success', json)
    end
end

-- Newest first.
function history.latest(count)
    local records, newest = {}, state.number('runs')
    for number = newest, math.max(newest - count + 1, 1), -1 do
        records[#records + 1] = state.load(field_of(number)) or nil
    end
    return records
end

-- The last success, unless it is the newest record.
function history.earlier_success()
    return state.get('success') ~= state.get(field_of(state.number('runs'))) and
               state.load('success')
end

return history
