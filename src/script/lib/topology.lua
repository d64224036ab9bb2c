-- The points at which a server of a quorum differs from a server that is used alone. This is the
-- version for one server; a quorum's scripts get quorum/topology.lua instead.

local clock = require 'clock'
local state = require 'state'

local topology = {}

local function nothing()
end

local function always()
    return true
end

-- Whether this server's answer counts.
topology.may_vote = always

-- Whether a grant is final at once.
topology.grants_at_once = always

-- Whether a replica may take this server's place.
topology.can_fail_over = always

-- Whether the caller must first bring the server's INFO, for the topology's own use.
topology.needs_facts = nothing

-- Returns the fence to offer with a grant.
function topology.propose_fence(holder)
    return holder.fence
end

-- Whether a higher fence than this one shows that somebody else has had the lock since.
topology.is_outdated = always

-- Notes that every holder with a lower fence has ended.
topology.note_ended_below = nothing

-- Notes that a holder's lease has run out.
topology.note_lapse = nothing

-- Whether a server that lacks a holder must still take note of its release.
topology.hears_of_all_ends = nothing

-- Adds to the reply, last of all. While a fleet moves from this server to a quorum, the quorum must
-- know that some nodes still bid here alone. A mark that is an hour old will do.
function topology.complete_reply(operation)
    if operation == 'acquire' and (state.peek('alone') or 0) < clock.now - 3600000 then
        state.set('alone', clock.now)
    end
end

return topology
