-- Ending a lease.

-- Makes the key last as long as the live holders do, and wakes a waiter if there is room.
function holders.settle(limit)
    local live = holders.survey()
    local expires = 0
    for _, holder in ipairs(live) do
        expires = math.max(expires, holder.expires)
    end
    if #live > 0 then
        lock.expire_at(expires)
    else
        lock.delete()
    end
    if #live < limit then
        line.wake_head()
    end
end

function holders.remove(holder)
    state.delete('holder:' .. holder.slot)
    if holders.is_live(holder) then
        holders.settle(holder.limit)
    end
end

-- Removes the holder, or leaves its key for what remains of --min-hold.
function holders.let_go(holder)
    if holder.kept_until > now and holder.kind ~= 'min-hold' and not holder.revoked and
        holders.is_live(holder) then
        holder.kind, holder.expires, holder.tentative = 'min-hold', holder.kept_until, nil
        holders.save(holder)
        holders.settle(holder.limit)
    else
        holders.remove(holder)
    end
end

function holders.add_to_history(holder, outcome, exit_code, duration)
    local record = holders.record(holder)
    record.outcome, record.exit_code = outcome, exit_code
    record.duration = duration or now - holder.started
    state.add_to_history(record)
end

-- For a key with no holder's entry behind it.
function lock.delete_bare()
    lock.delete()
    line.wake_head()
end
