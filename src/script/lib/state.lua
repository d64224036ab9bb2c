-- The hash that holds all but the plain key and the queue. redlock-run(7) lists its fields.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local key = require 'key'

local state = {}

local IDLE_LIFE = 90 * 86400000
local PROVISIONAL_LIFE = 3600000

local name = KEYS[2]

-- Calls are what a script costs, so each field is read once, and the usual ones together.
local known = {}
local usual = {'layout', 'slots', 'holder:1', 'fence', 'fence:1', 'ticks-until', 'sure', 'over',
               'pause', 'hidden', 'shared-slots', 'runs', 'gone:' .. (caller.id or ''):sub(1, 1)}
local values = redis.pcall('HMGET', name, unpack(usual))
local is_hash = not (values.err or ''):find('WRONGTYPE')
if values.err and is_hash then
    redis.call('HMGET', name, unpack(usual))
end
for i, field in ipairs(usual) do
    known[field] = values[i] or false
end

local CORRUPT = "this lock's stored state is corrupt; --forget clears it"

function state.require_hash()
    if not is_hash then
        error(CORRUPT, 0)
    end
end

-- Calls `read`, and returns false if that fails on what is stored. Redis's own errors, such as a
-- denial, still end the script.
function state.is_readable(read)
    local is_done, why = pcall(read)
    if is_done then
        return true
    end
    why = type(why) == 'string' and why or ''
    if not (why:find(CORRUPT, 1, true) or why:find('attempt to') or why:find('bad argument')) then
        read()
    end
    return false
end

state.has_changed = false

-- Set by a request that must not make a lock known by merely asking about it.
state.is_provisional = false

-- False if the field does not exist.
function state.get(field)
    if known[field] == nil then
        known[field] = redis.call('HGET', name, field)
    end
    return known[field]
end

-- Reads many fields in one call, for state.get() to find.
function state.fetch(fields)
    for i, value in ipairs(redis.call('HMGET', name, unpack(fields))) do
        known[fields[i]] = value
    end
end

-- A count, a time or a fence; 0 if the field does not exist.
function state.number(field)
    local number = tonumber(state.get(field) or 0)
    if not (number and number >= 0 and number < 2 ^ 53 and number % 1 == 0) then
        error(CORRUPT, 0)
    end
    return number
end

-- The object in `json`, or nil if it is none.
function state.decode(json)
    local is_json, object = pcall(cjson.decode, json)
    return is_json and type(object) == 'table' and object or nil
end

function state.load(field)
    local json = state.get(field)
    return json and (state.decode(json) or error(CORRUPT, 0))
end

-- Ends the script unless `object` has all these members as numbers, or as their digits.
function state.require_numbers(object, ...)
    for _, member in ipairs({...}) do
        if not tonumber(object[member] or '') then
            error(CORRUPT, 0)
        end
    end
end

function state.set(field, value)
    if known[field] ~= value then
        redis.call('HSET', name, field, value)
        known[field] = value
    end
    state.has_changed = true
end

function state.save(field, object)
    state.set(field, cjson.encode(object))
end

function state.increment(field)
    known[field] = clock.digits(redis.call('HINCRBY', name, field, 1))
    return tonumber(known[field])
end

function state.delete(field)
    redis.call('HDEL', name, field)
    known[field], state.has_changed = false, true
end

-- Returns the next cursor, and a list of alternating fields and values.
local function scan(cursor, pattern, count)
    return unpack(redis.call('HSCAN', name, cursor, 'MATCH', pattern, 'COUNT', count))
end

-- The fields that match, with their values, up to about `most` of them.
function state.matching(pattern, most)
    local found, count, cursor = {}, 0, 0
    repeat
        local page
        cursor, page = scan(cursor, pattern, 1000)
        for i = 1, #page, 2 do
            found[page[i]], count = page[i + 1], count + 1
        end
    until cursor == '0' or count >= most
    return found
end

-- The same for all of them; or nil if the hash has more than about `most` fields of any name.
function state.matching_if_small(pattern, most)
    local cursor, page = scan(0, pattern, most)
    local found = {}
    for i = 1, #page, 2 do
        found[page[i]], known[page[i]] = page[i + 1], page[i + 1]
    end
    return cursor == '0' and found or nil
end

function state.destroy()
    redis.call('DEL', name)
    known, is_hash = {}, true
end

-- Deletes the fields that match and that `is_old`. It looks at a few each time, so that no call is
-- slow, and notes in `cursor_field` how far it has come.
function state.sweep(cursor_field, pattern, is_old)
    local cursor, page = scan(state.get(cursor_field) or 0, pattern, 10)
    for i = 1, #page, 2 do
        local object = state.decode(page[i + 1])
        if not object or is_old(object) then
            state.delete(page[i])
        end
    end
    state.set(cursor_field, cursor)
end

function state.is_from_newer_release()
    return (state.get('layout') or constants.LAYOUT) ~= constants.LAYOUT
end

-- A replica answers a script that never reaches a write, and its answer may be stale. This write
-- changes nothing. After it, a server that is out of memory accepts the script's other writes.
function state.require_master()
    redis.call('HDEL', name, '')
end

-- The same, but a server that is out of memory fails too.
function state.require_master_with_room()
    known.layout = nil
    state.set('layout', constants.LAYOUT)
end

-- Ends a script that wrote. The state lasts 90 idle days, or as long as a tick, a lease or a
-- pause needs it.
function state.refresh(has_live_holder)
    if state.is_provisional and not state.get('layout') then
        redis.call('PEXPIRE', name, PROVISIONAL_LIFE)
        return
    end
    state.set('layout', constants.LAYOUT)
    local left, pause = key.time_left(), state.load('pause')
    local needed_until = math.max(state.number('ticks-until'), pause and pause.ends or 0)
    if caller.is_scratch then
        redis.call('PEXPIRE', name, math.max(left, 0))
    elseif needed_until >= clock.FOREVER or (left == -1 and has_live_holder()) then
        redis.call('PERSIST', name)
    else
        local life = math.max(IDLE_LIFE, needed_until - clock.now, left)
        redis.call('PEXPIRE', name, clock.digits(life))
    end
end

return state
