-- What nodes have asked for, as far as --health needs to know: when the next run is due, and
-- whether a tick has been asked for in vain.

local caller = require 'caller'
local clock = require 'clock'
local state = require 'state'

local asks = {}

function asks.note_schedule(expression, zone, next_due)
    -- A node that still waits for an earlier tick must not make a later one look unasked.
    local stored = state.peek('schedule') or {}
    if stored.expression == expression and stored.zone == zone then
        next_due = math.max(next_due, tonumber(stored.next_due) or 0)
    end
    state.set('schedule',
               {expression = expression, zone = zone, next_due = next_due, at = clock.now})
end

-- For a caller whose tick cannot start now. The wait counts from the first such call since a grant.
function asks.note_unrun(has_given_up)
    if not caller.tick then
        return
    end
    local unrun, fence = state.get('unrun'), state.text('fence') or nil
    if not unrun or unrun.fence ~= fence then
        unrun = {fence = fence, since = clock.now}
    end
    unrun.tick, unrun.given_up_at = caller.tick, has_given_up and clock.now or unrun.given_up_at
    state.set('unrun', unrun)
end

return asks
