-- How many hold the lock, and in which slots, at a cost that does not grow with their number.
--
-- For a lock with many holders it keeps an index: one string with a cell for each slot, which has
-- the start of its holder's id. The index is only a cache. It is made anew when a lease may have
-- lapsed, or when release 1.0.0, which knows nothing of it, has granted or released.

local clock = require 'clock'
local constants = require 'constants'
local holders = require 'holders'
local key = require 'key'
local state = require 'state'

local census = {}

local CELL = 4
local VACANT = ('-'):rep(CELL)
local LONGEST_TRUST = 5000

local cells, count, next_lapse
local lapsed = {}

local function has_many()
    return key.value == constants.SLOTS_MARKER or key.value == constants.SHARED_MARKER
end

local function stamp()
    return (state.get('fence') or '') .. ':' .. (state.get('runs') or '')
end

local function holder_at(position)
    local holder = holders.at((position - 1) / CELL + 1, key.value == constants.SHARED_MARKER)
    return holder and holders.is_live(holder) and holder or nil
end

-- Reads every entry. Returns the live holders, and the lapsed.
function census.recount()
    local live, all_lapsed = holders.survey()
    local list = {}
    lapsed = all_lapsed
    count, next_lapse = #live, clock.now + LONGEST_TRUST
    for _, holder in ipairs(live) do
        for slot = #list + 1, holder.slot - 1 do
            list[slot] = VACANT
        end
        list[holder.slot] = holder.run:sub(1, CELL)
        next_lapse = math.min(next_lapse, holder.expires)
    end
    cells = table.concat(list)
    return live, lapsed
end

local function is_plausible(head, stored)
    return type(head.count) == 'number' and type(head.next_lapse) == 'number' and head.count > 0 and
               #stored % CELL == 0 and #stored >= head.count * CELL
end

local function load()
    if cells then
        return
    end
    local head = has_many() and state.decode(state.get('census') or '')
    local stored = head and head.stamp == stamp() and state.get('cells')
    if stored and is_plausible(head, stored) and head.next_lapse > clock.now then
        cells, count, next_lapse = stored, head.count, head.next_lapse
    else
        census.recount()
    end
end

-- Any live holder, or nil.
function census.first()
    load()
    local position = cells:find('[^-]')
    return position and (holder_at(position) or census.recount()[1])
end

function census.count()
    load()
    return count
end

-- The live holder with this id, or nil.
function census.find(id)
    load()
    local position = 0
    repeat
        position = cells:find(id:sub(1, CELL), position + 1, true)
        local holder = position and position % CELL == 1 and holder_at(position)
        if holder and holder.run == id then
            return holder
        end
    until not position
end

-- The lapsed holders, if this call has had to read all entries. Otherwise a later one finds them.
function census.lapsed()
    load()
    return lapsed
end

-- No lease ends before this.
function census.next_lapse()
    load()
    return next_lapse
end

-- The lowest slot without a live holder. This also corrects an index that has missed one there.
function census.vacant_slot()
    load()
    local position = cells:find('-', 1, true) or #cells + 1
    if holder_at(position) then
        census.recount()
        position = cells:find('-', 1, true) or #cells + 1
    end
    return (position - 1) / CELL + 1
end

local function set_cell(slot, cell)
    local before = cells:sub(1, (slot - 1) * CELL)
    local old = cells:sub(#before + 1, slot * CELL)
    count = count + (cell ~= VACANT and 1 or 0) - (old ~= VACANT and old ~= '' and 1 or 0)
    cells = before .. VACANT:rep(slot - 1 - #before / CELL) .. cell .. cells:sub(slot * CELL + 1)
end

-- Call these two before changing the holder's entry.
function census.add(holder)
    load()
    set_cell(holder.slot, holder.run:sub(1, CELL))
end

function census.remove(holder)
    load()
    set_cell(holder.slot, VACANT)
end

function census.note_expiry(expires)
    next_lapse = next_lapse and math.min(next_lapse, expires)
end

-- Ends a script that wrote.
function census.store()
    if cells and has_many() then
        state.save('census', {stamp = stamp(), count = count, next_lapse = next_lapse})
        state.set('cells', cells)
    end
end

return census
