-- Revokes the holders up to a fence, or the foreign value with a digest, so that a repeat never
-- hits a successor. An errand: it says busy until they are gone, and then leaves a mark of that.

local caller = require 'caller'
local constants = require 'constants'
local history = require 'history'
local holders = require 'holders'
local key = require 'key'
local leases = require 'leases'
local records = require 'records'
local reply = require 'reply'
local request = require 'request'
local state = require 'state'
local steps = require 'steps'
local tombstones = require 'tombstones'
local topology = require 'topology'
local verdict = require 'verdict'

local function revoke(holder)
    -- A wrapper hears of it with its next renewal, and lets go once its job is dead.
    local has_wrapper = holder.kind == 'run' or steps.are_running(holder)
    holder.revoked = true
    holders.save(holder)
    -- In a quorum the end waits for the second half, when no server knows of a step any more.
    if not has_wrapper and (topology.grants_at_once() or caller.version) then
        leases.record_hold(holder, 'revoked', constants.EXIT_LOST)
        leases.remove(holder)
        tombstones.add(holder.run, tombstones.REVOKED)
    elseif holder.kind == 'acquire' then
        -- Its --min-hold is void.
        holder.kept_until = holder.started
        leases.wind_down(holder)
    end
    reply.holder = has_wrapper and records.of_present(holder) or reply.holder
end

return function()
    state.require_master()
    if not topology.may_vote() then
        return verdict.UNSURE
    end
    local live = holders.standing()
    for _, holder in ipairs(live) do
        if not holder.tentative and tonumber(holder.fence) <= request.up_to_fence then
            revoke(holder)
        end
    end
    if not holders.first() and key.value and key.value ~= key.NOT_A_STRING and
        redis.sha1hex(key.value) == request.digest then
        leases.remove_foreign()
    end
    -- Whoever comes next must lie above the marks, also on a server that missed the holder's grant.
    if request.up_to_fence > state.number('fence') then
        state.set('fence', request.up_to_fence)
    end
    history.settle(request.up_to_fence)
    if caller.version and not reply.holder then
        topology.note_ended_below(request.up_to_fence + 1)
    end
    reply.version = 1
    return reply.holder and verdict.BUSY or verdict.YES
end
