-- Notices nodes that keep bringing different due times for one job, which then runs twice.
--
-- A "line" is one series of due times: each call continues the line that has its due time, or was
-- expecting it. A line that lets a due time pass has ended. So after an edit or a rollback, only
-- one line goes on.

local caller = require 'caller'
local clock = require 'clock'
local request = require 'request'
local state = require 'state'

local conflicts = {}

local MOST_LINES = 4
local TOLERATED = 3600000

local function is_line(line)
    for member in ('due next_due since at expected_at owner_next_due'):gmatch('%S+') do
        if type(line) ~= 'table' or type(line[member]) ~= 'number' then
            return false
        end
    end
    return true
end

-- Oldest first.
local function stored_lines()
    local lines = {}
    for _, line in ipairs(state.peek('lines') or {}) do
        lines[#lines + 1] = is_line(line) and line or nil
    end
    return lines
end

local function find_callers(lines)
    local found
    for _, line in ipairs(lines) do
        if line.due == request.due and line.next_due == request.next_due then
            return line
        elseif line.next_due == request.due and
            (not found or line.expression == request.schedule) then
            found = line
        end
    end
    return found
end

local function add_line(lines)
    if #lines >= MOST_LINES then
        local stalest = 1
        for i, line in ipairs(lines) do
            stalest = line.at < lines[stalest].at and i or stalest
        end
        table.remove(lines, stalest)
    end
    table.insert(lines, {since = clock.now, owner_next_due = 0})
    return lines[#lines]
end

-- A line's owner is one host that keeps bringing it. If the owner also brings an older line, that
-- host has both in its crontab, on purpose.
local function note_host(lines, own)
    if request.due > own.owner_next_due then
        own.owner, own.is_deliberate = caller.host, nil
    end
    if own.owner == caller.host then
        own.owner_next_due = request.next_due
    end
    for _, line in ipairs(lines) do
        if line.since > own.since and line.owner == caller.host then
            line.is_deliberate = true
        end
    end
end

function conflicts.note_call()
    local lines = stored_lines()
    local own = find_callers(lines) or add_line(lines)
    own.expression, own.zone, own.host = request.schedule, request.zone, caller.host
    own.due, own.next_due, own.at = request.due, request.next_due, clock.now
    own.expected_at = clock.now + request.next_due - request.wall_clock + (request.splay or 0)
    note_host(lines, own)
    state.set('lines', lines)
end

-- Returns a conflict between two lines that have not been overdue for longer than `grace`, or nil.
function conflicts.find(grace)
    local lines = stored_lines()
    for i, older in ipairs(lines) do
        for j = i + 1, #lines do
            local newer = lines[j]
            if math.min(older.at, newer.at) - newer.since > TOLERATED and
                not newer.is_deliberate and older.host ~= newer.owner and
                math.min(older.expected_at, newer.expected_at) + grace >= clock.now then
                return {host = older.host, schedule = older.expression, zone = older.zone,
                        other_host = newer.owner, other_schedule = newer.expression,
                        other_zone = newer.zone}
            end
        end
    end
end

return conflicts
