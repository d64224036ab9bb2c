-- Dropping a retired lock's past. What keeps jobs safe stays; fields.lua says which that is.
--
-- The version of a --forget is a fence: all earlier grants lie below it, and all later ones above.
-- So a server that hears of it late drops only what came before.

local holders = require 'holders'
local history = require 'history'
local state = require 'state'
local topology = require 'topology'

local forgetting = {}

-- A value without a fence of its own is as old as the lock's latest grant.
function forgetting.is_from_before(version, value)
    local own_fence = type(value) == 'table' and (value.fence or value.epoch)
    return (tonumber(own_fence) or state.number('fence')) < version
end

local function drop_where(is_dropped)
    for _, field in ipairs(state.matching('*', math.huge)) do
        local row = state.row_of(field)
        if is_dropped(row, row and state.peek(field)) then
            state.set(field, nil)
        end
    end
end

function forgetting.apply(version)
    drop_where(function(row, value)
        return row and not value
    end)
    history.settle(history.settled())
    for _, holder in ipairs(select(2, holders.all())) do
        if forgetting.is_from_before(version, holder) then
            holders.delete(holder)
            topology.note_lapse(holder)
        end
    end
    drop_where(function(row, value)
        return not (row and row.is_kept) and forgetting.is_from_before(version, value)
    end)
    if forgetting.is_from_before(version) then
        state.set('hidden', '1')
        state.set('fence', version)
    end
    state.set('forgotten', version)
end

return forgetting
