-- The queue of waiters. Each is known by its bell, the list on which it blocks, and stands in two
-- sorted sets: `order` by its ticket, `alive` by when it loses its place.

-- Only a waiter declares these keys. For the others, the queue must not get in the way.
local line = {call = KEYS[3] and redis.call or redis.pcall}

function line.remove(bell)
    line.call('ZREM', request.order, bell)
    line.call('ZREM', request.alive, bell)
end

function line.drop_the_dead()
    for _, bell in ipairs(line.call('ZRANGEBYSCORE', request.alive, '-inf', digits(now))) do
        line.remove(bell)
    end
end

function line.head()
    return line.call('ZRANGE', request.order, 0, 0)[1]
end

function line.wake_head()
    if line.head() then
        line.drop_the_dead()
        local head = line.head()
        if head then
            ring(head)
        end
    end
end
