-- Random commands of every kind that the store has, for compare.c. It is called twice, with a pause
-- in which the short-lived key expires.

local state = tonumber(ARGV[1])

local function pick(list)
    state = state * 16807 % 2147483647
    return list[state % #list + 1]
end

local function member()
    return pick({'a', 'b', 'tick:1', 'tick:2', ''})
end

local function value()
    return pick({'text', '', '7', 12, -3, 0.1, 1800000000123456, '1800000000123456'})
end

local function score()
    return pick({'1', '2', '-5', '1800000000123456'})
end

local function life()
    return pick({'3600000', 7200000, '90000000000000', 0, '-1'})
end

local function scan(key)
    local cursor, fields = 0, {}
    repeat
        local reply = redis.pcall('HSCAN', key, cursor, 'MATCH', 'tick:*')
        if reply.err then
            return reply
        end
        cursor = reply[1]
        for i = 1, #reply[2], 2 do
            fields[#fields + 1] = reply[2][i] .. '=' .. reply[2][i + 1]
        end
    until cursor == '0'
    table.sort(fields)
    return fields
end

-- The real server's clock runs on, so lives are compared in hours.
local function hours_left(key)
    local left = redis.call('PTTL', key)
    return left < 0 and left or math.ceil(left / 3600000 - 0.5)
end

local function command(name, ...)
    local arguments = {...}
    return function(key)
        local words = {}
        for i, argument in ipairs(arguments) do
            words[i] = type(argument) == 'function' and argument() or argument
        end
        return {name, redis.pcall(name, key, unpack(words))}
    end
end

local actions = {
    command('GET'), command('SET', value, 'NX', 'PX', life), command('DEL'), hours_left,
    command('PEXPIRE', life), command('PERSIST'), command('HGET', member),
    command('HMGET', member, member), command('HSET', member, value), command('HDEL', member),
    command('HINCRBY', 'runs', 1), scan, command('RPUSH', value), command('LPOP'),
    command('ZADD', score, member), command('ZREM', member), command('ZSCORE', member),
    command('ZRANK', member), command('ZRANGE', 0, 0), command('ZRANGEBYSCORE', '-inf', score),
    command('ZCOUNT', score, '+inf'), command('STRLEN'), command('GETRANGE', 0, 2),
    command('SET', value, 'PX', life), command('HSET', member, value, member, value),
    command('HDEL', member, member), command('ZRANGE', 1, 2), command('ZRANGE', 0, -1),
}

local replies = {redis.call('GET', 'brief'), redis.call('PTTL', 'brief')}
redis.call('SET', 'brief', 'x', 'NX', 'PX', 20)
for _ = 1, 5000 do
    replies[#replies + 1] = pick(actions)(KEYS[1] .. pick({1, 2, 3}))
end

local info, time = redis.call('INFO', 'server'), redis.call('TIME')
return {
    replies, #info:match('\nrun_id:(%w+)'), type(info:match('\nuptime_in_seconds:%d+\r')),
    #time[1], type(time[2]), redis.sha1hex('text'), true, 2.9, -2.9, {1, false, 3, nil, 5},
    cjson.encode({1800000000123456, 9e13, 0.1, 'a/"\1\255', true}), cjson.encode({}),
    cjson.decode('{"n":1800000000123456}').n, cjson.decode('["\\u0001\255"]'),
}
