-- The records of the latest runs, in a ring, and of the last success.

local constants = require 'constants'
local state = require 'state'

local history = {}

local function field_of(number)
    return 'run:' .. number % constants.HISTORY_LENGTH
end

-- Whether it is a run for --health: a command that started, or a hold for a tick.
function history.counts(record)
    return record.outcome ~= 'not-started' and (record.program or record.tick)
end

function history.add(record)
    -- Part of the layout: it says that the end of this run has left a tombstone too.
    record.is_marked = true
    state.set('runs', state.number('runs') + 1)
    -- Holds must not push the last run that counts out of health's sight.
    local is_full = state.number('runs') > constants.HISTORY_LENGTH
    local oldest = is_full and not history.counts(record) and
                       state.peek(field_of(state.number('runs')))
    if oldest and history.counts(oldest) then
        state.set('run:older', oldest)
    end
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

-- Of the runs that count, returns the last to end and the last to start. They differ where runs
-- overlap, with --shared or --limit. The third result says that no older record can change them.
local function last_among(records)
    local ended, started
    for _, record in ipairs(records) do
        if history.counts(record) then
            -- A vanished run is put on record only some time after its end.
            if started and record.outcome ~= 'vanished' and
                record.started + (record.duration or 0) <= started.started then
                return ended, started, true
            end
            ended = ended or record
            started = started and started.started >= record.started and started or record
        end
    end
    return ended, started, false
end

-- The same, from the whole history. Usually the newest two records settle it.
function history.last_to_end_and_start()
    local ended, started, is_settled = last_among(history.latest(2))
    if not is_settled and state.number('runs') > 2 then
        ended, started = last_among(history.all())
    end
    ended = ended or state.get('run:older')
    return ended, started or ended
end

function history.longest_success()
    local longest
    for _, record in ipairs(history.all()) do
        if record.outcome == 'succeeded' and history.counts(record) and
            (not longest or (record.duration or 0) > (longest.duration or 0)) then
            longest = record
        end
    end
    return longest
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
