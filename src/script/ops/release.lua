-- Ends a run, and puts it on record. Says no if the lock was no longer the caller's.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local history = require 'history'
local holders = require 'holders'
local leases = require 'leases'
local records = require 'records'
local reply = require 'reply'
local request = require 'request'
local state = require 'state'
local tombstones = require 'tombstones'
local topology = require 'topology'
local verdict = require 'verdict'

-- Returns the caller's entry if there is one, and whether the lock was lost.
local function find_own()
    -- An index that lacks the caller may be damaged, so all entries get a second look.
    local own = holders.find(caller.id) or holders.all() and holders.find(caller.id)
    -- A release that comes after the lease says nothing about the job, which ended within it.
    if own or clock.now >= request.expires then
        return own or holders.find_lapsed(caller.id), false
    end
    own = require('reassertion').attempt(records.entry_of_caller(), caller.token,
                                         request.may_reassert)
    if own then
        leases.extend(own)
    end
    return own or holders.find_lapsed(caller.id), not own
end

local function end_tick(holder, outcome, is_revoked)
    local ticks = require 'ticks'
    if outcome == 'not-started' then
        ticks.give_back(holder, true)
        require('asks').note_unstartable()
        return
    end
    -- A job that its node told to end is rerun as if that node had died.
    local name = request.was_terminated and 'open' or ticks.state_after(outcome)
    ticks.mark(holder, is_revoked and name ~= 'done' and 'revoked' or name)
end

local function free(holder, own, outcome)
    if caller.tick_field then
        end_tick(holder, outcome, own and own.revoked)
    end
    if caller.sequence then
        require('sequences')[outcome == 'not-started' and 'give_back' or 'note_start'](holder)
    end
    if own and (outcome == 'lost' or outcome == 'not-started') then
        leases.remove(own)
    elseif own then
        leases.let_go(own)
    end
end

local function record(holder, is_lost)
    local outcome, exit_code = caller.outcome, caller.exit_code
    if is_lost and outcome ~= 'revoked' and outcome ~= 'vanished' and outcome ~= 'not-started' then
        outcome, exit_code = 'lost', constants.EXIT_LOST
    end
    local made = records.of(holder, outcome, exit_code, caller.duration)
    if not caller.is_extra then
        history.add(made)
    end
    if request.output then
        history.keep_output(made, request.output)
    end
    tombstones.add(caller.id, outcome == 'not-started' and tombstones.NEVER_STARTED or
                       is_lost and tombstones.LOST or tombstones.RELEASED)
end

return function()
    state.require_master()
    if not tombstones.find(caller.id) then
        local own, is_lost = find_own()
        local holder = records.entry_of_caller()
        holder.started = own and own.started or holder.started
        free(holder, own, caller.outcome)
        record(holder, is_lost)
        state.set('known', '1')
        if not caller.shared then
            topology.note_ended_below(caller.fence)
        end
    end
    reply.is_deserted = request.watches_replicas and require('server').is_deserted()
    if caller.wants_memento then
        require('mementos').offer()
    end
    return tombstones.find(caller.id) == tombstones.LOST and verdict.NO or verdict.YES
end
