-- --forget. An errand: it first finds a version above that of any earlier one.

local caller = require 'caller'
local clock = require 'clock'
local endings = require 'endings'
local forgetting = require 'forgetting'
local key = require 'key'
local reply = require 'reply'
local state = require 'state'
local verdict = require 'verdict'

local is_ours = state.is_readable(state.require_hash) and not state.is_from_newer_release()

local function forget()
    local settled = 0
    if is_ours then
        state.is_readable(function()
            settled = endings.settled()
        end)
    else
        state.destroy()
    end
    forgetting.apply(caller.version)
    endings.settle(settled)
end

return function()
    local last = is_ours and forgetting.version() or 0
    if caller.version and caller.version <= last then
        return verdict.YES
    elseif key.value then
        return verdict.BUSY
    elseif caller.version then
        forget()
    end
    reply.version = math.max(clock.now_us, last + 1)
    return verdict.YES
end
