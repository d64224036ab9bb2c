-- As much of Redis as the script needs. store.c calls the functions that this file returns, and
-- simulator.bats compares them with a real server. A key is {type, value, expires}.

local sha1hex = ...

-- Each collection marks all of the scripts' code again, so they should be rare.
collectgarbage('setpause', 300)
collectgarbage('setstepmul', 400)

local servers, scripts, digests = {}, {}, {}
-- Of the server that is being called.
local server, keys, now_us, now

local WRONG_TYPE = {err = 'WRONGTYPE Operation against a key holding the wrong kind of value'}
local OK = {ok = 'OK'}
local SCAN_PAGE = 10

local function find(name, kind)
    local key = keys[name]
    if key and key.expires and key.expires < now then
        keys[name] = nil
        return nil
    elseif key and kind and key.type ~= kind then
        error(WRONG_TYPE)
    end
    return key
end

local function find_or_add(name, kind)
    local key = find(name, kind) or {type = kind, value = {}, order = {}, size = 0}
    keys[name] = key
    return key
end

local NOTHING = {}

local function members(name, kind)
    local key = find(name, kind)
    return key and key.value or NOTHING
end

local function text(value)
    return type(value) == 'number' and string.format(value % 1 == 0 and '%d' or '%.17g', value) or
               value
end

local function integer(value)
    return tonumber(text(value):match('^%-?%d+$')) or
               error({err = 'ERR value is not an integer or out of range'})
end

