-- The ids of about 500 runs that have ended, so that a request which arrives after its own release
-- does nothing. Each id is followed by a mark that says how the run ended.

local state = require 'state'

local tombstones = {}

tombstones.RELEASED = '+'
tombstones.LOST = '-'
tombstones.REVOKED = '!'
tombstones.NEVER_STARTED = 'x'

local SIZE = 17
local PER_FIELD = 32

-- Long strings are slow in Lua, so the ids are spread over 16 fields.
local function field_of(id)
    return 'gone:' .. id:sub(1, 1)
end

local function find_in(list, id)
    local _, last = (list or ''):find(id, 1, true)
    return last and #id == SIZE - 1 and list:sub(last + 1, last + 1) or nil
end

-- The run's mark, or nil.
function tombstones.find(id)
    return find_in(state.get(field_of(id)), id)
end

-- The same, in what tombstones.export() gave on another server.
function tombstones.find_among(lists, id)
    return find_in(lists[field_of(id)], id)
end

function tombstones.add(id, mark)
    if tombstones.find(id) ~= mark then
        local list = state.get(field_of(id)) or ''
        state.set(field_of(id), id .. mark .. list:sub(1, (PER_FIELD - 1) * SIZE))
    end
end

function tombstones.export()
    local fields, lists = {}, {}
    for digit in ('0123456789abcdef'):gmatch('.') do
        fields[#fields + 1] = field_of(digit)
    end
    state.fetch(fields)
    for _, field in ipairs(fields) do
        lists[field] = state.get(field) or nil
    end
    return lists
end

-- Adds another server's, as far as there is room behind our own.
function tombstones.import(lists)
    for field, theirs in pairs(lists) do
        local ours = state.get(field) or ''
        for at = 1, #theirs, SIZE do
            if #ours < PER_FIELD * SIZE and not find_in(ours, theirs:sub(at, at + SIZE - 2)) then
                ours = ours .. theirs:sub(at, at + SIZE - 1)
            end
        end
        state.set(field, ours)
    end
end

return tombstones
