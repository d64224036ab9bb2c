-- Changing the key and the state.

function lock.expire_at(expires)
    if expires >= FOREVER then
        redis.call('PERSIST', lock.key)
    else
        redis.call('PEXPIRE', lock.key, digits(expires - now))
    end
end

function lock.delete()
    redis.call('DEL', lock.key)
    lock.value = false
end

function state.set(field, value)
    if state.known[field] ~= value then
        redis.call('HSET', state.key, field, value)
        state.known[field] = value
    end
end

function state.save(field, object)
    state.set(field, cjson.encode(object))
end

function state.delete(field)
    redis.call('HDEL', state.key, field)
    state.known[field] = false
end

-- A replica answers a script that never reaches a write, and its answer may be stale. This write
-- changes nothing, and once it is made, a server that is out of memory accepts the others.
function state.require_master()
    state.delete('')
end

-- Ends a script that wrote. The state lasts 90 idle days, or as long as a tick or a lease needs it.
function state.keep()
    state.set('layout', LAYOUT)
    local left = lock.value and redis.call('PTTL', lock.key) or 0
    if request.scratch then
        redis.call('PEXPIRE', state.key, left)
    elseif left == -1 and #holders.survey() > 0 then
        redis.call('PERSIST', state.key)
    else
        local for_ticks = (state.get('ticks-until') or 0) - now
        redis.call('PEXPIRE', state.key, digits(math.max(IDLE_LIFE, for_ticks, left)))
    end
end

function state.tombstone()
    local gone = state.get(graveyard) or ''
    local _, last = gone:find(request.run, 1, true)
    return last and gone:sub(last + 1, last + 1)
end

function state.bury(mark)
    state.set(graveyard, with_tombstone(state.get(graveyard), mark))
end

function state.add_to_history(record)
    local json = cjson.encode(record)
    state.set('run:' .. redis.call('HINCRBY', state.key, 'runs', 1) % HISTORY_LENGTH, json)
    if record.outcome == 'succeeded' then
        state.set('success', json)
    end
end

-- A tick's status is running, done, open (a standby may run it again) or skipped.
local function mark_tick(holder, status, after)
    local tick = holder.tick_field and (state.load(holder.tick_field) or {attempt = 0})
    if tick and tick.attempt <= holder.attempt then
        tick.run, tick.attempt, tick.status, tick.after = holder.run, holder.attempt, status, after
        tick.forget = now + holder.tick_memory
        state.save(holder.tick_field, tick)
        if tick.forget > tonumber(state.get('ticks-until') or 0) then
            state.set('ticks-until', digits(tick.forget))
        end
        if tick.bell and status ~= 'running' then
            ring(tick.bell)
        end
    end
end

function holders.from_request(slot)
    local started = now - (request.age or 0)
    return {
        run = request.run, seq = tonumber(request.seq), digest = redis.sha1hex(request.token),
        limit = tonumber(request.limit), slot = slot, kind = request.kind, via = request.via,
        host = request.host, pid = request.pid, user = request.user, program = request.program,
        tick = request.tick, tick_field = request.tick_field, tick_memory = request.tick_memory,
        fence = request.fence, attempt = tonumber(request.attempt), waited = request.waited,
        started = started, kept_until = started + request.min_hold,
    }
end

function holders.save(holder)
    state.save('holder:' .. holder.slot, holder)
end

-- Clears a lapsed or superseded holder away.
function holders.retire(holder)
    state.delete('holder:' .. holder.slot)
    local record = holder.run ~= request.run and holders.vanished(holder)
    if record then
        state.add_to_history(record)
        local tick = holder.tick_field and state.load(holder.tick_field)
        if tick and tick.run == holder.run and tick.status == 'running' then
            mark_tick(holder, holder.revoked and 'done' or 'open', holder.expires)
        end
    end
end
