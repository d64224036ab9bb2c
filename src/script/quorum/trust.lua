-- Whether this server of a quorum can vouch for the lock's state. One that has restarted or lost
-- the state may have forgotten something, and is unsure until a client has repaired it.

local caller = require 'caller'
local clock = require 'clock'
local server = require 'server'
local state = require 'state'

local trust = {}

-- Without INFO a restart cannot be seen, but a loss of the state still can.
local function lifetime()
    return server.run_id() or '?'
end

function trust.is_sure()
    if caller.is_scratch then
        return true
    end
    local mark = state.peek('sure')
    return mark == lifetime() or (mark and (mark == '?' or lifetime() == '?'))
end

-- Names this spell of being unsure. A repair counts only for the spell in which it began, because
-- what it has read from the other servers may be older than a later loss.
function trust.epoch()
    local epoch = state.get('unsure')
    if not epoch or epoch:sub(1, #lifetime()) ~= lifetime() then
        epoch = lifetime() .. clock.digits(clock.now_us)
        state.set('unsure', epoch)
    end
    return epoch
end

function trust.mark_sure()
    state.set('sure', lifetime())
    state.set('unsure', nil)
end

return trust
