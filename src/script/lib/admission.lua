-- Whether the present holders admit the caller: one rule for plain locks, slots and shared holders.

local caller = require 'caller'
local clock = require 'clock'
local holders = require 'holders'
local key = require 'key'

local admission = {}

-- Older programs lock with SETNX, and store the time of expiry instead of setting one.
local function is_expired_stamp()
    local stamp = tonumber(key.value:match('^%d+%.?%d*$') or 0)
    return stamp >= 1e9 and (stamp < 1e12 and stamp * 1000 or stamp) < clock.now and
               key.time_left() == -1
end

-- How many more like the caller there is room for. Holders admit only their own kind.
function admission.vacancies(reclaims_expired)
    local holder = holders.first()
    if not holder and holders.first_stranded() then
        return 0
    elseif not holder then
        return (not key.value or reclaims_expired and is_expired_stamp()) and caller.limit or 0
    elseif holder.shared ~= caller.shared or holder.limit ~= caller.limit then
        return 0
    elseif holders.count() < caller.limit then
        -- This checks the index against the entry in that slot.
        holders.vacant_slot()
    end
    return caller.limit - holders.count()
end

-- Whether the caller is inside a run or a step that holds the lock.
function admission.is_callers_already()
    for id in (caller.enclosing or ''):gmatch('%x+') do
        local holder = holders.find(id)
        if holder and (holder.kind == 'run' or require('steps').are_running(holder)) then
            return true
        end
    end
    return false
end

return admission
