-- Commits a tentative claim, renews a lease, or re-asserts one that the server has forgotten.

local caller = require 'caller'
local clock = require 'clock'
local holders = require 'holders'
local key = require 'key'
local leases = require 'leases'
local pauses = require 'pauses'
local records = require 'records'
local reply = require 'reply'
local request = require 'request'
local sequences = require 'sequences'
local server = require 'server'
local state = require 'state'
local ticks = require 'ticks'
local tombstones = require 'tombstones'
local topology = require 'topology'
local verdict = require 'verdict'

state.require_master()

local occupant = caller.shared and holders.find(caller.id) or
                     not caller.shared and holders.at(caller.slot)
local is_occupied = occupant and holders.is_live(occupant)
local rival_fence = leases.rival_fence()

-- The live holders that are in the caller's way.
local function find_rivals()
    if caller.limit > 1 and key.value == leases.value() then
        return {is_occupied and occupant or nil}
    end
    return (holders.all())
end

local function may_displace(rivals)
    for _, rival in ipairs(rivals) do
        local fence = tonumber(rival.fence)
        if not (rival.tentative or fence < caller.fence or fence == request.displaces) then
            reply.rival_fence = fence
            return false
        end
    end
    return request.may_reassert
end

local function may_reassert(rivals)
    local is_our_value = key.value == leases.value()
    if #rivals > 0 then
        return may_displace(rivals)
    elseif request.may_reassert then
        return is_our_value or not key.value
    end
    -- On an unbroken connection, a key that is gone is a lost lock. Only the state may be missing.
    return request.is_renewal and is_our_value and rival_fence == 0 and
               not (caller.shared and state.number('fence:shared') >= caller.fence)
end

local function reassert()
    local rivals = find_rivals()
    if not may_reassert(rivals) or
        rival_fence > caller.fence and topology.is_outdated(caller.fence) then
        reply.is_taken = #rivals > 0 or (key.value and key.value ~= leases.value())
        return nil
    end
    local holder = records.entry_of_caller()
    local before = caller.shared and holders.find_lapsed(caller.id) or occupant
    if before and before.run == caller.id then
        holder.revoked = before.revoked
        leases.retire(before)
    end
    for _, rival in ipairs(rivals) do
        leases.retire(rival)
    end
    leases.admit(holder)
    leases.commit(holder)
    return holder
end

-- Returns the caller's entry, if the lock is the caller's.
local function confirm()
    if tombstones.find(caller.id) or not (request.is_renewal or topology.may_vote()) then
        return nil
    elseif not is_occupied or occupant.run ~= caller.id then
        return reassert()
    end
    local is_outbid = occupant.tentative and rival_fence >= caller.fence
    return occupant.seq <= caller.seq and (request.is_renewal or not is_outbid) and occupant
end

return function()
    if not request.is_renewal then
        require('waiters').leave()
    end
    local holder = confirm()
    if not holder then
        return verdict.NO
    end
    local fence = clock.digits(caller.fence)
    if holder.tentative or holder.fence ~= fence then
        holder.fence = fence
        leases.commit(holder)
    end
    holder.seq, holder.attempt = caller.seq, caller.attempt
    holder.is_collecting = caller.is_collecting
    if request.is_renewal and not caller.shared then
        topology.note_ended_below(caller.fence)
    end
    ticks.mark(holder, 'running')
    sequences.note_start(holder)
    leases.extend(holder)
    reply.is_revoked, reply.expires = holder.revoked, holder.expires
    reply.is_held_up = caller.is_collecting and (sequences.is_superseded() or pauses.current()) and
                           true
    reply.server = request.may_reassert and server.run_id()
    return verdict.YES, holder
end
