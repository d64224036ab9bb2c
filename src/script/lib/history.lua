-- The records of the latest runs, in a ring, and of the last success.

local constants = require 'constants'
local state = require 'state'

local history = {}

local function field_of(number)
    return 'run:' .. number % constants.HISTORY_LENGTH
end

function history.add(record)
    -- Part of the layout: it says that the end of this run has left a tombstone too.
    record.is_marked = true
    state.set('runs', state.number('runs') + 1)
    state.set(field_of(state.number('runs')), record)
    if record.outcome == 'succeeded' then
        state.set('success', record)
    end
end

local function copy(record)
    local made = {}
    for name, value in pairs(record) do
        made[name] = value
    end
    return made
end

-- `output` is opaque text.
function history.keep_output(record, output)
    record = copy(record)
    record.output = output
    state.set('output', record)
    if record.outcome ~= 'succeeded' then
        state.set('failed-output', record)
    end
end

-- Newest first.
function history.latest(count)
    local fields, records, newest = {}, {}, state.number('runs')
    for number = newest, math.max(newest - count + 1, 1), -1 do
        fields[#fields + 1] = field_of(number)
    end
    if #fields > 1 then
        state.fetch(fields)
    end
    for _, field in ipairs(fields) do
        records[#records + 1] = state.get(field)
    end
    return records
end

function history.all()
    return history.latest(constants.HISTORY_LENGTH)
end

-- Whether it is a run for --health: a command that started, or a hold for a tick.
function history.counts(record)
    return record.outcome ~= 'not-started' and (record.program or record.tick)
end

function history.latest_that_counts()
    for _, record in ipairs(history.all()) do
        if history.counts(record) then
            return record
        end
    end
end

-- The last success, unless it is the newest record.
function history.earlier_success()
    return state.text('success') ~= state.text(field_of(state.number('runs'))) and
               state.get('success')
end

-- No tick is retried whose latest attempt has this fence or a lower one. That attempt has been
-- revoked, or a later run has succeeded.
function history.settled()
    return math.max(state.number('settled'), tonumber((state.peek('success') or {}).fence or 0))
end

function history.settle(fence)
    if fence > state.number('settled') then
        state.set('settled', fence)
    end
end

return history
