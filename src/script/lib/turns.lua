-- Whose turn it is, among the runs that wait in the queue.

local admission = require 'admission'
local caller = require 'caller'
local clock = require 'clock'
local holders = require 'holders'
local key = require 'key'
local pauses = require 'pauses'
local queue = require 'queue'
local reply = require 'reply'
local request = require 'request'

local turns = {}

-- In microseconds, about 30 years: every urgent ticket is ahead of every other.
local URGENT_LEAD = 1e15

-- The time until the lock may come free without anybody waking the head of the queue.
local function time_to_vacancy()
    local pause = pauses.for_caller()
    if pause then
        return math.min(pause.ends - clock.now, 60000)
    end
    local stranded = holders.first_stranded()
    local lapse = holders.first() and holders.next_lapse() or stranded and stranded.expires
    return lapse and math.min(lapse - clock.now, 60000) or key.time_left()
end

-- Takes a place in the queue, or keeps it alive. The waiter keeps its ticket, and so its place,
-- through a restart. Returns how many are ahead.
function turns.join(vacancies)
    reply.ticket = request.ticket or clock.now_us - (caller.urgent and URGENT_LEAD or 0)
    local ahead = queue.join(request.wake_key, reply.ticket)
    reply.place = ahead + 1
    if vacancies == 0 and ahead == 0 then
        reply.retry_in = time_to_vacancy()
    end
    return ahead
end

-- There is room, but the head of the queue has not noticed yet, or it is dead.
local function wait_for_head()
    local head = queue.head()
    reply.retry_in = queue.time_left(head) + 1
    if not (caller.shared and holders.first()) then
        queue.wake(head)
    end
    return false
end

-- Whether the caller may take one of the vacancies. If not, a waiter joins the queue.
function turns.is_callers(vacancies)
    -- A shared run inside another must pass the queue, since an exclusive waiter would wait for the
    -- outer one.
    if vacancies > 0 and (caller.shared and admission.is_callers_already() or
        request.ticket and queue.head() == request.wake_key) then
        return true
    end
    queue.drop_the_dead()
    if vacancies > 0 and not queue.head() then
        return true
    end
    local ahead = request.wake_key and turns.join(vacancies) or queue.length() or 0
    if vacancies == 0 then
        return false
    elseif caller.shared then
        return #queue.shared_at_head(ahead) == ahead or wait_for_head()
    end
    return ahead < vacancies or wait_for_head()
end

return turns
