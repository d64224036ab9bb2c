-- The hash that holds all but the plain key and the queue. fields.lua lists its fields.
--
-- Redis commands are most of what a script costs. So each field is read once, the usual ones
-- together, and all changes are written at the end.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local fields = require 'fields'
local key = require 'key'

local state = {}

local DAMAGED = "this lock's stored state is corrupt; --forget clears it"
local IDLE_LIFE = 90 * 86400000
local PROVISIONAL_LIFE = 3600000
-- Lua's unpack() has a limit.
local MOST_ARGUMENTS = 2000

local name = KEYS[2]
-- By field: the stored text (false if there is none), its value, and whether it has changed.
local texts, values, changed = {}, {}, {}
local has_changed, is_hash = false, true

-- Reads many fields in one call, for state.get() to find.
function state.fetch(list)
    local found = redis.pcall('HMGET', name, unpack(list))
    if found.err then
        -- Any error but WRONGTYPE must end the script, so the call is repeated to raise it.
        is_hash = not found.err:find('WRONGTYPE') and redis.call('HMGET', name, unpack(list))
    end
    for i, field in ipairs(list) do
        if not changed[field] then
            texts[field] = found[i] or false
        end
    end
end

state.fetch({'layout', 'slots', 'holder:1', 'fence', 'fence:1', 'ticks-until', 'sure', 'alone',
             'pause', 'hidden', 'shared-slots', 'runs', 'server', 'known', 'schedule', 'sequence',
             'gone:' .. (caller.id or ''):sub(1, 1), caller.tick_field})

-- The field's row in fields.lua, or nil if this release does not know the field.
function state.row_of(field)
    return fields[field] or fields[field:match('^[^:]*')]
end

-- The field's stored text, or false.
function state.text(field)
    if texts[field] == nil then
        texts[field] = redis.call('HGET', name, field)
    end
    return texts[field]
end

-- The field's value; nil if it is missing or damaged.
function state.peek(field)
    if values[field] == nil and is_hash and state.text(field) then
        values[field] = state.row_of(field).type(texts[field]) or nil
    end
    return values[field]
end

-- The field's value; nil if it is missing. Damage ends the script.
function state.get(field)
    local value = values[field] or texts[field] ~= false and state.peek(field) or nil
    if not value and (texts[field] or not is_hash) then
        error(DAMAGED, 0)
    end
    return value
end

function state.number(field)
    return state.get(field) or 0
end

-- Calls `read`, and returns false if that finds damage. Any other error still ends the script.
function state.is_readable(read)
    local is_done, problem = xpcall(read, function(problem)
        return problem
    end)
    return is_done or problem ~= DAMAGED and error(problem, 0)
end

-- Takes a number, a text or an object. With nil, it deletes the field.
function state.set(field, value)
    local text = type(value) == 'table' and cjson.encode(value) or
                     type(value) == 'number' and clock.digits(value) or value or false
    changed[field] = changed[field] or texts[field] ~= text or nil
    texts[field], values[field], has_changed = text, value, true
end

local function send(command, arguments)
    for first = 1, #arguments, MOST_ARGUMENTS do
        local last = math.min(first + MOST_ARGUMENTS - 1, #arguments)
        redis.call(command, name, unpack(arguments, first, last))
    end
end

function state.write_changes()
    local to_set, to_delete = {}, {}
    for field in pairs(changed) do
        local list = texts[field] and to_set or to_delete
        list[#list + 1] = field
        list[#list + 1] = texts[field] or nil
    end
    send('HSET', to_set)
    send('HDEL', to_delete)
    changed = {}
end

-- One page of the fields that match. Returns their names, and the next cursor or nil.
function state.scan(pattern, cursor, count)
    local next_cursor, page = unpack(redis.call('HSCAN', name, cursor or 0, 'MATCH', pattern,
                                                'COUNT', count))
    local list = {}
    for i = 1, #page, 2 do
        list[#list + 1] = page[i]
        if not changed[page[i]] then
            texts[page[i]] = page[i + 1]
        end
    end
    return list, next_cursor ~= '0' and next_cursor or nil
end

-- The names of the fields that match, up to about `most` of them.
function state.matching(pattern, most)
    state.write_changes()
    local all, cursor = {}, nil
    repeat
        local page
        page, cursor = state.scan(pattern, cursor, 1000)
        for _, field in ipairs(page) do
            all[#all + 1] = field
        end
    until not cursor or #all >= most
    return all
end

-- Deletes the fields that match, if they are damaged or their member `expiry` has passed. It looks
-- at a few each time, so that no call is slow, and notes in `cursor_field` how far it has come.
function state.sweep(cursor_field, pattern, expiry)
    local page, cursor = state.scan(pattern, state.get(cursor_field), 10)
    for _, field in ipairs(page) do
        if (tonumber((state.peek(field) or {})[expiry]) or 0) < clock.now then
            state.set(field, nil)
        end
    end
    state.set(cursor_field, cursor or '0')
end

-- Deletes a key of another type that is in the state's place.
function state.make_hash()
    if not is_hash then
        redis.call('DEL', name)
        is_hash = true
    end
end

function state.is_from_newer_release()
    return (state.peek('layout') or 0) > constants.LAYOUT
end

-- A replica answers a script that never reaches a write, and its answer may be stale. This write
-- changes nothing. After it, a server that is out of memory accepts the script's other writes.
function state.require_master()
    state.get('layout')
    redis.call('HDEL', name, '')
end

-- The same, but a server that is out of memory fails too.
function state.require_master_with_room()
    state.get('layout')
    redis.call('HSET', name, 'layout', constants.LAYOUT)
    texts.layout, has_changed = tostring(constants.LAYOUT), true
end

-- Set by a request that must not make a lock known by merely asking about it.
state.is_provisional = false

-- The state lasts 90 idle days, or as long as a tick, a lease or a pause needs it. With a schedule
-- or a sequence it has no expiry, which also keeps it from being evicted under volatile-lru.
local function life()
    local lease = key.time_left()
    if caller.is_scratch then
        return math.max(lease, 0)
    elseif not state.text('layout') then
        return PROVISIONAL_LIFE
    elseif state.text('schedule') or state.text('sequence') then
        return nil
    end
    local is_ours = state.text('holder:1') or key.has_many_holders()
    local needed_until = math.max(state.number('ticks-until'), (state.get('pause') or {}).ends or 0)
    if needed_until < clock.FOREVER and not (lease == -1 and is_ours) then
        return math.max(IDLE_LIFE, needed_until - clock.now, lease)
    end
end

-- What a module must do before the changes are written.
state.before_storing = {}

-- Ends the script.
function state.store()
    if not has_changed then
        return
    elseif not state.is_provisional and not texts.layout then
        state.set('layout', constants.LAYOUT)
    end
    for _, prepare in ipairs(state.before_storing) do
        prepare()
    end
    state.write_changes()
    local milliseconds = life()
    if milliseconds then
        redis.call('PEXPIRE', name, clock.digits(milliseconds))
    else
        redis.call('PERSIST', name)
    end
end

return state
