-- acquire.lua for the plainest case, at a third of the cost: one server, a vacant lock, nobody
-- ahead, nothing to tidy up. In any other it changes nothing, and the client asks acquire.lua.

local layout, slots, previous, fence, ticks_until, gone = unpack(redis.call('HMGET', KEYS[2],
    'layout', 'slots', 'holder:1', 'fence', 'ticks-until', graveyard))
local head = request.bell and redis.call('ZRANGE', request.order, 0, 0)[1]

local function is_too_young()
    local info = request.min_uptime and redis.pcall('INFO', 'server')
    local uptime = type(info) == 'string' and info:match('\nuptime_in_seconds:(%d+)')
    return uptime and request.min_uptime - uptime > 0
end

if (layout or LAYOUT) ~= LAYOUT or (slots or '1') ~= '1' or previous or
    (gone or ''):find(request.run, 1, true) or redis.call('PTTL', KEYS[1]) ~= -2 or
    (head and head ~= request.bell) or is_too_young() then
    return {'verdict', 'detour'}
end

fence = digits(math.max((fence or 0) + 1, now_us))
local holder = {
    run = request.run, seq = tonumber(request.seq), digest = redis.sha1hex(request.token),
    limit = 1, slot = 1, kind = request.kind, host = request.host, pid = request.pid,
    user = request.user, program = request.program, fence = fence, attempt = 1,
    waited = request.waited, started = now, kept_until = now, renewed = now,
    expires = now + request.ttl,
}
redis.call('HSET', KEYS[2], 'layout', LAYOUT, 'slots', '1', 'fence', fence, 'fence:1', fence,
           'holder:1', cjson.encode(holder))
redis.call('PEXPIRE', KEYS[2], digits(math.max(IDLE_LIFE, (ticks_until or 0) - now, request.ttl)))
redis.call('SET', KEYS[1], request.token, 'NX', 'PX', request.ttl)
if head then
    redis.call('ZREM', request.order, head)
    redis.call('ZREM', request.alive, head)
end
return {'verdict', 'yes', 'fence', fence, 'expires', holder.expires}
