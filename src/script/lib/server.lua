-- What this server says of itself.

local caller = require 'caller'

local server = {}

local info, run_id

local function info_field(name)
    info = info or redis.pcall('INFO', 'server')
    local _, colon = (type(info) == 'string' and info or ''):find('\n' .. name .. ':', 1, true)
    return colon and info:match('^%-?%w+', colon + 1)
end

-- Whether INFO is refused here, and the caller has yet to try it outside the script.
function server.needs_facts()
    return not caller.has_server_facts and not info_field('run_id')
end

-- This changes with each restart. It is nil where INFO is denied, and so is the uptime.
function server.run_id()
    run_id = run_id or info_field('run_id') or caller.server_id
    return run_id
end

-- In seconds. It is negative if the clock has been set back to before the start.
function server.uptime()
    return tonumber(info_field('uptime_in_seconds') or caller.server_uptime_s or '')
end

return server
