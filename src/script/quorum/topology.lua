-- A server of a quorum. This replaces lib/topology.lua, which says what each function is for.

local caller = require 'caller'
local clock = require 'clock'
local reply = require 'reply'
local server = require 'server'
local state = require 'state'
local trust = require 'trust'
local verdict = require 'verdict'

local topology = {}

local BINDING_FOR = 400 * 86400000

topology.may_vote = trust.is_sure

-- A grant is a tentative claim until the caller has a majority and commits it. Otherwise a split
-- vote would leave a tick marked, and run by nobody.
function topology.grants_at_once()
    return false
end

function topology.can_fail_over()
    return false
end

topology.needs_facts = server.needs_facts

-- The caller takes the highest proposal. Shared claims pass one another, so each server proposes
-- only numbers of its own to them, and none twice. Then no two end up with one fence.
function topology.propose_fence()
    local fence = math.max(state.number('fence') + 1, clock.now_us)
    if caller.shared then
        fence = fence - fence % 10 + 10 + caller.url_number
        state.set('fence', fence)
    end
    return clock.digits(fence)
end

-- A higher fence alone may be that of a commit which reached only a minority.
function topology.is_outdated(fence)
    return state.number('over') > fence
end

-- A server that missed a holder's end still has the holder. This mark tells that copy from a fact.
-- A commit must not leave it: that may reach only a minority, and then its fence proves nothing.
function topology.note_ended_below(fence)
    if fence > state.number('over') then
        state.set('over', fence)
    end
end

-- A server that missed the --renew which shortened a hold still has that hold.
function topology.note_lapse(holder)
    if holder.renewal and holder.expires <= clock.now then
        state.set('lapsed', {run = holder.run, renewal = holder.renewal})
    end
end

function topology.hears_of_all_ends()
    return true
end

-- While some nodes use one of the servers alone, its word stands: the quorum waits for it, and
-- grants nothing that it refuses. Leftovers of the quorum's own runs are outvoted as ever.
local function tell_of_binding()
    local alone, any_alone = state.peek('alone') or 0, state.peek('any-alone') or 0
    local holder = reply.verdict == verdict.BUSY and require('holders').first()
    reply.is_binding = alone > clock.now - BINDING_FOR and not (holder and holder.via)
    reply.knows_of_binding = any_alone > clock.now - BINDING_FOR
    -- A repair tells the others.
    reply.is_unsure = reply.is_unsure or reply.is_binding and not reply.knows_of_binding
end

-- The server's name is the same through each of its URLs, so that it gets one vote. Without INFO,
-- the number of the URL through which the holder first came will do.
function topology.complete_reply(operation, holder)
    reply.server = server.run_id() or holder and holder.via and tostring(holder.via)
    reply.is_unsure = not trust.is_sure()
    if operation == 'acquire' then
        tell_of_binding()
    end
    -- Nobody blocks on a server of a quorum.
    reply.wake_keys = nil
end

return topology
