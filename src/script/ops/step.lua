-- --within: a step's bid, renewals and release. The caller sends the requests of an ordinary run.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local holders = require 'holders'
local leases = require 'leases'
local records = require 'records'
local reply = require 'reply'
local request = require 'request'
local server = require 'server'
local state = require 'state'
local steps = require 'steps'
local tombstones = require 'tombstones'
local topology = require 'topology'
local verdict = require 'verdict'

-- Gives the hold its full ttl again, and at least as long as its steps.
local function extend(hold)
    hold.ttl = hold.ttl or hold.expires - hold.renewed
    leases.extend_by(hold, hold.is_closed and steps.CLOSING_TIME or hold.ttl)
    -- The hold may have become shorter, when a step with a long lease has ended.
    if hold.limit > 1 and not hold.steps[caller.id] then
        leases.adjust_key(hold)
    end
end

local function renew_step(hold)
    hold.steps = hold.steps or {}
    hold.steps[caller.id] = math.min(clock.now + caller.ttl, clock.FOREVER)
    extend(hold)
    reply.expires = hold.steps[caller.id]
end

local function is_open(hold)
    return hold and not hold.tentative and hold.kind ~= 'min-hold' and not hold.revoked and
               not hold.is_closed
end

local function begin()
    local hold = holders.with_token(caller.token, (holders.all()))
    if not topology.may_vote() then
        return verdict.UNSURE
    elseif not is_open(hold) or hold.shared and not caller.shared then
        reply.holder = is_open(hold) and records.of_present(hold)
        return verdict.NO
    elseif caller.exit_code then
        -- The step's command cannot be executed.
        hold.step_code = hold.kind == 'acquire' and (hold.step_code or caller.exit_code) or nil
        holders.save(hold)
        return verdict.NO
    end
    reply.fence, reply.attempt = hold.fence, hold.attempt
    reply.slot = hold.shared and 1 or hold.slot
    reply.holder, reply.target = records.of_present(hold), hold.run
    if hold.kind == 'acquire' then
        renew_step(hold)
        reply.hold_copy = cjson.encode(hold)
    end
    return verdict.YES, hold
end

-- The step's hold. If the server has forgotten it, the step puts back the copy that it got.
local function find_hold()
    local hold = holders.find(caller.target)
    if hold or tombstones.find(caller.target) or not caller.hold then
        return hold
    end
    require('youth').observe()
    reply.server = server.run_id()
    hold = state.row_of('holder').type(caller.hold)
    -- The copy's times may be by another server's clock.
    hold.steps, hold.kept_until, hold.started = {}, 0, math.min(hold.started, clock.now)
    return require('reassertion').attempt(hold, caller.token, request.may_reassert,
                                          request.displaces)
end

local function renew()
    local hold = find_hold()
    if not hold then
        return verdict.NO
    end
    renew_step(hold)
    reply.is_revoked = hold.revoked or hold.is_closed
    reply.is_deserted = request.watches_replicas and server.is_deserted()
    return verdict.YES, hold
end

-- Takes the step out of its hold, and out of one that has lost its key.
local function remove(hold, code)
    hold.steps = hold.steps or {}
    hold.steps[caller.id], hold.step_code = nil, hold.step_code or code
    holders.save(hold)
end

local function release()
    -- A release that comes after the lease says nothing about the step, which ended within it.
    local is_in_time = clock.now < request.expires
    local live = is_in_time and find_hold() or holders.find(caller.target)
    local hold = live or holders.find_lapsed(caller.target)
    local is_lost = is_in_time and not live
    if hold then
        local has_failed = is_lost or caller.outcome ~= 'succeeded'
        local code = caller.exit_code ~= 0 and caller.exit_code or constants.EXIT_LOST
        remove(hold, has_failed and code or nil)
    end
    if live then
        extend(hold)
    end
    tombstones.add(caller.id, is_lost and tombstones.LOST or tombstones.RELEASED)
    return is_lost and verdict.NO or verdict.YES
end

-- Only the last withdrawal counts, since a late copy of an earlier one could undo a later bid.
local function withdraw()
    local hold = request.is_final and holders.with_token(caller.token, (holders.all()))
    if hold and hold.steps then
        remove(hold)
    end
    if request.is_final then
        tombstones.add(caller.id, tombstones.NEVER_STARTED)
    end
    return verdict.YES
end

return function()
    state.require_master()
    local ends = ({release = release, withdraw = withdraw})[request.operation]
    local mark = tombstones.find(caller.id)
    if mark then
        return ends and mark ~= tombstones.LOST and verdict.YES or verdict.NO
    end
    return (ends or request.is_renewal and renew or begin)()
end
