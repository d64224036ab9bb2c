-- --renew and --release, for whoever knows the token. An errand: it first finds the holder, and
-- changes nothing. Then it acts on that very holder, so that a late copy harms no successor.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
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

state.require_master()

-- A hold that has lost its key cannot be renewed, but it can still let go.
local candidates = request.renews and holders.all() or holders.standing()
local holder = holders.with_token(caller.token, candidates, caller.target)
local is_hold = holder and holder.kind == 'acquire' and not holder.tentative
-- Application code can hand a key over that has no holder's entry. Its target is ''.
local target = is_hold and not (request.renews and steps.is_ending(holder)) and holder.run or
                   not holder and key.value == caller.token and ''
local last_renewal = tonumber(holder and holder.renewal or state.get('renewal') or 0)

local function is_inside_step()
    for id in (caller.enclosing or ''):gmatch('%x+') do
        if ((holder and holder.steps or {})[id] or 0) > clock.now then
            return true
        end
    end
end

local function find()
    if not topology.may_vote() then
        return verdict.UNSURE
    elseif not target then
        reply.holder = holder and holder.kind == 'run' and records.of_present(holder)
        return verdict.NO
    elseif not request.renews and is_inside_step() then
        return verdict.NESTED
    end
    reply.target, reply.version = target, math.max(clock.now_us, last_renewal + 1)
    reply.had_lost_key = holder and (holder.revoked or not holders.is_live(holder))
    return verdict.YES
end

local function renew()
    if target ~= caller.target then
        -- The server may have lost the hold since the first half.
        return topology.may_vote() and verdict.NO or verdict.UNSURE
    elseif caller.version > last_renewal and holder then
        holder.renewal = clock.digits(caller.version)
        leases.extend(holder)
        leases.adjust_key(holder)
    elseif caller.version > last_renewal then
        state.set('renewal', caller.version)
        key.expire_at(clock.now + caller.ttl)
    end
    return verdict.YES
end

local function end_hold()
    local loss = holder.revoked and 'revoked' or not holders.is_live(holder) and 'lost'
    local exit_code = loss and constants.EXIT_LOST or caller.exit_code ~= 0 and caller.exit_code or
                          steps.failure(holder) or 0
    leases.record_hold(holder, loss or exit_code == 0 and 'succeeded' or 'failed', exit_code)
    local is_kept = leases.let_go(holder)
    if not holder.shared then
        topology.note_ended_below(holder.fence + (is_kept and 0 or 1))
    end
end

-- The hold is closed first. Its steps hear of that with their next renewal, and no new one begins.
local function close()
    if holder and target == caller.target then
        holder.is_closed = true
        leases.wind_down(holder)
        if steps.are_running(holder) then
            reply.holder = records.of_present(holder)
            return verdict.BUSY
        end
        reply.step_code = steps.failure(holder)
    end
    if not topology.grants_at_once() and not caller.is_confirmed then
        -- Other servers may know of a step that this one has missed.
        reply.needs_confirmation = true
        return topology.may_vote() and verdict.YES or verdict.UNSURE
    end
end

local function release()
    local delay = tombstones.find(caller.id) and verdict.YES or close()
    if delay then
        return delay
    elseif target ~= caller.target then
        if not topology.hears_of_all_ends() then
            return verdict.NO
        end
    elseif holder then
        end_hold()
    else
        leases.remove_foreign()
    end
    if caller.target ~= '' and not tombstones.find(caller.target) then
        tombstones.add(caller.target, tombstones.RELEASED)
    end
    tombstones.add(caller.id, tombstones.RELEASED)
    return verdict.YES
end

return function()
    return (not caller.version and find or request.renews and renew or release)(), holder
end
