-- What the summaries of all servers say about how runs have ended.

local state = require 'state'
local tombstones = require 'tombstones'

local marks = {}

-- Set by merge.lua.
marks.summaries = {}

local function is_final(mark)
    return mark == tombstones.REVOKED or mark == tombstones.NEVER_STARTED
end

-- The run's tombstone on any server, or nil.
function marks.of(id)
    local mark = tombstones.find(id)
    for _, summary in ipairs(marks.summaries) do
        local theirs = tombstones.find_in(summary.fields[tombstones.field_of(id)], id)
        -- That the lock was lost is one server's opinion. The others must judge for themselves.
        if theirs ~= tombstones.LOST and (not mark or is_final(theirs) and not is_final(mark)) then
            mark = theirs
        end
    end
    return mark
end

function marks.never_started(id)
    return id and marks.of(id) == tombstones.NEVER_STARTED
end

-- The version of the latest --renew, or 0.
function marks.renewal_of(holder)
    return tonumber(holder.renewal or 0)
end

-- Whether nothing is left of the holder, not even its --min-hold.
function marks.has_ended(holder)
    for _, summary in ipairs(marks.summaries) do
        for _, lapsed in ipairs(summary.lapsed) do
            -- That server may have missed the steps which have kept the hold alive since.
            if lapsed.run == holder.run and marks.renewal_of(lapsed) > marks.renewal_of(holder) and
                not require('steps').are_running(holder) then
                return true
            end
        end
    end
    return tonumber(holder.fence) < state.number('over') or is_final(marks.of(holder.run))
end

return marks
