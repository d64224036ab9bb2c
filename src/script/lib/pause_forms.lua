-- The forms of a pause, be it of a lock or of a pattern.

local caller = require 'caller'
local clock = require 'clock'

local pause_forms = {}

-- The caller's pause, from now on.
function pause_forms.new(length)
    return {host = caller.host, user = caller.user, pid = caller.pid, note = caller.note,
            started = clock.now, ends = math.min(clock.now + length, clock.FOREVER)}
end

-- A copy travels between servers, so its times count from now.
function pause_forms.to_copy(pause)
    pause.started = pause.started - clock.now
    pause.ends = pause.ends < clock.FOREVER and pause.ends - clock.now or clock.FOREVER
    return pause
end

function pause_forms.from_copy(copy)
    copy.started = copy.started + clock.now
    copy.ends = math.min(copy.ends + clock.now, clock.FOREVER)
    return copy
end

-- As a holder that may have run out already.
function pause_forms.describe(pause)
    return {host = pause.host, user = pause.user, pid = pause.pid, note = pause.note,
            started = pause.started, duration = math.min(pause.ends, clock.now) - pause.started,
            expires_in = clock.time_left(pause.ends)}
end

return pause_forms
