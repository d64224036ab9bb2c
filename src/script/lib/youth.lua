-- A server that has just restarted or been promoted may have forgotten a lease. So it grants
-- nothing while it is young, and the holders have time to re-assert their locks.
--
-- Its age counts from when anybody first saw its identity. That sighting is kept in each lock's
-- state, in each node's memory, and in a key of its own (ops/sighting.lua). The earliest counts.

local caller = require 'caller'
local clock = require 'clock'
local reply = require 'reply'
local server = require 'server'
local state = require 'state'
local topology = require 'topology'

local youth = {}

local function first_sighting(identity, earlier)
    local pause = state.get('pause')
    if pause and (earlier or pause.started < (server.started_by() or 0) - 1000) then
        -- The server may have forgotten a --resume, so the next skipped tick is not silent.
        pause.is_news = true
        state.set('pause', pause)
    end
    return {identity = identity, first_seen = server.serving_since() or clock.now,
            has_past = earlier ~= nil or server.was_promoted()}
end

-- Whether others could know more than the server's own uptime tells, or learn from us.
local function is_worth_sharing(seen)
    return not caller.is_scratch and (seen.has_past or not server.serving_since())
end

-- Joins what the state and the caller know of this server, and tells both. `has_past` is further
-- evidence of an earlier life. Returns the sighting, or nil if the server has no identity.
function youth.observe(has_past)
    local identity = server.identity()
    if not identity then
        return nil
    end
    local stored = state.peek('server')
    local is_new = not stored or stored.identity ~= identity
    local seen = is_new and first_sighting(identity, stored) or stored
    local is_known = caller.identity == identity
    local callers_past = caller.identity ~= nil and (not is_known or caller.has_past == true)
    local first_seen = math.min(seen.first_seen, is_known and caller.first_seen or clock.now)
    has_past = seen.has_past or has_past or false
    -- After its first bid, the caller may have heard of that past from other nodes.
    reply.is_past_callers_word = callers_past and not has_past and (not is_known or caller.seq == 1)

    -- The server's clock may have been set back.
    first_seen, has_past = math.min(first_seen, clock.now), has_past or callers_past
    if is_new or first_seen ~= seen.first_seen or has_past ~= seen.has_past then
        seen.first_seen, seen.has_past = first_seen, has_past
        state.set('server', seen)
    end
    reply.identity, reply.first_seen, reply.has_past = identity, first_seen, has_past
    reply.is_shard = server.is_shard()
    reply.is_deserted = topology.can_fail_over() and server.is_deserted()
    reply.should_share = is_new and not is_known and is_worth_sharing(seen)
    return seen
end

-- How much longer a server with this sighting is young; nil if it is not.
function youth.time_left(seen, least_age, least_age_with_past)
    local left = seen and seen.first_seen + (seen.has_past and least_age_with_past or least_age) -
                     clock.now
    if left and left > 0 then
        reply.should_share = is_worth_sharing(seen)
        return left
    end
end

return youth
