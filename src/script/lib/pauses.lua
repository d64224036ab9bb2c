-- The latest pause. It stays on record after its end, since the ticks that were due in it are no
-- trouble, and since a server of a quorum may have missed the --resume.

local caller = require 'caller'
local clock = require 'clock'
local state = require 'state'

local pauses = {}

function pauses.latest()
    return state.get('pause')
end

function pauses.current()
    local latest = pauses.latest()
    return latest and latest.ends > clock.now and latest
end

-- The pause that keeps the caller from starting, or nil.
function pauses.for_caller()
    return not caller.urgent and pauses.current()
end

function pauses.version()
    return tonumber((pauses.latest() or {}).version or 0)
end

function pauses.save(latest)
    state.set('pause', latest)
end

-- As a holder that may have run out already.
function pauses.describe(latest)
    return {host = latest.host, user = latest.user, pid = latest.pid, note = latest.note,
            started = latest.started, duration = math.min(latest.ends, clock.now) - latest.started,
            expires_in = clock.time_left(latest.ends)}
end

return pauses
