-- What this server says of itself. All is nil where INFO is denied.

local caller = require 'caller'
local clock = require 'clock'

local server = {}

local SLOWEST_START = 3600000

local sections = {}

-- Where scripts may not call INFO, the caller has asked outside.
local function section_text(section)
    if not sections[section] then
        local text = caller.server_info or redis.pcall('INFO', section)
        sections[section] = type(text) == 'string' and text or ''
    end
    return sections[section]
end

local function info(section, name)
    local text = section_text(section)
    local _, colon = text:find('\n' .. name .. ':', 1, true)
    return colon and text:match('^%-?%w+', colon + 1)
end

-- This changes with each restart.
function server.run_id()
    return info('server', 'run_id')
end

-- Whether INFO is refused here, and the caller has yet to try it outside the script.
function server.needs_facts()
    return not caller.has_server_facts and not server.run_id()
end

-- A number that changes with each restart and each promotion: whenever data may have been lost.
function server.identity()
    local run_id = server.run_id()
    local life = run_id and run_id .. (info('replication', 'master_replid2') or '')
    -- cjson stores 11 hex digits exactly.
    return life and tonumber(redis.sha1hex(life):sub(1, 11), 16) + 1
end

function server.is_shard()
    return info('server', 'redis_mode') == 'cluster' or info('server', 'server_mode') == 'cluster'
end

function server.was_promoted()
    return (info('replication', 'master_replid2') or ''):find('[^0]') ~= nil
end

-- A time by which the process had started; nil if it does not tell, or its clock was set back.
function server.started_by()
    local uptime = tonumber(info('server', 'uptime_in_seconds') or '') or -1
    -- The uptime is a difference of whole seconds, and so up to a second too high.
    return uptime >= 0 and clock.now - clock.now % 1000 - (uptime - 1) * 1000 or nil
end

local function has_loaded_nothing()
    return info('persistence', 'rdb_last_load_keys_loaded') == '0' and
               (info('persistence', 'rdb_last_load_keys_expired') or '0') == '0' and
               info('persistence', 'aof_enabled') == '0'
end

-- A time by which the server was serving as a master, if its uptime tells. The uptime includes the
-- time that it spent as a replica, loading data, or waiting for its cluster.
function server.serving_since()
    local started = not server.was_promoted() and server.started_by()
    if started and not server.is_shard() and has_loaded_nothing() then
        return started
    end
    return started and clock.now - started > 2 * SLOWEST_START and started + SLOWEST_START or nil
end

-- Whether it has had replicas, and none keeps up. One of them may be the master by now.
function server.is_deserted()
    return info('replication', 'repl_backlog_active') == '1' and
               not section_text('replication'):find('state=online[^\r]*lag=[01]%f[%D]')
end

return server
