-- The holders' entries in the state, one for each slot. Other modules use holders.lua.
--
-- Shared holders have slots too, in fields of their own. An entry outlives its lease, as the
-- evidence that its holder vanished.

local clock = require 'clock'
local constants = require 'constants'
local key = require 'key'
local state = require 'state'

local entries = {}

-- Up to this many slots, asking for each by name is cheaper than a scan of the hash.
local FEW_SLOTS = 32

function entries.field(slot, is_shared)
    return (is_shared and 'shared:' or 'holder:') .. slot
end

-- The field that says how many slots there are.
function entries.extent_field(is_shared)
    return is_shared and 'shared-slots' or 'slots'
end

-- The value of the plain key while this holder is one of many; false for an exclusive one.
function entries.marker(holder)
    local marker = holder.shared and constants.SHARED_MARKER or constants.SLOTS_MARKER
    return holder.limit > 1 and marker
end

function entries.is_live(holder)
    if holder.limit > 1 then
        return key.value == entries.marker(holder) and holder.expires > clock.now
    end
    return key.value and redis.sha1hex(key.value) == holder.digest
end

-- The slots of a large pool that have an entry, in order; or nil if one scan cannot tell.
local function scan_slots(is_shared, extent)
    local found, cursor = state.scan(entries.field('*', is_shared), 0, extent)
    local slots = {}
    for _, field in ipairs(found) do
        local slot = tonumber(field:match(':([1-9]%d*)$') or math.huge)
        slots[#slots + 1] = slot <= extent and slot or nil
    end
    table.sort(slots)
    return not cursor and slots or nil
end

-- The slots that may have an entry, in order. Their entries are read in one call.
local function slots_in_use(is_shared)
    local extent = math.max(state.number(entries.extent_field(is_shared)), is_shared and 0 or 1)
    extent = math.min(extent, constants.MAX_SLOTS)
    if extent > FEW_SLOTS then
        state.write_changes()
        local found = scan_slots(is_shared, extent)
        if found then
            return found
        end
    end
    local slots, fields = {}, {}
    for slot = 1, extent do
        slots[slot], fields[slot] = slot, entries.field(slot, is_shared)
    end
    if extent > 1 then
        state.fetch(fields)
    end
    return slots
end

local function survey(is_shared, live, lapsed)
    for _, slot in ipairs(slots_in_use(is_shared)) do
        local holder = state.get(entries.field(slot, is_shared))
        if holder then
            table.insert(entries.is_live(holder) and live or lapsed, holder)
        end
    end
end

-- Reads every entry. Returns the live holders and the lapsed ones, each in the order of the slots.
function entries.survey()
    local live, lapsed = {}, {}
    survey(false, live, lapsed)
    if state.get('shared-slots') then
        survey(true, live, lapsed)
    end
    return live, lapsed
end

return entries
