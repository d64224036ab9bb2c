-- Keeps callers from piling up. A crontab line may fire every minute while its tick is running or
-- waiting, but each host needs only one call to stay for that tick.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local state = require 'state'

local calls = {}

local LEAST_GAP = 20000

local field = ('call:%s:%s'):format(caller.tick_field, caller.host or '')

-- Calls that are only moments apart are no series, even if a new minute has begun between them.
local function is_earlier(call)
    return call and call.called_at and call.expires > clock.now and
               call.called_at < caller.called_at - math.max(caller.called_at % 60000, LEAST_GAP)
end

-- Whether the caller is to stay, as a standby or for --after. `winner` holds the tick, if any does.
function calls.stay(winner)
    if is_earlier(state.peek(field)) or
        winner and winner.host == caller.host and is_earlier(winner) then
        return false
    elseif not state.text(field) then
        state.sweep('call-cursor', 'call:*', 'expires')
    end
    state.set(field, {called_at = caller.called_at, expires = clock.now + constants.PLACE_LIFE})
    return true
end

-- For a caller that stays no longer.
function calls.leave()
    if (state.peek(field) or {}).called_at == caller.called_at then
        state.set(field, nil)
    end
end

return calls
