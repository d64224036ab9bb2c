-- Revokes the holders up to a fence, or the foreign value with a digest, so that a repeat never
-- hits a successor. An errand: it says busy until they are gone, and then leaves a mark of that.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local endings = require 'endings'
local holders = require 'holders'
local key = require 'key'
local leases = require 'leases'
local reply = require 'reply'
local request = require 'request'
local state = require 'state'
local tombstones = require 'tombstones'
local trust = require 'trust'
local verdict = require 'verdict'

local function revoke(holder)
    if holder.kind == 'run' then
        -- The wrapper hears of it with its next renewal, and lets go once its job is dead.
        holder.revoked = true
        holders.save(holder)
        reply.holder = holders.describe(holder)
    else
        leases.record_steps(holder, 'revoked', constants.EXIT_LOST)
        leases.remove(holder)
        tombstones.add(holder.run, tombstones.REVOKED)
    end
end

return function()
    state.require_master()
    if not trust.is_sure() then
        return verdict.UNSURE
    end
    local live = holders.survey()
    for _, holder in ipairs(live) do
        if not holder.tentative and tonumber(holder.fence) <= request.up_to_fence then
            revoke(holder)
        end
    end
    if #live == 0 and key.value and redis.sha1hex(key.value) == request.digest then
        leases.remove_foreign()
    end
    if caller.via and request.up_to_fence > state.number('fence') then
        -- Whoever comes next must lie above the mark.
        state.set('fence', clock.digits(request.up_to_fence))
    end
    endings.settle(request.up_to_fence)
    if caller.via and caller.version then
        endings.all_below(request.up_to_fence + 1)
    end
    reply.version = 1
    return reply.holder and verdict.BUSY or verdict.YES
end
