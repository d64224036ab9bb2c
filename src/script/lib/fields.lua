-- The fields of a lock's state, by the part of their name before the first colon.
--
-- `type` turns the stored text into a value, or into nil if the text is damaged.
-- `is_kept` fields survive --forget.
-- `merge` names the rule by which the servers of a quorum share it; see quorum/merge.lua. A field
-- without one is private to its server. `times` lists the members that are by the server's clock.
--
-- The layout is a released format: add only what release 1.1.0 can ignore.

local function text(stored)
    return stored
end

-- A count, a time or a fence.
local function number(stored)
    local value = tonumber(stored)
    return value and value >= 0 and value < 2 ^ 53 and value % 1 == 0 and value or nil
end

local function object(stored)
    local is_json, value = pcall(cjson.decode, stored)
    return is_json and type(value) == 'table' and value or nil
end

-- Returns `value` if all further arguments are numbers. A fence is stored as digits, since cjson
-- would round it, and release 1.0.0 stored some other numbers in that way.
local function with_numbers(value, ...)
    local members = {...}
    for i = 1, select('#', ...) do
        if not tonumber(members[i] or '') then
            return nil
        end
    end
    return value
end

local function holder(stored)
    local it = object(stored)
    return it and type(it.run) == 'string' and type(it.tick_field or '') == 'string' and
               with_numbers(it, it.fence, it.slot, it.limit, it.seq, it.started, it.renewed,
                            it.expires, it.kept_until, it.renewal or 0,
                            it.ttl or 0, it.called_at or 0,
                            not it.tick_field and 0 or it.attempt and it.tick_memory) and
               type(it.steps or {}) == 'table' and it
end

local function record(stored)
    local it = object(stored)
    return it and with_numbers(it, it.started, it.fence or 0, it.duration or 0)
end

local function tick(stored)
    local it = object(stored)
    return it and type(it.run) == 'string' and type(it.status) == 'string' and
               with_numbers(it, it.attempt, it.forget, it.fence or 0, it.after or 0, it.ended or 0)
end

local function pause(stored)
    local it = object(stored)
    return it and type(it.earlier or {}) == 'table' and
               with_numbers(it, it.version, it.started, it.ends, it.resumed or 0)
end

local function sequence(stored)
    local it = object(stored)
    return it and with_numbers(it, it.epoch, it.number or 0, it.previous or 0, it.fence or 0)
end

local function schedule(stored)
    local it = object(stored)
    return it and type(it.expression) == 'string' and type(it.formers or it) == 'table' and
               with_numbers(it, it.next_due, it.at, it.first_due or 0)
end

local function unrun(stored)
    local it = object(stored)
    return it and with_numbers(it, it.tick, it.since, it.given_up_at or 0)
end

local function sighting(stored)
    local it = object(stored)
    return it and with_numbers(it, it.identity, it.first_seen)
end

local function call(stored)
    local it = object(stored)
    return it and with_numbers(it, it.called_at, it.expires)
end

local function lapse(stored)
    local it = object(stored)
    return it and with_numbers(it, it.renewal)
end

-- Most rows are one of these. Redis makes every table anew for each call, so they are shared.
local NUMBER, KEPT_NUMBER = {type = number}, {type = number, is_kept = true}
local TEXT, KEPT_TEXT = {type = text}, {type = text, is_kept = true}
local HIGHEST = {type = number, is_kept = true, merge = 'highest'}
local HOLDER = {type = holder, is_kept = true, merge = 'holder',
                times = 'started renewed expires kept_until'}
local RECORD, OBJECT = {type = record}, {type = object}

return {
    layout = KEPT_NUMBER,
    fence = HIGHEST, -- the highest granted; fence:SLOT and fence:shared are those of one kind

    holder = HOLDER, -- holder:SLOT
    shared = HOLDER, -- shared:SLOT
    slots = KEPT_NUMBER,
    ['shared-slots'] = KEPT_NUMBER,
    census = OBJECT, -- with `cells`, an index of many holders
    cells = TEXT,
    renewal = NUMBER, -- the version of the latest --renew of another program's key
    gone = {type = text, is_kept = true, merge = 'tombstones'}, -- gone:DIGIT

    -- tick:MS:NUMBER
    tick = {type = tick, is_kept = true, merge = 'tick', times = 'forget after ended'},
    ['ticks-until'] = KEPT_NUMBER,
    cursor = TEXT, -- of the sweep for old ticks
    settled = HIGHEST, -- the fence up to which no tick is retried
    schedule = {type = schedule},
    lines = OBJECT, -- the series of due times that nodes bring
    unrun = {type = unrun},
    unstartable = RECORD,
    skips = NUMBER,

    runs = KEPT_NUMBER,
    run = RECORD, -- run:N
    success = RECORD,
    output = RECORD,
    ['failed-output'] = RECORD,

    pause = {type = pause, is_kept = true, merge = 'newest', times = 'started ends'},
    sequence = {type = sequence, merge = 'sequence'},
    forgotten = {type = number, is_kept = true, merge = 'forget'},
    hidden = TEXT,

    waiter = OBJECT, -- waiter:ID
    ['waiters-until'] = NUMBER,
    ['waiter-cursor'] = TEXT,

    call = {type = call}, -- call:TICK:HOST
    ['call-cursor'] = TEXT,

    server = {type = sighting, is_kept = true},
    known = KEPT_TEXT, -- a run has started, so the pauses of patterns have been applied

    -- For a quorum:
    sure = KEPT_TEXT,
    unsure = KEPT_TEXT,
    alone = KEPT_NUMBER, -- when a node last used this server by itself
    ['any-alone'] = HIGHEST, -- the same for any server of the quorum
    over = HIGHEST,
    lapsed = {type = lapse, is_kept = true},
}
