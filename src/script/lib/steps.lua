-- The steps of --within. A step is a lease under a hold, and the hold lives while any step's lease
-- does. The hold's entry has:
--
--   steps       the expiry of each step that has not reported its end, by its id
--   step_ttl    the longest ttl among the running steps
--   step_code   the status of the first step that failed
--   ttl         how long the hold lasts after a step
--   is_closed   --release has begun

local clock = require 'clock'
local constants = require 'constants'

local steps = {}

-- How long a closed or revoked hold outlasts its steps, for --release or --revoke to record it.
steps.CLOSING_TIME = 2000

-- Whether the hold only waits for its steps to stop.
function steps.is_ending(hold)
    return hold.is_closed or hold.revoked
end

-- The number of steps that may be running, and when the last of their leases ends.
function steps.running(hold)
    local count, last = 0, 0
    for _, expires in pairs(hold.steps or {}) do
        if expires > clock.now then
            count, last = count + 1, math.max(last, expires)
        end
    end
    return count, last
end

function steps.are_running(hold)
    return steps.running(hold) > 0
end

-- The status of the first step that failed or was stopped, or that never reported back; or nil.
function steps.failure(hold)
    return hold.step_code or next(hold.steps or {}) and constants.EXIT_LOST or nil
end

-- Gives one copy of a holder the facts in another that never change back.
function steps.adopt_endings(holder, other)
    holder.revoked = holder.revoked or other.revoked
    holder.is_closed = holder.is_closed or other.is_closed
    holder.step_code = holder.step_code or other.step_code
end

return steps
