-- Who waits or stands by, for --status. The order in which they are served is queue.lua's matter.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local state = require 'state'

local waiters = {}

local MOST_LISTED = 5000

-- Lists the caller for as long as it would keep a place in the queue.
function waiters.note(is_standby, ticket)
    local field = 'waiter:' .. caller.id
    if not state.get(field) then
        state.sweep('waiter-cursor', 'waiter:*', function(waiter)
            return waiter.expires <= clock.now
        end)
    end
    local expires = clock.now + constants.PLACE_LIFE
    state.save(field, {
        id = caller.id, host = caller.host, user = caller.user, program = caller.program,
        pid = caller.pid, note = caller.note, tick = caller.tick, is_standby = is_standby or nil,
        started = clock.now - caller.waited, ticket = ticket and clock.digits(ticket),
        expires = expires,
    })
    state.set('waiters-until', clock.digits(expires))
end

function waiters.leave()
    -- A first request has left nothing.
    if caller.seq > 1 then
        state.delete('waiter:' .. caller.id)
    end
end

function waiters.list()
    local list = {}
    if state.number('waiters-until') > clock.now then
        for _, json in pairs(state.matching('waiter:*', MOST_LISTED)) do
            local waiter = state.decode(json)
            if waiter and waiter.expires > clock.now then
                waiter.waited = clock.now - waiter.started
                table.insert(list, waiter)
            end
        end
    end
    return list
end

return waiters
