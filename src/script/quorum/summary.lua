-- What this server knows of a lock, for the others to merge. See merge.lua.
--
-- Each value has passed its check in fields.lua, so damage stays on this server, where the quorum
-- can do without it.

local clock = require 'clock'
local fields = require 'fields'
local history = require 'history'
local holders = require 'holders'
local key = require 'key'
local state = require 'state'
local ticks = require 'ticks'
local tombstones = require 'tombstones'

local summary = {}

-- The names of the fields to share. Holders are listed apart, since slots differ between servers.
local function shared_fields(tick_field, is_whole)
    local list = {tick_field}
    for field, row in pairs(fields) do
        list[#list + 1] = row.merge and field or nil
    end
    for digit in ('0123456789abcdef'):gmatch('.') do
        list[#list + 1] = tombstones.field_of(digit)
    end
    state.fetch(list)
    for _, field in ipairs(is_whole and state.matching('tick:*', ticks.MOST) or {}) do
        list[#list + 1] = field
    end
    return list
end

local function add_holders(made)
    local live, lapsed = holders.all()
    for _, holder in ipairs(live) do
        if holder.tentative then
            made.has_claim = true
        else
            holder.value = key.value
            table.insert(made.holders, holder)
        end
    end
    for _, holder in ipairs(lapsed) do
        if holder.renewal and holder.expires <= clock.now then
            table.insert(made.lapsed, {run = holder.run, renewal = holder.renewal})
        end
    end
end

-- With `tick_field`, it has that one tick. With `is_whole`, it has them all.
function summary.make(tick_field, is_whole)
    local made = {now = clock.now, fields = {}, holders = {}, lapsed = {state.get('lapsed')}}
    for _, field in ipairs(shared_fields(tick_field, is_whole)) do
        local value = state.get(field)
        made.fields[field] = type(value) == 'number' and clock.digits(value) or value
    end
    -- The history is not shared, but a success in it ends retries everywhere.
    made.fields.settled = clock.digits(history.settled())
    add_holders(made)
    return made
end

return summary
