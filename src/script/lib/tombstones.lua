-- The ids of about 500 runs that have ended, so that a request which arrives after its own release
-- does nothing. Each id is followed by a mark that says how the run ended.

local state = require 'state'

local tombstones = {}

tombstones.RELEASED = '+'
tombstones.LOST = '-'
tombstones.REVOKED = '!'
tombstones.NEVER_STARTED = 'x'

-- The length of an id with its mark, and of a full field.
tombstones.SIZE = 17
tombstones.FULL = 32 * tombstones.SIZE

-- Long strings are slow in Lua, so the ids are spread over 16 fields.
function tombstones.field_of(id)
    return 'gone:' .. id:sub(1, 1)
end

function tombstones.find_in(list, id)
    local _, last = (list or ''):find(id, 1, true)
    return last and #id == tombstones.SIZE - 1 and list:sub(last + 1, last + 1) or nil
end

-- The run's mark, or nil.
function tombstones.find(id)
    return tombstones.find_in(state.get(tombstones.field_of(id)), id)
end

function tombstones.add(id, mark)
    if tombstones.find(id) ~= mark then
        local list = state.get(tombstones.field_of(id)) or ''
        state.set(tombstones.field_of(id), (id .. mark .. list):sub(1, tombstones.FULL))
    end
end

return tombstones
