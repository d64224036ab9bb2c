-- release.lua for the plainest case, at a third of the cost: one server, a success, and the lock
-- still ours. In any other it changes nothing, and the client asks release.lua.

local layout, holder, runs, ticks_until, gone = unpack(redis.call('HMGET', KEYS[2],
    'layout', 'holder:1', 'runs', 'ticks-until', graveyard))
holder = layout == LAYOUT and holder and cjson.decode(holder)
if not holder or holder.run ~= request.run or redis.pcall('GET', KEYS[1]) ~= request.token then
    return {'verdict', 'detour'}
end

redis.call('DEL', KEYS[1])
redis.call('HDEL', KEYS[2], 'holder:1')
line.wake_head()

local record = cjson.encode({
    kind = holder.kind, host = holder.host, pid = holder.pid, user = holder.user,
    program = holder.program, fence = holder.fence, attempt = holder.attempt, slot = holder.slot,
    started = holder.started, waited = holder.waited, outcome = request.outcome,
    exit_code = request.exit_code, duration = request.duration,
})
runs = (runs or 0) + 1
redis.call('HSET', KEYS[2], 'runs', digits(runs), 'run:' .. runs % HISTORY_LENGTH, record,
           'success', record, graveyard, with_tombstone(gone, '+'))
redis.call('PEXPIRE', KEYS[2], digits(math.max(IDLE_LIFE, (ticks_until or 0) - now)))
return {'verdict', 'yes'}
