-- Renews a lease, or re-asserts one that the server has forgotten. In a quorum it also commits a
-- tentative claim.

local caller = require 'caller'
local clock = require 'clock'
local holders = require 'holders'
local leases = require 'leases'
local records = require 'records'
local reply = require 'reply'
local request = require 'request'
local server = require 'server'
local state = require 'state'
local tombstones = require 'tombstones'
local topology = require 'topology'
local verdict = require 'verdict'

-- Redis loads each module anew for each call, so these are loaded only if they are needed.
local sequences = caller.sequence and require 'sequences'
local ticks = caller.tick_field and require 'ticks'

-- The caller's live entry. A slot is read directly, which spares a large pool its index.
local function own_entry()
    local entry = caller.shared and holders.find(caller.id) or
                      not caller.shared and holders.at(caller.slot)
    return entry and entry.run == caller.id and holders.is_live(entry) and entry
end

local function find_for_commit()
    require('waiters').leave()
    local entry = topology.may_vote() and own_entry()
    return entry and not (entry.tentative and leases.rival_fence(entry) >= caller.fence) and entry
end

local function find_for_renewal()
    local entry = own_entry()
    if request.may_reassert or not entry then
        require('youth').observe()
        reply.server = server.run_id()
    end
    return entry or require('reassertion').attempt(records.entry_of_caller(), caller.token,
                                                   request.may_reassert, request.displaces)
end

-- A run that is still collecting locks has not begun, so a pause or a higher sequence stops it.
local function note_progress(holder)
    reply.is_held_up = (caller.is_collecting or holder.is_collecting and not caller.has_started) and
                           (sequences and sequences.is_superseded() or
                               require('pauses').for_caller()) and true
    local was_collecting = holder.is_collecting
    holder.is_collecting = caller.is_collecting or reply.is_held_up or nil
    if was_collecting and not holder.is_collecting then
        -- The run starts now, and has been waiting since its grant.
        holder.started, holder.waited = clock.now, (holder.waited or 0) + clock.now - holder.started
    end
    if ticks then
        ticks.mark(holder, 'running')
    end
    if sequences and not holder.is_collecting then
        sequences.note_start(holder)
    end
    if caller.has_started then
        state.set('known', '1')
    end
end

return function()
    state.require_master()
    local holder = not tombstones.find(caller.id) and
                       (request.is_renewal and find_for_renewal or find_for_commit)()
    if not holder or holder.seq > caller.seq then
        return verdict.NO
    end
    local fence = clock.digits(caller.fence)
    if holder.tentative or holder.fence ~= fence then
        holder.fence = fence
        leases.commit(holder)
    end
    holder.seq, holder.attempt = caller.seq, caller.attempt
    if request.is_renewal and not caller.shared then
        topology.note_ended_below(caller.fence)
    end
    note_progress(holder)
    leases.extend(holder)
    reply.is_revoked, reply.expires = holder.revoked, holder.expires
    reply.is_deserted = request.watches_replicas and server.is_deserted()
    if caller.wants_memento and not request.is_renewal then
        require('mementos').offer(true)
    end
    return verdict.YES, holder
end
