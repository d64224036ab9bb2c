-- The latest pause. It stays on record after its end, since the ticks that were due in it are no
-- trouble, and since a server of a quorum may have missed the --resume. For the same ticks' sake it
-- lists some `earlier` pauses, oldest first.

local caller = require 'caller'
local clock = require 'clock'
local state = require 'state'

local pauses = {}

local MOST_EARLIER = 16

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

local function with_earlier(pause, latest)
    pause.resumed, pause.earlier = latest.resumed, latest.earlier
    if latest.ends > clock.now then
        pause.started = math.min(pause.started, latest.started)
    elseif latest.ends > latest.started then
        pause.earlier = pause.earlier or {}
        table.insert(pause.earlier, {started = latest.started, ends = latest.ends})
        if #pause.earlier > MOST_EARLIER then
            table.remove(pause.earlier, 1)
        end
    end
    return pause
end

-- Begins `pause`, unless one stands that ends later.
function pauses.begin(pause, version)
    local latest = pauses.latest()
    pause = latest and (latest.ends > pause.ends and latest or with_earlier(pause, latest)) or pause
    pause.version = clock.digits(version)
    state.set('pause', pause)
end

function pauses.finish(version)
    local latest = pauses.latest() or {started = clock.now, ends = clock.now}
    latest.ends, latest.is_news = math.min(latest.ends, clock.now), nil
    latest.version, latest.resumed = clock.digits(version), clock.digits(version)
    state.set('pause', latest)
end

-- Takes over the pause of a pattern, at the lock's first use, unless the lock has been resumed
-- since. `copy` is as ops/patterns.lua gave it.
function pauses.inherit(copy)
    local pause = require('pause_forms').from_copy(cjson.decode(copy))
    local latest = pauses.latest() or {ends = 0}
    if tonumber(pause.version) > tonumber(latest.resumed or 0) and pause.ends > latest.ends then
        -- Nobody has been told that this lock is paused, so its first skipped tick is not silent.
        pause.is_news, pause.glob = true, nil
        pauses.begin(pause, math.max(pause.version, pauses.version() + 1))
    end
end

function pauses.describe(pause)
    return require('pause_forms').describe(pause)
end

return pauses
