-- The marks that ended holds leave, by which a quorum tells a stale copy from a fact. Tombstones
-- are such marks too.

local clock = require 'clock'
local history = require 'history'
local holders = require 'holders'
local state = require 'state'

local endings = {}

local RECORDS_TO_READ = 5
local RAN_ITS_COURSE = {succeeded = true, failed = true, ['timed-out'] = true}

-- Notes that every holder with a lower fence is over, as the grant to an exclusive holder shows.
-- Its commit must not do this: that may reach only a minority, and then its fence proves nothing.
function endings.all_below(fence)
    if fence > state.number('over') then
        state.set('over', clock.digits(fence))
    end
end

-- No tick is retried whose latest attempt has this fence or a lower one: it has been revoked, or a
-- later run has succeeded.
function endings.settled()
    local success = state.load('success')
    return math.max(state.number('settled'), success and success.fence or 0)
end

function endings.settle(fence)
    if fence > state.number('settled') then
        state.set('settled', clock.digits(fence))
    end
end

-- Notes a hold that ran out after --renew had shortened it, since a server that missed the renewal
-- still has it.
function endings.note_lapse(holder)
    if holder.renewal and holder.expires <= clock.now then
        state.save('lapsed', {run = holder.run, renewal = holder.renewal})
    end
end

-- Returns the fence below which all holders are over, and a set of further fences that are. Release
-- 1.0.0 leaves no marks, so its history stands in for them.
function endings.known()
    local over, ended = state.number('over'), {}
    local present = holders.at(1)
    for _, record in ipairs(history.latest(RECORDS_TO_READ)) do
        local fence = tonumber(record.fence) or 0
        local is_only_mark = not record.is_marked and record.outcome ~= 'vanished' and
                                 record.outcome ~= 'lost'
        if is_only_mark and RAN_ITS_COURSE[record.outcome] then
            over = math.max(over, fence)
        end
        if is_only_mark and state.number('fence:1') >= fence and
            (present or {}).fence ~= record.fence then
            ended[clock.digits(fence)] = true
        end
    end
    return over, ended
end

return endings