-- A removed member stays as `false`, so that `order` can serve as a cursor. Returns 1 if it is new.
local function put(key, member, value)
    local old = key.value[member]
    if old == nil then
        key.order[#key.order + 1] = member
    end
    key.value[member] = value
    key.size = key.size + (old and 0 or 1)
    return old and 0 or 1
end

local function remove(name, kind, member)
    local key = find(name, kind)
    if not key or not key.value[member] then
        return 0
    end
    key.value[member], key.size = false, key.size - 1
    keys[name] = key.size > 0 and key or nil
    return 1
end

local function ranked(name, least, most)
    local scores, list = members(name, 'zset'), {}
    least, most = tonumber(least or '-inf'), tonumber(most or '+inf')
    for member, score in pairs(scores) do
        if score and score >= least and score <= most then
            list[#list + 1] = member
        end
    end
    table.sort(list, function(a, b)
        return scores[a] < scores[b] or (scores[a] == scores[b] and a < b)
    end)
    return list
end

local commands = {}

function commands.TIME()
    return {text(math.floor(now_us / 1e6)), text(now_us % 1e6)}
end

-- A server has no replica, and saves only snapshots.
function commands.INFO(section)
    if section == 'replication' then
        return ('# Replication\r\nrole:master\r\nconnected_slaves:0\r\nmaster_replid2:%s\r\n' ..
                'repl_backlog_active:0\r\n'):format(('0'):rep(40))
    elseif section == 'persistence' then
        return ('# Persistence\r\nrdb_last_load_keys_loaded:%d\r\naof_enabled:0\r\n'):format(
                   server.keys_loaded)
    end
    assert(section == 'server', 'the store lacks this section of INFO')
    return ('# Server\r\nrun_id:%s\r\nuptime_in_seconds:%d\r\n'):format(
               server.run_id, math.floor(now_us / 1e6) - server.started)
end

function commands.GET(name)
    local key = find(name, 'string')
    return key and key.value or false
end

function commands.STRLEN(name)
    return #(commands.GET(name) or '')
end

function commands.GETRANGE(name, first, last)
    assert(first >= 0 and last >= 0, 'the store counts only from the start of a string')
    return (commands.GET(name) or ''):sub(first + 1, last + 1)
end

function commands.SET(name, value, ...)
    local only_if_new = ... == 'NX'
    local px, life = select(only_if_new and 2 or 1, ...)
    assert(px == 'PX', 'the store knows only SET [NX] PX')
    if integer(life) <= 0 then
        error({err = "ERR invalid expire time in 'set' command"})
    elseif only_if_new and find(name) then
        return false
    end
    keys[name] = {type = 'string', value = text(value), expires = now + life}
    return OK
end

function commands.DEL(name)
    local count = find(name) and 1 or 0
    keys[name] = nil
    return count
end

function commands.PTTL(name)
    local key = find(name)
    return not key and -2 or key.expires and key.expires - now or -1
end

function commands.PEXPIRE(name, life)
    local key = find(name)
    if integer(life) <= 0 then
        keys[name] = nil
    elseif key then
        key.expires = now + life
    end
    return key and 1 or 0
end

function commands.PERSIST(name)
    local key = find(name)
    if not key or not key.expires then
        return 0
    end
    key.expires = nil
    return 1
end

function commands.HGET(name, field)
    return members(name, 'hash')[field] or false
end

function commands.HMGET(name, ...)
    local hash, list = members(name, 'hash'), {...}
    for i = 1, #list do
        list[i] = hash[list[i]] or false
    end
    return list
end

function commands.HSET(name, field, value, ...)
    assert(value, 'HSET takes a string or a number')
    return put(find_or_add(name, 'hash'), field, text(value)) +
               (... and commands.HSET(name, ...) or 0)
end

function commands.HDEL(name, field, ...)
    return remove(name, 'hash', field) + (... and commands.HDEL(name, ...) or 0)
end

function commands.HINCRBY(name, field, step)
    local sum = integer(commands.HGET(name, field) or 0) + step
    commands.HSET(name, field, sum)
    return sum
end

function commands.HSCAN(name, cursor, _, pattern)
    local key, page = find(name, 'hash'), {}
    local order = key and key.order or NOTHING
    local prefix = assert(pattern:match('^([^*?[]*)%*$'), 'the store matches only prefixes')
    local last = math.min(cursor + SCAN_PAGE, #order)
    for i = cursor + 1, last do
        local field = order[i]
        if key.value[field] and field:sub(1, #prefix) == prefix then
            page[#page + 1] = field
            page[#page + 1] = key.value[field]
        end
    end
    return {last < #order and text(last) or '0', page}
end

function commands.RPUSH(name, value)
    local list = find_or_add(name, 'list').value
    list[#list + 1] = text(value)
    return #list
end

function commands.LPOP(name)
    local list = members(name, 'list')
    if #list == 1 then
        keys[name] = nil
    end
    return table.remove(list, 1) or false
end

function commands.ZADD(name, score, member)
    return put(find_or_add(name, 'zset'), member, tonumber(score))
end

function commands.ZREM(name, member)
    return remove(name, 'zset', member)
end

function commands.ZSCORE(name, member)
    return text(members(name, 'zset')[member] or false)
end

function commands.ZRANK(name, member)
    for rank, other in ipairs(ranked(name)) do
        if other == member then
            return rank - 1
        end
    end
    return false
end

function commands.ZRANGE(name, first, last, option)
    assert(first >= 0 and not option, 'the store knows only the plain ZRANGE')
    local list = ranked(name)
    return {unpack(list, first + 1, last < 0 and #list + last + 1 or math.min(last + 1, #list))}
end

commands.ZRANGEBYSCORE = ranked

function commands.ZCOUNT(name, least, most)
    return #ranked(name, least, most)
end

local redis = {}

function redis.call(command, ...)
    return (commands[command] or error('the store lacks the command ' .. command))(...)
end

-- Only Redis's own errors are caught. What the store lacks must not pass unnoticed.
function redis.pcall(...)
    local is_ok, result = pcall(redis.call, ...)
    return (is_ok or type(result) == 'table' or error(result)) and result
end

function redis.sha1hex(value)
    digests[value] = digests[value] or sha1hex(value)
    return digests[value]
end

local cjson = require 'cjson'
cjson.encode_number_precision(14)

local globals = {redis = redis, cjson = cjson}
for name in ([[assert error ipairs math next pairs pcall select string table tonumber tostring type
               unpack xpcall setmetatable getmetatable rawget rawset]]):gmatch('%a+') do
    globals[name] = _G[name]
end

local function copy(value)
    if type(value) ~= 'table' then
        return value
    end
    local result = {}
    for name, member in pairs(value) do
        result[name] = copy(member)
    end
    return result
end

-- Each of these takes the server's number and its time first.
local store = {}

function store.create(number)
    servers[number], digests = {keys = {}, snapshot = {}}, {}
end

function store.start(_, run_id)
    server.run_id, server.started = run_id, math.floor(now_us / 1e6)
    server.keys_loaded = 0
    for _ in pairs(keys) do
        server.keys_loaded = server.keys_loaded + 1
    end
end

function store.flush()
    server.keys = {}
end

function store.save()
    server.snapshot = copy(keys)
end

function store.saved_field(_, name, field)
    return server.snapshot[name] and server.snapshot[name].value[field] or false
end

function store.restore()
    server.keys = copy(server.snapshot)
end

function store.load(_, digest, source)
    scripts[digest] = setfenv(assert(loadstring(source, '=script.lua')), globals)
end

function store.execute(_, command, ...)
    if command ~= 'EVALSHA' then
        return redis.pcall(command, ...)
    end
    local digest, key_count = ...
    globals.KEYS, globals.ARGV = {unpack({...}, 3, 2 + key_count)}, {select(3 + key_count, ...)}
    local is_ok, result = pcall(scripts[digest])
    return (is_ok or type(result) == 'table') and result or {err = tostring(result)}
end

-- A line for each key and each member, but for the history, which is long and decides nothing.
function store.describe()
    local lines = {}
    for name in pairs(keys) do
        local key, title = find(name), name:gsub('.*\1(.).*', '(%1)')
        if key and key.type == 'string' then
            lines[#lines + 1] = ('%s = %s, PTTL %.0f'):format(title, key.value, commands.PTTL(name))
        end
        for member, value in pairs(key and key.type ~= 'string' and key.value or NOTHING) do
            if value and member ~= 'success' and not text(member):find('^run:') then
                lines[#lines + 1] = ('%s %s = %s'):format(title, member, text(value))
            end
        end
    end
    table.sort(lines)
    return table.concat(lines, '\n')
end

return function(action, number, time, ...)
    server, now_us, now = servers[number], time, math.floor(time / 1000)
    keys = server and server.keys
    return store[action](number, ...)
end
