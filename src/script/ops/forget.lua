-- --forget. An errand: it first finds a version above every fence, and every earlier --forget.

local caller = require 'caller'
local clock = require 'clock'
local forgetting = require 'forgetting'
local holders = require 'holders'
local key = require 'key'
local reply = require 'reply'
local state = require 'state'
local verdict = require 'verdict'

local function is_stranded()
    local found
    state.is_readable(function()
        found = holders.first_stranded()
    end)
    return found
end

return function()
    local last = state.peek('forgotten') or 0
    if caller.version and caller.version <= last then
        return verdict.YES
    elseif key.value or is_stranded() then
        return verdict.BUSY
    elseif caller.version then
        state.make_hash()
        forgetting.apply(caller.version)
    end
    reply.version = math.max(clock.now_us, last + 1, (state.peek('fence') or 0) + 1)
    return verdict.YES
end
