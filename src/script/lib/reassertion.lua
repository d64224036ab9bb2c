-- Giving a holder its lock back, on a server that has forgotten it.

local holders = require 'holders'
local key = require 'key'
local leases = require 'leases'
local reply = require 'reply'
local ticks = require 'ticks'
local topology = require 'topology'

local reassertion = {}

-- The live holders that are in the way.
local function rivals_of(holder, value)
    if holder.limit > 1 and key.value == value then
        local occupant = not holder.shared and holders.at(holder.slot)
        return {occupant and holders.is_live(occupant) and occupant or nil}
    end
    return (holders.all())
end

-- A rival that was granted the lock before the holder must have ended, whatever this server thinks.
local function are_leftovers(rivals, holder, displaces)
    for _, rival in ipairs(rivals) do
        local fence = tonumber(rival.fence)
        if not (rival.tentative or fence < tonumber(holder.fence) or fence == displaces) then
            reply.rival_fence = fence
            return false
        end
    end
    return true
end

local function is_taken(holder, value, rivals, displaces)
    local fence = tonumber(holder.fence)
    return not are_leftovers(rivals, holder, displaces) or
               #rivals == 0 and key.value and key.value ~= value or
               leases.rival_fence(holder) > fence and topology.is_outdated(fence)
end

local function drop(leftover)
    holders.delete(leftover)
    ticks.presume_done(leftover)
end

-- `holder` is the entry to put back, and `token` its token. If the state still has that entry, only
-- the key has gone, and somebody meant the lock to be lost; unless `has_reconnected` says that the
-- server may have restarted. Returns the entry, or nil. leases.put() must follow.
function reassertion.attempt(holder, token, has_reconnected, displaces)
    local value = holders.marker(holder) or token
    local rivals = rivals_of(holder, value)
    local before = holders.find_lapsed(holder.run)
    reply.is_taken = is_taken(holder, value, rivals, displaces)
    if reply.is_taken or before and not has_reconnected then
        return nil
    elseif before then
        holder.revoked = before.revoked
        holders.delete(before)
    end
    for _, rival in ipairs(rivals) do
        drop(rival)
    end
    -- The forgotten grant has cleared this one away. Nobody knows any more whether it vanished.
    local previous = topology.grants_at_once() and not holder.shared and holders.at(holder.slot)
    if previous and tonumber(previous.fence) < tonumber(holder.fence) then
        drop(previous)
    end
    leases.admit(holder)
    leases.commit(holder)
    return holder
end

return reassertion
