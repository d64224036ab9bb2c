-- Who holds the lock, at a cost that does not grow with their number.
--
-- A lock with many holders has an index: one string with a cell for each slot, which has the start
-- of its holder's id. The index is only a cache. It is made anew when a lease may have lapsed.

local clock = require 'clock'
local constants = require 'constants'
local entries = require 'entries'
local key = require 'key'
local state = require 'state'

local holders = {}

local CELL = 4
local VACANT = '----'
local LONGEST_TRUST = 5000

local cells, count, next_lapse
local lapsed = {}

holders.is_live = entries.is_live
holders.marker = entries.marker

-- The entry in a slot, live or not.
function holders.at(slot, is_shared)
    return state.get(entries.field(slot, is_shared))
end

local function live_holder_at(position)
    local holder = holders.at((position - 1) / CELL + 1, key.value == constants.SHARED_MARKER)
    return holder and entries.is_live(holder) and holder or nil
end

-- Reads every entry, and makes the index anew. Returns the live holders, and the lapsed ones.
function holders.all()
    local live, all_lapsed = entries.survey()
    local list = {}
    lapsed, count, next_lapse = all_lapsed, #live, clock.now + LONGEST_TRUST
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

local function is_current(head, stored)
    return type(head.count) == 'number' and type(head.next_lapse) == 'number' and head.count > 0 and
               #stored % CELL == 0 and #stored >= head.count * CELL and head.next_lapse > clock.now
end

local function load()
    if cells then
        return
    end
    local head = key.has_many_holders() and state.peek('census')
    local stored = head and state.get('cells')
    if stored and is_current(head, stored) then
        cells, count, next_lapse = stored, head.count, head.next_lapse
    else
        holders.all()
    end
end

table.insert(state.before_storing, function()
    if cells and key.has_many_holders() then
        state.set('census', {count = count, next_lapse = next_lapse})
        state.set('cells', cells)
    end
end)

-- Any live holder, or nil.
function holders.first()
    load()
    local position = cells:find('[^-]')
    return position and (live_holder_at(position) or holders.all()[1])
end

function holders.count()
    load()
    return count
end

-- The live holder with this id, or nil.
function holders.find(id)
    load()
    local position = 0
    repeat
        position = cells:find(id:sub(1, CELL), position + 1, true)
        local holder = position and position % CELL == 1 and live_holder_at(position)
        if holder and holder.run == id then
            return holder
        end
    until not position or position > #cells
end

-- The lapsed holders, if this call has had to read all entries. Otherwise a later call finds them.
function holders.lapsed()
    load()
    return lapsed
end

function holders.find_lapsed(id)
    for _, holder in ipairs(holders.lapsed()) do
        if holder.run == id then
            return holder
        end
    end
end

-- A stranded holder's key has gone, but its lease is not over. It has lost the lock, but its job
-- may still be running.
local function is_stranded(holder)
    return holder.expires > clock.now and not holder.tentative
end

function holders.first_stranded()
    for _, holder in ipairs(holders.lapsed()) do
        if is_stranded(holder) then
            return holder
        end
    end
end

-- Reads every entry. Returns the live and the stranded holders, and the others.
function holders.standing()
    local standing, others = holders.all(), {}
    for _, holder in ipairs(lapsed) do
        table.insert(is_stranded(holder) and standing or others, holder)
    end
    return standing, others
end

-- The holder in `list` that has this token, or nil. Holders of slots, or shared ones, may have the
-- same token. Every server then picks the one with the id `preferred`, or else the oldest hold.
function holders.with_token(token, list, preferred)
    local digest, found = redis.sha1hex(token), nil
    local function rank(holder)
        return holder.run == preferred and 0 or
                   holder.kind == 'acquire' and tonumber(holder.fence) or math.huge
    end
    for _, holder in ipairs(list) do
        if holder.digest == digest and (not found or rank(holder) < rank(found)) then
            found = holder
        end
    end
    return found
end

-- No lease ends before this.
function holders.next_lapse()
    load()
    return next_lapse
end

-- The lowest slot without a live holder. This also corrects an index that has missed one there.
function holders.vacant_slot()
    load()
    local position = cells:find('-', 1, true) or #cells + 1
    if live_holder_at(position) then
        holders.all()
        position = cells:find('-', 1, true) or #cells + 1
    end
    return (position - 1) / CELL + 1
end

local function set_cell(slot, cell)
    load()
    local before = cells:sub(1, (slot - 1) * CELL)
    local old = cells:sub(#before + 1, slot * CELL)
    count = count + (cell ~= VACANT and 1 or 0) - (old ~= VACANT and old ~= '' and 1 or 0)
    cells = before .. VACANT:rep(slot - 1 - #before / CELL) .. cell .. cells:sub(slot * CELL + 1)
end

-- For a lock without entries: later calls need not look at the slots that it once had.
function holders.shrink()
    state.set('slots', 1)
    state.set('shared-slots', state.get('shared-slots') and 0)
end

-- Counts a new holder, whose slot has no entry. holders.save() must follow.
function holders.add(holder)
    set_cell(holder.slot, holder.run:sub(1, CELL))
    local field = entries.extent_field(holder.shared)
    state.set(field, math.max(state.number(field), holder.shared and holder.slot or holder.limit))
end

function holders.save(holder)
    state.set(entries.field(holder.slot, holder.shared), holder)
    next_lapse = next_lapse and math.min(next_lapse, holder.expires)
end

function holders.delete(holder)
    if entries.is_live(holder) then
        set_cell(holder.slot, VACANT)
    end
    local others = {}
    for _, other in ipairs(lapsed) do
        others[#others + 1] = other ~= holder and other or nil
    end
    lapsed = others
    state.set(entries.field(holder.slot, holder.shared), nil)
end

return holders
