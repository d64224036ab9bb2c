-- --pause and --resume. An errand: it first finds a version above that of any earlier change.

local caller = require 'caller'
local clock = require 'clock'
local pause_forms = require 'pause_forms'
local pauses = require 'pauses'
local queue = require 'queue'
local reply = require 'reply'
local request = require 'request'
local state = require 'state'
local topology = require 'topology'
local verdict = require 'verdict'

return function()
    state.require_master()
    if not caller.version then
        reply.version = math.max(clock.now_us, pauses.version() + 1)
        return topology.may_vote() and verdict.YES or verdict.UNSURE
    elseif caller.version > pauses.version() and request.pause_for then
        -- This server may have missed an earlier pause that lasts longer.
        local own_left = (pauses.current() or {ends = 0}).ends - clock.now
        local has_missed = request.earlier_left > own_left + 1000 and own_left < clock.FOREVER / 2
        local length = math.max(request.pause_for, has_missed and request.earlier_left or 0)
        pauses.begin(pause_forms.new(length), caller.version)
    elseif caller.version > pauses.version() then
        pauses.finish(caller.version)
        queue.wake_head()
    end
    return verdict.YES
end
