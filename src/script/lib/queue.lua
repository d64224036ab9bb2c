-- The queue of waiters. Each is known by its wake key, the list on which it blocks, and stands in
-- two sorted sets: `order` by its ticket, and `alive` by when it loses its place.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local reply = require 'reply'

local queue = {}

-- The script touches only keys that the caller has declared. Without these two, the queue seems
-- empty; its waiters look by themselves every two seconds.
local order, alive = KEYS[3], KEYS[4]

local function call(...)
    return caller.has_queue and redis.call(...) or {}
end

-- A wake key that was not declared is left to the caller, who sends another request for it.
function queue.wake(wake_key)
    if wake_key ~= KEYS[#KEYS] then
        reply.wake_keys = reply.wake_keys or {}
        table.insert(reply.wake_keys, wake_key)
    else
        queue.push(wake_key)
    end
end

function queue.push(wake_key)
    if redis.call('PTTL', wake_key) == -2 then
        redis.call('RPUSH', wake_key, 1)
        redis.call('PEXPIRE', wake_key, 3000)
    end
end

-- The first two waiters, once they have been read.
local front

local function first_two()
    front = front or call('ZRANGE', order, 0, 1)
    return front[1], front[2]
end

function queue.remove(wake_key)
    front = nil
    call('ZREM', order, wake_key)
    call('ZREM', alive, wake_key)
end

function queue.drop_the_dead()
    for _, wake_key in ipairs(call('ZRANGEBYSCORE', alive, '-inf', clock.digits(clock.now))) do
        queue.remove(wake_key)
    end
end

function queue.head()
    return (first_two())
end

-- Who is first in the queue, but for this waiter.
function queue.after(wake_key)
    local first, second = first_two()
    return first == wake_key and second or first ~= wake_key and first
end

local function is_shared(wake_key)
    return wake_key:sub(-#constants.SHARED_SUFFIX) == constants.SHARED_SUFFIX
end

local PAGE = 32

-- The shared waiters at the head, up to the first exclusive one, but `most` at the most.
function queue.shared_at_head(most)
    local list = {}
    repeat
        local page = call('ZRANGE', order, #list, #list + PAGE - 1)
        for _, wake_key in ipairs(page) do
            if not is_shared(wake_key) or #list >= most then
                return list
            end
            table.insert(list, wake_key)
        end
    until #page < PAGE
    return list
end

-- Wakes the first waiter, and with a shared one all that can enter with it.
function queue.wake_head()
    if queue.head() then
        queue.drop_the_dead()
        local head = queue.head()
        local group = head and is_shared(head) and queue.shared_at_head(constants.MAX_SLOTS)
        for _, wake_key in ipairs(group or {head}) do
            queue.wake(wake_key)
        end
    end
end

function queue.wake_first(count)
    for _, wake_key in ipairs(call('ZRANGE', order, 0, count - 1)) do
        queue.wake(wake_key)
    end
end

-- Adds the waiter, or keeps its place alive. Returns how many are ahead of it.
function queue.join(wake_key, ticket)
    front = nil
    for set, score in pairs({[order] = ticket, [alive] = clock.now + constants.PLACE_LIFE}) do
        redis.call('ZADD', set, clock.digits(score), wake_key)
        redis.call('PEXPIRE', set, constants.PLACE_LIFE)
    end
    return redis.call('ZRANK', order, wake_key)
end

-- How long until the waiter loses its place, unless it shows a sign of life.
function queue.time_left(wake_key)
    return (redis.call('ZSCORE', alive, wake_key) or clock.now) - clock.now
end

function queue.length()
    return caller.has_queue and call('ZCOUNT', alive, clock.digits(clock.now + 1), '+inf')
end

return queue
