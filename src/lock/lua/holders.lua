-- Who holds the lock. A holder's entry outlives its lease, as the evidence that it vanished.

local holders = {}

function holders.at(slot)
    return state.load('holder:' .. slot)
end

function holders.is_live(holder)
    if holder.limit > 1 then
        return lock.value == lock.SLOTS and holder.expires > now
    end
    return lock.value and redis.sha1hex(lock.value) == holder.digest
end

-- The live holders, and the lapsed ones.
function holders.survey()
    local live, lapsed = {}, {}
    for slot = 1, tonumber(state.get('slots') or 1) do
        local holder = holders.at(slot)
        if holder then
            table.insert(holders.is_live(holder) and live or lapsed, holder)
        end
    end
    return live, lapsed
end

function holders.find(list, field, value)
    for _, holder in ipairs(list) do
        if holder[field] == value then
            return holder
        end
    end
end

-- What may be shown of a holder: nothing that would let the reader pass for it.
function holders.record(holder)
    local record = {}
    for _, field in ipairs({'kind', 'host', 'pid', 'user', 'program', 'fence', 'tick', 'attempt',
                            'slot', 'started', 'waited'}) do
        record[field] = holder[field]
    end
    return record
end

function holders.describe(holder)
    local record = holders.record(holder)
    record.duration = now - holder.started
    record.silent_for = now - holder.renewed
    record.expires_in = holder.expires < FOREVER and math.max(holder.expires - now, 0)
    return reply(record)
end

function holders.describe_foreign()
    return reply({kind = 'foreign', value = lock.value:sub(1, 80),
                  digest = redis.sha1hex(lock.value), expires_in = redis.call('PTTL', lock.key)})
end

-- The record of a lapsed holder, unless its run never began or is on record already.
function holders.vanished(holder)
    if not holder.tentative and holder.kind ~= 'min-hold' then
        local record = holders.record(holder)
        record.outcome, record.duration = 'vanished', holder.renewed - holder.started
        return record
    end
end
