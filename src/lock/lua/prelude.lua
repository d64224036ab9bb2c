-- The start of every script: the request, the server, the lock's key and its state.
-- A script is this file, the parts that script.c names, and one operation. Requests and replies
-- are lists of alternating names and values. Times are the server's, in milliseconds.

local request = {}
for i = 1, #ARGV, 2 do
    request[ARGV[i]] = ARGV[i + 1]
end

local time = redis.call('TIME')
local now_us = time[1] * 1000000 + time[2]
local now = math.floor(now_us / 1000)
-- The largest round number that cjson does not round.
local FOREVER = 9e13

-- tostring() would round a fence.
local function digits(number)
    return string.format('%.0f', number)
end

local function reply(fields)
    local list = {}
    for name, value in pairs(fields) do
        if value then
            list[#list + 1] = name
            list[#list + 1] = value
        end
    end
    return list
end

-- One field of INFO, or nil where that is denied.
local info
local function server_info(field)
    info = info or redis.pcall('INFO', 'server')
    return type(info) == 'string' and info:match('\n' .. field .. ':(%w+)') or nil
end

-- The same for two URLs of one server. Without INFO, the first URL through which we came must do.
local function server_identity(holder)
    return request.via and (server_info('run_id') or holder and holder.via)
end

-- The plain key, which application code may share with us.
local lock = {key = KEYS[1], SLOTS = 'redlock-run:slots'}
lock.value = redis.pcall('GET', lock.key)
if type(lock.value) == 'table' then
    -- Any other error is to end the script, so it is provoked again.
    local is_other_type = lock.value.err:find('WRONGTYPE')
    lock.value = is_other_type and '(not a string)' or redis.call('GET', lock.key)
end

-- The hash that holds everything else.
local state = {key = KEYS[2], LAYOUT = '1'}

function state.get(field)
    return redis.call('HGET', state.key, field)
end

function state.load(field)
    local json = state.get(field)
    return json and cjson.decode(json)
end

if (state.get('layout') or state.LAYOUT) ~= state.LAYOUT then
    return redis.error_reply('LAYOUT this lock was stored by a newer redlock-run; upgrade this one')
end
