-- Ends a run, and puts it on record. Says no if the lock was no longer the caller's.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local history = require 'history'
local holders = require 'holders'
local key = require 'key'
local leases = require 'leases'
local records = require 'records'
local request = require 'request'
local sequences = require 'sequences'
local state = require 'state'
local ticks = require 'ticks'
local tombstones = require 'tombstones'
local topology = require 'topology'
local verdict = require 'verdict'

local TICK_STATUS = {vanished = 'open', lost = 'open', failed = 'failed', ['timed-out'] = 'failed'}

state.require_master()

-- An index that lacks the caller may be damaged, so all entries get a second look.
local held = holders.find(caller.id) or holders.all() and holders.find(caller.id)
local own = held or holders.find_lapsed(caller.id)
local only_state_was_lost = key.value == caller.token and not state.get('fence')

local function was_lost()
    -- A release that comes after the lease says nothing about the job, which ended within it.
    if held or only_state_was_lost or clock.now >= request.expires then
        return false
    end
    local is_vacant = not key.value or key.value == holders.marker(caller)
    return not (request.may_reassert and is_vacant) or leases.rival_fence() > caller.fence
end

local function free(holder, outcome)
    if outcome ~= 'not-started' then
        ticks.mark(holder, not (own and own.revoked) and TICK_STATUS[outcome] or 'done')
        sequences.note_start(holder)
    else
        ticks.give_back(holder)
        sequences.give_back()
        require('asks').note_unrun(true)
    end
    if own and (outcome == 'lost' or outcome == 'not-started') then
        leases.remove(own)
    elseif own then
        leases.let_go(own)
    elseif only_state_was_lost and holders.count() == 0 then
        leases.remove_foreign()
    end
end

return function()
    local mark = tombstones.find(caller.id)
    if mark then
        return mark == tombstones.LOST and verdict.NO or verdict.YES
    end
    local outcome, exit_code = caller.outcome, caller.exit_code
    local holder = records.entry_of_caller()
    holder.started = own and own.started or holder.started
    local is_lost = was_lost()
    free(holder, outcome)

    if is_lost and outcome ~= 'revoked' and outcome ~= 'vanished' and outcome ~= 'not-started' then
        outcome, exit_code = 'lost', constants.EXIT_LOST
    end
    local record = records.of(holder, outcome, exit_code, caller.duration)
    if not caller.is_extra then
        history.add(record)
    end
    if request.output then
        history.keep_output(record, request.output)
    end
    tombstones.add(caller.id, outcome == 'not-started' and tombstones.NEVER_STARTED or
                       is_lost and tombstones.LOST or tombstones.RELEASED)
    if not caller.shared then
        topology.note_ended_below(caller.fence)
    end
    return is_lost and verdict.NO or verdict.YES
end
