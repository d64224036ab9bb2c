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

-- Gives the hold its full ttl again, or `least` if that is more, and at least as long as its steps.
local function extend(hold, least)
    hold.ttl = hold.ttl or hold.expires - hold.renewed
    leases.extend_by(hold, steps.is_ending(hold) and steps.CLOSING_TIME or
                         math.max(hold.ttl, least or 0))
    -- The hold may have become shorter, when a step with a long lease has ended.
    if hold.limit > 1 and not (hold.steps or {})[caller.id] then
        leases.adjust_key(hold)
    end
end

local function renew_step(hold)
    hold.step_ttl = math.max(caller.ttl, steps.are_running(hold) and hold.step_ttl or 0)
    hold.steps = hold.steps or {}
    hold.steps[caller.id] = math.min(clock.now + caller.ttl, clock.FOREVER)
    extend(hold)
    reply.expires = hold.steps[caller.id]
    reply.target, reply.hold_copy = hold.run, cjson.encode(hold)
end

local function is_open(hold)
    return hold and not hold.tentative and hold.kind ~= 'min-hold' and not steps.is_ending(hold)
end

-- A restart may have brought back a hold that had ended, or lost one that is in use. The true
-- holder re-asserts within moments. In a quorum, repair settles this instead.
local function wait_while_young(hold)
    if request.least_age == 0 or not topology.grants_at_once() then
        return nil
    elseif server.needs_facts() then
        return verdict.NEEDS_FACTS
    end
    local youth = require 'youth'
    reply.retry_in = youth.time_left(youth.observe(), request.least_age, request.least_age)
    if reply.retry_in and is_open(hold) and hold.kind == 'acquire' then
        extend(hold, reply.retry_in + steps.CLOSING_TIME)
    end
    return reply.retry_in and verdict.YOUNG
end

local function begin()
    local hold = holders.with_token(caller.token, (holders.all()))
    local delay = not topology.may_vote() and verdict.UNSURE or
                      not caller.exit_code and wait_while_young(hold)
    if delay then
        return delay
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
    end
    return verdict.YES, hold
end

-- Brings an entry up to date from the step's copy, which the latest reply has brought.
local function catch_up(entry, copy)
    steps.adopt_endings(entry, copy)
    if tonumber(copy.renewal or 0) > tonumber(entry.renewal or 0) then
        entry.ttl, entry.renewal = copy.ttl, copy.renewal
    end
    if entry.tentative then
        -- This server of a quorum has missed the commit.
        entry.fence, entry.attempt = copy.fence, copy.attempt
    elseif topology.grants_at_once() and entry.renewed < copy.renewed then
        -- The server has gone back to a snapshot. The steps that the copy lacks have ended since.
        for id in pairs(entry.steps or {}) do
            entry.steps[id] = copy.steps[id] and entry.steps[id]
        end
    end
    return entry
end

-- The copy, as a new entry. The other steps put themselves back, if they are still running.
local function entry_from(copy)
    -- The copy's times may be by another server's clock.
    local lead = math.max(copy.started - clock.now, 0)
    copy.started, copy.kept_until = copy.started - lead, copy.kept_until - lead
    copy.steps, copy.via = {}, caller.url_number
    return copy
end

local function note_as_started(hold)
    require('ticks').mark(hold, 'running')
    require('sequences').note_start(hold)
    return hold
end

-- The step's hold, which it puts back if the server has forgotten that.
local function find_hold()
    local hold = holders.find(caller.target)
    if not hold and tombstones.find(caller.target) then
        return nil
    end
    local copy = state.row_of('holder').type(caller.hold)
    if hold and catch_up(hold, copy).tentative then
        leases.commit(hold)
        return note_as_started(hold)
    elseif hold then
        return hold
    end
    require('youth').observe()
    reply.server = server.run_id()
    local lapsed = holders.find_lapsed(caller.target)
    hold = require('reassertion').attempt(lapsed and catch_up(lapsed, copy) or entry_from(copy),
                                          caller.token, request.may_reassert, request.displaces)
    return hold and note_as_started(hold)
end

local function renew()
    local hold = find_hold()
    if not hold then
        return verdict.NO
    end
    renew_step(hold)
    reply.is_revoked = steps.is_ending(hold)
    reply.is_deserted = request.watches_replicas and server.is_deserted()
    return verdict.YES, hold
end

-- Takes the step out of its hold, and out of one that has lost its key.
local function remove(hold, code)
    hold.steps = hold.steps or {}
    hold.steps[caller.id], hold.step_code = nil, hold.step_code or code
    holders.save(hold)
end

-- A hold is one run, so it keeps one output: that of its first failed step, or else of its last.
local function keep_output()
    local kept = state.peek('output')
    local record = records.of(records.entry_of_caller(), caller.outcome, caller.exit_code,
                              caller.duration)
    if not kept or kept.fence ~= record.fence or kept.outcome == 'succeeded' then
        require('history').keep_output(record, request.output)
    end
end

local function release()
    -- A release that comes after the lease says nothing about the step, which ended within it.
    local is_in_time = clock.now < request.expires
    local live = is_in_time and find_hold() or holders.find(caller.target)
    local hold = live or holders.find_lapsed(caller.target)
    local is_lost = is_in_time and not live
    if hold then
        -- In a quorum, one server's loss of the key does not fail the step.
        local has_failed = caller.outcome ~= 'succeeded' or is_lost and topology.grants_at_once()
        local code = caller.exit_code ~= 0 and caller.exit_code or constants.EXIT_LOST
        remove(hold, has_failed and code or nil)
    end
    if live then
        extend(hold)
    end
    if request.output then
        keep_output()
    end
    tombstones.add(caller.id, is_lost and tombstones.LOST or tombstones.RELEASED)
    return is_lost and verdict.NO or verdict.YES
end

-- Only the last withdrawal counts, since a late copy of an earlier one could undo a later bid.
local function withdraw()
    if request.is_final then
        for _, hold in ipairs((holders.all())) do
            if (hold.steps or {})[caller.id] then
                remove(hold)
                extend(hold)
            end
        end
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
