-- The forms in which a run is stored and shown.

local caller = require 'caller'
local clock = require 'clock'
local key = require 'key'

local records = {}

-- The holder's entry that the caller would have.
function records.entry_of_caller()
    local started = clock.now - caller.age
    return {
        run = caller.id, seq = caller.seq, digest = redis.sha1hex(caller.token),
        limit = caller.limit, slot = caller.slot, kind = caller.kind, via = caller.url_number,
        host = caller.host, pid = caller.pid, user = caller.user, program = caller.program,
        tick = caller.tick, tick_field = caller.tick_field, tick_memory = caller.tick_memory,
        fence = caller.fence and clock.digits(caller.fence), attempt = caller.attempt,
        note = caller.note, waited = caller.waited, shared = caller.shared,
        sequence = caller.sequence and clock.digits(caller.sequence),
        is_extra = caller.is_extra, is_collecting = caller.is_collecting, urgent = caller.urgent,
        shell_sum = caller.shell_sum, called_at = caller.called_at,
        has_max_runtime = caller.has_max_runtime,
        started = started, kept_until = started + caller.min_hold,
    }
end

-- A record for the history. It has nothing that would let the reader pass for the holder.
function records.of(holder, outcome, exit_code, duration)
    return {
        outcome = outcome, exit_code = exit_code, duration = duration, kind = holder.kind,
        host = holder.host, pid = holder.pid, user = holder.user, program = holder.program,
        fence = holder.fence, tick = holder.tick, attempt = holder.attempt, note = holder.note,
        started = holder.started, waited = holder.waited, sequence = holder.sequence,
        shared = holder.shared, slot = holder.shared and 1 or holder.slot,
        urgent = holder.urgent, shell_sum = holder.shell_sum,
    }
end

-- The record of a holder whose lease has lapsed. There is none if its run never began, is already
-- on record, or belongs to the history of another lock.
function records.of_vanished(holder)
    if not holder.tentative and not holder.is_extra and holder.kind ~= 'min-hold' then
        local record = records.of(holder, 'vanished', nil, holder.renewed - holder.started)
        record.was_collecting = holder.is_collecting
        return record
    end
end

function records.of_present(holder)
    local record = records.of(holder, nil, nil, clock.now - holder.started)
    record.silent_for = clock.now - holder.renewed
    record.expires_in = clock.time_left(holder.expires)
    record.is_collecting = holder.is_collecting
    record.steps = holder.steps and require('steps').running(holder)
    return record
end

-- For a key with no holder's entry behind it.
function records.of_foreign_key()
    return {kind = 'foreign', value = key.value:sub(1, 80), digest = redis.sha1hex(key.value),
            expires_in = key.time_left(), is_no_string = key.value == key.NOT_A_STRING}
end

return records
