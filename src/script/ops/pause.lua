-- --pause and --resume. An errand: it first finds a version above that of any earlier change.

local caller = require 'caller'
local clock = require 'clock'
local pauses = require 'pauses'
local queue = require 'queue'
local reply = require 'reply'
local request = require 'request'
local state = require 'state'
local topology = require 'topology'
local verdict = require 'verdict'

local function begin(current)
    return {host = caller.host, user = caller.user, pid = caller.pid, note = caller.note,
            started = current and current.started or clock.now,
            ends = math.min(clock.now + request.pause_for, clock.FOREVER)}
end

local function finish()
    local latest = pauses.latest() or {started = clock.now, ends = clock.now}
    latest.ends = math.min(latest.ends, clock.now)
    queue.wake_head()
    return latest
end

return function()
    state.require_master()
    if not caller.version then
        reply.version = math.max(clock.now_us, pauses.version() + 1)
        return topology.may_vote() and verdict.YES or verdict.UNSURE
    elseif caller.version > pauses.version() then
        local latest = request.pause_for and begin(pauses.current()) or finish()
        latest.version = clock.digits(caller.version)
        pauses.save(latest)
    end
    return verdict.YES
end
