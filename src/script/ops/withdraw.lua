-- Takes back the claim, the tick and the place in the queue of a run that never began.

local asks = require 'asks'
local caller = require 'caller'
local holders = require 'holders'
local leases = require 'leases'
local queue = require 'queue'
local records = require 'records'
local request = require 'request'
local sequences = require 'sequences'
local state = require 'state'
local ticks = require 'ticks'
local tombstones = require 'tombstones'
local verdict = require 'verdict'
local waiters = require 'waiters'

return function()
    state.require_master()
    if tombstones.find(caller.id) then
        return verdict.YES
    end
    local own = holders.find(caller.id) or holders.find_lapsed(caller.id)
    -- A repair may have brought the tick here without its holder.
    if request.is_final or (own and own.seq <= caller.seq) then
        if own then
            leases.remove(own)
        end
        ticks.give_back(records.entry_of_caller(), request.is_final)
        sequences.give_back()
    end
    if request.wake_key then
        queue.remove(request.wake_key)
        if holders.count() < caller.limit or (holders.first() or {}).shared then
            queue.wake_head()
        end
    end
    if request.is_final then
        waiters.leave()
        if request.gives_up_tick then
            asks.note_unrun(true)
        end
        tombstones.add(caller.id, tombstones.NEVER_STARTED)
    end
    return verdict.YES
end
