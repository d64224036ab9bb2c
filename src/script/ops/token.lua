-- --renew and --release, for whoever knows the token. An errand: it first finds the holder, and
-- changes nothing. Then it acts on that very holder, so that a late copy harms no successor.

local caller = require 'caller'
local clock = require 'clock'
local holders = require 'holders'
local key = require 'key'
local leases = require 'leases'
local records = require 'records'
local reply = require 'reply'
local request = require 'request'
local state = require 'state'
local tombstones = require 'tombstones'
local topology = require 'topology'
local verdict = require 'verdict'

state.require_master()

-- Holders of slots, or shared ones, may have the same token. Every server then picks the oldest.
local function find_holder()
    local digest, found = redis.sha1hex(caller.token), nil
    local function rank(holder)
        return holder.kind == 'acquire' and tonumber(holder.fence) or math.huge
    end
    for _, holder in ipairs((holders.all())) do
        if holder.digest == digest and holder.run == caller.target then
            return holder
        elseif holder.digest == digest and (not found or rank(holder) < rank(found)) then
            found = holder
        end
    end
    return found
end

local holder = find_holder()

-- Application code can hand a key over that has no holder's entry. Its target is ''.
local target = holder and holder.kind == 'acquire' and not holder.tentative and holder.run or
                   not holder and key.value == caller.token and ''
local last_renewal = tonumber(holder and holder.renewal or state.get('renewal') or 0)

local function find()
    if not topology.may_vote() then
        return verdict.UNSURE
    elseif not target then
        reply.holder = holder and holder.kind == 'run' and records.of_present(holder)
        return verdict.NO
    end
    reply.target, reply.version = target, math.max(clock.now_us, last_renewal + 1)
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

local function release()
    if tombstones.find(caller.id) then
        return verdict.YES
    elseif target ~= caller.target then
        if not topology.hears_of_all_ends() then
            return verdict.NO
        end
    elseif holder then
        local exit_code = caller.exit_code or 0
        leases.record_hold(holder, exit_code == 0 and 'succeeded' or 'failed', exit_code)
        local is_kept = leases.let_go(holder)
        if not holder.shared then
            topology.note_ended_below(holder.fence + (is_kept and 0 or 1))
        end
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
