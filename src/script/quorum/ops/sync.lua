-- Repair: gives this server's summary, or merges those of all servers.

local caller = require 'caller'
local clock = require 'clock'
local reply = require 'reply'
local request = require 'request'
local state = require 'state'
local trust = require 'trust'
local verdict = require 'verdict'

-- Older summaries could bring back a hold that has expired since.
local MAX_AGE = 5000

return function()
    state.require_master()
    -- Release 1.1.0 left no mark of using a server alone. But its runs there left none of the marks
    -- that a quorum's runs, or those of later releases, do.
    if state.get('runs') and state.get('slots') and
        not (state.get('known') or state.get('sure') or state.get('over')) then
        state.set('alone', clock.now)
    end
    if state.number('alone') > state.number('any-alone') then
        state.set('any-alone', state.number('alone'))
    end
    local epoch = not trust.is_sure() and trust.epoch()
    if not request.summaries then
        reply.summary = cjson.encode(require('summary').make(caller.tick_field, request.is_whole))
        reply.epoch, reply.now = epoch, clock.now
    elseif math.abs(clock.now - request.read_at) <= MAX_AGE and
        require('merge').apply(cjson.decode(request.summaries), epoch == request.epoch) then
        trust.mark_sure()
        -- The other servers have seen grants of which this one knew nothing for sure.
        require('youth').observe(state.get('fence') and true)
    end
    state.is_provisional = not state.get('fence') and not state.get('pause')
    return verdict.YES
end
