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

local MOST_LINES = 8
local MOST_HOSTS = 8
local TOLERATED = 3600000
local KEPT_WHEN_OVERDUE = 86400000

-- Besides its latest caller's expression, zone, host and due times, a line has:
--
--   id           a number that tells it from the other lines
--   since, at    when its first and its latest call began
--   moved_at     when the first call for its present due time began
--   expected_at  by when the first call for the next should come
--   hosts        for some recent callers: when each last called, and which due time it expects
--   met          for each older line, by id: that line's `at` when this one was last called
local function is_line(line)
    for member in ('id due next_due since at moved_at expected_at'):gmatch('%S+') do
        if type(line) ~= 'table' or type(line[member]) ~= 'number' then
            return false
        end
    end
    return type(line.hosts) == 'table' and type(line.met) == 'table'
end

-- Oldest first.
local function stored_lines()
    local lines = {}
    for _, line in ipairs(state.peek('lines') or {}) do
        if is_line(line) and line.expected_at + KEPT_WHEN_OVERDUE > clock.now then
            table.insert(lines, line)
        end
    end
    return lines
end

-- A call that has waited past its tick, or whose clock lags, says nothing about the schedule.
local function is_outdated(lines)
    for _, line in ipairs(lines) do
        if request.next_due <= line.due and line.at <= clock.now then
            return true
        end
    end
    return request.next_due <= request.wall_clock
end

local function find_callers(lines)
    local found
    for _, line in ipairs(lines) do
        if line.due == request.due and line.next_due == request.next_due then
            return line
        elseif line.next_due == request.due and
            (not found or line.expression == request.schedule and line.zone == request.zone) then
            found = line
        end
    end
    return found
end

local function add_line(lines, began)
    local id, stalest = 1, 1
    for i, line in ipairs(lines) do
        id = math.max(id, line.id + 1)
        stalest = line.at < lines[stalest].at and i or stalest
    end
    if #lines >= MOST_LINES then
        table.remove(lines, stalest)
    end
    table.insert(lines, {id = id, since = began, at = began, hosts = {}})
    return lines[#lines]
end

-- Of many hosts, the first by name stay. So lines that come from the same hosts keep the same ones.
local function note_host(line, began)
    local names = {}
    line.hosts[caller.host or ''] = {at = began, next_due = request.next_due}
    for name, host in pairs(line.hosts) do
        if host.next_due < line.due then
            line.hosts[name] = nil
        else
            table.insert(names, name)
        end
    end
    table.sort(names)
    if names[MOST_HOSTS + 1] then
        line.hosts[names[MOST_HOSTS + 1]] = nil
    end
end

function conflicts.note_call()
    local lines, began = stored_lines(), clock.now - caller.waited
    if is_outdated(lines) then
        return
    end
    local own = find_callers(lines) or add_line(lines, began)
    own.expression, own.zone, own.host = request.schedule, request.zone, caller.host or ''
    own.moved_at = own.due == request.due and own.moved_at or began
    own.due, own.next_due, own.at = request.due, request.next_due, math.max(own.at, began)
    own.expected_at = clock.now + request.next_due - request.wall_clock + (request.splay or 0)
    own.met = {}
    for _, line in ipairs(lines) do
        own.met[tostring(line.id)] = line.id < own.id and math.min(line.at, own.at) or nil
    end
    note_host(own, began)
    state.set('lines', lines)
end

-- For how long calls of the two lines have alternated. In a rollback they do not: the older line
-- comes back only after the last call of the newer.
local function time_together(older, newer)
    local met = newer.met[tostring(older.id)] or 0
    if met < newer.since then
        return 0
    end
    return math.max(met, math.min(older.moved_at, newer.at)) - newer.since
end

-- Whether one host brings both lines, and so has both in its crontab on purpose.
local function share_host(older, newer)
    for name, host in pairs(older.hosts) do
        if newer.hosts[name] and host.at > newer.since then
            return true
        end
    end
    return older.host == newer.host
end

-- Returns a conflict between two lines of which neither is overdue by more than `grace`, or nil.
-- Of several, it is the least overdue.
function conflicts.find(grace)
    local lines, found = stored_lines(), nil
    for i, older in ipairs(lines) do
        for j = i + 1, #lines do
            local newer = lines[j]
            local overdue = math.max(clock.now - math.min(older.expected_at, newer.expected_at), 0)
            if overdue <= (found and found.overdue or grace) and
                time_together(older, newer) > TOLERATED and not share_host(older, newer) then
                found = {host = older.host, schedule = older.expression, zone = older.zone,
                         other_host = newer.host, other_schedule = newer.expression,
                         other_zone = newer.zone, overdue = overdue}
            end
        end
    end
    return found
end

return conflicts
