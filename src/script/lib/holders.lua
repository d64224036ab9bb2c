-- Who holds the lock. A holder's entry outlives its lease, as the evidence that it vanished.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local history = require 'history'
local key = require 'key'
local state = require 'state'

local holders = {}

local entries = {}

-- Shared holders have slots too, which are private to each server. Their fields are their own, so
-- that release 1.0.0 takes their key for another program's.
local function field_of(slot, is_shared)
    return (is_shared and 'shared:' or 'holder:') .. slot
end

-- The field that says how many slots there are.
function holders.extent_field(is_shared)
    return is_shared and 'shared-slots' or 'slots'
end

function holders.at(slot, is_shared)
    local field = field_of(slot, is_shared)
    entries[field] = entries[field] or state.load(field)
    return entries[field]
end

function holders.save(holder)
    local field = field_of(holder.slot, holder.shared)
    entries[field] = holder
    state.save(field, holder)
end

function holders.delete(holder)
    local field = field_of(holder.slot, holder.shared)
    entries[field] = nil
    state.delete(field)
end

-- The value of the plain key while a holder, or the caller, is one of many.
function holders.marker(holder)
    local marker = holder.shared and constants.SHARED_MARKER or constants.SLOTS_MARKER
    return holder.limit > 1 and marker
end

function holders.is_live(holder)
    if holder.limit > 1 then
        return key.value == holders.marker(holder) and holder.expires > clock.now
    end
    return key.value and redis.sha1hex(key.value) == holder.digest
end

-- Up to this many slots, asking for each by name is cheaper than a scan of the hash.
local FEW_SLOTS = 32

-- The slots that may have an entry, in order. Their entries are read in one call.
local function slots_in_use(is_shared)
    local extent = math.max(state.number(holders.extent_field(is_shared)), is_shared and 0 or 1)
    extent = math.min(extent, constants.MAX_SLOTS)
    local found = extent > FEW_SLOTS and state.matching_if_small(field_of('*', is_shared), extent)
    local slots, fields = {}, {}
    if found then
        for field in pairs(found) do
            local slot = tonumber(field:match(':([1-9]%d*)$') or math.huge)
            slots[#slots + 1] = slot <= extent and slot or nil
        end
        table.sort(slots)
        return slots
    end
    for slot = 1, extent do
        slots[slot], fields[slot] = slot, field_of(slot, is_shared)
    end
    if #fields > 1 then
        state.fetch(fields)
    end
    return slots
end

local function survey(is_shared, live, lapsed)
    for _, slot in ipairs(slots_in_use(is_shared)) do
        local holder = holders.at(slot, is_shared)
        if holder then
            table.insert(holders.is_live(holder) and live or lapsed, holder)
        end
    end
end

-- Returns the live holders and the lapsed ones, each in the order of their slots. This reads every
-- entry; census.lua answers the common questions without that.
function holders.survey()
    local live, lapsed = {}, {}
    survey(false, live, lapsed)
    if state.get('shared-slots') then
        survey(true, live, lapsed)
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

-- The entry that the caller would have. A fence is stored as text, since cjson would round it.
function holders.from_caller()
    local started = clock.now - caller.age
    return {
        run = caller.id, seq = caller.seq, digest = redis.sha1hex(caller.token),
        limit = caller.limit, slot = caller.slot, kind = caller.kind, via = caller.via,
        host = caller.host, pid = caller.pid, user = caller.user, program = caller.program,
        tick = caller.tick, tick_field = caller.tick_field, tick_memory = caller.tick_memory,
        fence = caller.fence and clock.digits(caller.fence), attempt = caller.attempt,
        note = caller.note, waited = caller.waited, shared = caller.shared,
        sequence = caller.sequence and clock.digits(caller.sequence),
        is_extra = caller.is_extra, is_collecting = caller.is_collecting,
        started = started, kept_until = started + caller.min_hold,
    }
end

function holders.describe(holder)
    local description = history.record_of(holder, nil, nil, clock.now - holder.started)
    description.silent_for = clock.now - holder.renewed
    description.expires_in = holder.expires < clock.FOREVER and
                                 math.max(holder.expires - clock.now, 0)
    return description
end

-- For a key with no holder's entry behind it.
function holders.describe_foreign()
    return {kind = 'foreign', value = key.value:sub(1, 80), digest = redis.sha1hex(key.value),
            expires_in = key.time_left()}
end

return holders
