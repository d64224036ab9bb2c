-- The steps of --within. A step is a lease under a hold, and the hold lives while any step's lease
-- does. The hold's entry has `steps`, the expiry of each by its id.

local clock = require 'clock'
local constants = require 'constants'

local steps = {}

-- How long a hold that --release has closed outlasts its steps, for that release to end it.
steps.CLOSING_TIME = 2000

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

return steps
