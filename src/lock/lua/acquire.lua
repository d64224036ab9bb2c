-- Takes the lock, or says why not. In a quorum (`via` is set) the claim is tentative, and `hold`
-- commits it.

local MAX_SKEW = 3610000
local MAX_ATTEMPTS = 3
local PLACE_LIFE = 2800

local limit, seq = tonumber(request.limit), tonumber(request.seq)
local answer = {}

-- Makes a replica, or a server out of memory, fail before it can say "busy".
redis.call('HSET', state.key, 'layout', LAYOUT)

local live, lapsed = holders.survey()
local tick = request.tick_field and state.load(request.tick_field)

-- Older programs lock with SETNX, and store the time of expiry instead of setting one.
local function is_reclaimable()
    local stamp = request.reclaim and tonumber(lock.value:match('^%d+%.?%d*$') or 0)
    return stamp and stamp >= 1e9 and (stamp < 1e12 and stamp * 1000 or stamp) < now and
               redis.call('PTTL', lock.key) == -1
end

local vacancies = limit - #live
if #live == 0 and lock.value and not is_reclaimable() then
    vacancies = 0
end

local function next_fence()
    return digits(math.max((state.get('fence') or 0) + 1, now_us))
end

local function grant(holder)
    holder.seq = seq
    holders.extend(holder)
    answer.fence = request.via and next_fence() or holder.fence
    answer.slot, answer.attempt, answer.expires = holder.slot, holder.attempt, holder.expires
    answer.server = server_identity(holder)
    return 'yes'
end

-- A few at a time, so that no call is slow.
local function forget_old_ticks()
    local page = redis.call('HSCAN', state.key, state.get('cursor') or 0, 'MATCH', 'tick:*')
    for i = 1, #page[2], 2 do
        if cjson.decode(page[2][i + 1]).forget < now then
            state.delete(page[2][i])
        end
    end
    state.set('cursor', page[1])
end

local function take(attempt)
    for _, holder in ipairs(lapsed) do
        holders.retire(holder)
    end
    local slot = 1
    while live[slot] and live[slot].slot == slot do
        slot = slot + 1
    end
    local holder = holders.from_request(slot)
    holder.fence, holder.attempt, holder.tentative = next_fence(), attempt, true
    if #live == 0 then
        state.set('slots', request.limit)
    end
    if not request.via then
        holders.commit(holder)
        mark_tick(holder, 'running')
    end
    if request.tick_field then
        forget_old_ticks()
    end
    return grant(holder)
end

local function stand_by(retry_in)
    answer.retry_in = retry_in
    tick.bell = request.standby
    state.save(request.tick_field, tick)
    return 'standby'
end

-- The attempt that this run would be; or nil and a verdict.
local function judge_tick()
    if not tick or tick.run == request.run then
        return math.max(tick and tick.attempt or 1, 1)
    elseif tick.status == 'skipped' then
        return request.was_waiting and 1, 'skipped'
    end
    local winner = holders.find(live, 'run', tick.run) or holders.find(lapsed, 'run', tick.run)
    if not request.standby or tick.status == 'done' or tick.attempt >= MAX_ATTEMPTS or
        (winner and winner.revoked) then
        -- Each standby that leaves wakes the next.
        if request.standby and tick.bell then
            ring(tick.bell)
        end
        return nil, 'already-ran'
    end
    -- A job may outlive its deleted key, but not its lease.
    local safe_from = winner and winner.expires or tick.after or 0
    if safe_from >= now then
        return nil, stand_by(safe_from - now + 1)
    elseif vacancies == 0 and not (live[1] and live[1].tentative) then
        return nil, stand_by()
    end
    return tick.attempt + 1
end

-- Returns how many are ahead. The waiter keeps its ticket, and so its place, through a restart.
local function join_line()
    line.drop_the_dead()
    if vacancies > 0 and not line.head() then
        return 0
    end
    answer.ticket = request.ticket or digits(now_us)
    local scores = {[request.order] = answer.ticket, [request.alive] = now + PLACE_LIFE}
    for key, score in pairs(scores) do
        redis.call('ZADD', key, digits(score), request.bell)
        redis.call('PEXPIRE', key, PLACE_LIFE)
    end
    local ahead = redis.call('ZRANK', request.order, request.bell)
    answer.place = ahead + 1
    if vacancies > 0 and ahead >= vacancies then
        -- The head has not noticed yet, or it is dead.
        local head = line.head()
        answer.retry_in = (redis.call('ZSCORE', request.alive, head) or now) - now + 1
        ring(head)
    elseif vacancies == 0 and ahead == 0 then
        answer.retry_in = redis.call('PTTL', lock.key)
        for _, holder in ipairs(live) do
            answer.retry_in = math.min(answer.retry_in, holder.expires - now)
        end
    end
    return ahead
end

local function refuse()
    if live[1] and live[1].tentative then
        return 'contended'
    end
    answer.holders = #live
    answer.holder = live[1] and holders.describe(live[1]) or
                        lock.value and holders.describe_foreign()
    if request.tick_field and request.last then
        if tick and tick.run ~= request.run then
            return 'skipped'
        end
        mark_tick({tick_field = request.tick_field, tick_memory = request.tick_memory,
                   run = request.run, attempt = 0}, 'skipped')
        forget_old_ticks()
    end
    return 'busy'
end

local function is_too_young()
    local uptime = request.min_uptime and server_info('uptime_in_seconds')
    if uptime and request.min_uptime - uptime > 0 then
        answer.retry_in = (request.min_uptime - uptime) * 1000 - now % 1000
        return true
    end
end

local function is_nested()
    for _, holder in ipairs(live) do
        if holder.kind == 'run' and (request.enclosing or ''):find(holder.run, 1, true) then
            return true
        end
    end
end

local function decide()
    local own = holders.find(live, 'run', request.run)
    if state.tombstone() or (own and own.seq > seq) then
        return 'no'
    elseif own then
        return grant(own)
    elseif request.clock and math.abs(request.clock - now) > MAX_SKEW then
        answer.now = now
        return 'skewed'
    elseif live[1] and live[1].limit ~= limit then
        answer.limit = live[1].limit
        return 'other-limit'
    elseif vacancies == 0 and is_nested() then
        return 'nested'
    end
    local attempt, verdict = judge_tick()
    if not attempt then
        return verdict
    elseif (request.bell and join_line() or 0) >= vacancies then
        return refuse()
    end
    return is_too_young() and 'young' or take(attempt)
end

answer.verdict = decide()
answer.server = answer.server or server_identity()
if request.bell and answer.verdict ~= 'young' and (answer.verdict ~= 'busy' or request.last) then
    line.remove(request.bell)
    if vacancies > (answer.verdict == 'yes' and 1 or 0) then
        line.wake_head()
    end
end
state.keep()
return reply(answer)
