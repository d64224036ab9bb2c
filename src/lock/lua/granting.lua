-- Giving a holder its lease.

function holders.extend(holder)
    local ttl = tonumber(request.ttl)
    holder.renewed = now
    holder.expires = math.min(math.max(now + ttl, holder.kept_until), FOREVER)
    if holder.tentative then
        holder.expires = now + math.min(ttl, 2000)
    end
    holders.save(holder)

    local value = holder.limit > 1 and lock.SLOTS or request.token
    local left = holder.limit > 1 and redis.call('PTTL', lock.key)
    if lock.value ~= value then
        if lock.value then
            lock.delete()
        end
        redis.call('SET', lock.key, value, 'NX', 'PX', digits(holder.expires - now))
        lock.value, left = value, holder.expires < FOREVER and holder.expires - now
    end
    -- The key of a lock with slots lasts as long as its last holder.
    if not left or (left >= 0 and now + left < holder.expires) then
        lock.expire_at(holder.expires)
    end
end

function holders.commit(holder)
    holder.tentative = nil
    state.set('fence:' .. holder.slot, holder.fence)
    state.set('fence', digits(math.max(holder.fence, state.get('fence') or 0)))
    if holder.limit > tonumber(state.get('slots') or 1) then
        state.set('slots', holder.limit)
    end
end
