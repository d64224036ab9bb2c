-- Who waits or stands by, for --status. The order in which they are served is queue.lua's matter.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local state = require 'state'

local waiters = {}

local MOST_LISTED = 5000

-- Lists the caller for as long as it would keep a place in the queue, plus `delay`.
function waiters.note(is_standby, ticket, delay)
    local field = 'waiter:' .. caller.id
    state.fetch({field, 'waiters-until'})
    if not state.text(field) then
        state.sweep('waiter-cursor', 'waiter:*', 'expires')
    end
    local expires = clock.now + (delay or 0) + constants.PLACE_LIFE
    state.set(field, {
        id = caller.id, host = caller.host, user = caller.user, program = caller.program,
        pid = caller.pid, note = caller.note, urgent = caller.urgent,
        tick = caller.tick, is_standby = is_standby or nil,
        started = clock.now - caller.waited, ticket = ticket and clock.digits(ticket),
        expires = expires,
    })
    state.set('waiters-until', math.max(expires, state.peek('waiters-until') or 0))
end

function waiters.leave()
    state.set('waiter:' .. caller.id, nil)
    if caller.tick_field then
        require('calls').leave()
    end
end

function waiters.list()
    local list = {}
    if state.number('waiters-until') > clock.now then
        for _, field in ipairs(state.matching('waiter:*', MOST_LISTED)) do
            local waiter = state.peek(field)
            if waiter and waiter.expires > clock.now then
                waiter.waited = clock.now - waiter.started
                table.insert(list, waiter)
            end
        end
    end
    return list
end

return waiters
