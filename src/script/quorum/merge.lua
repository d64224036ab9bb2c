-- Brings this server up to date from the summaries of all servers. fields.lua names each field's
-- rule.

local clock = require 'clock'
local copies = require 'copies'
local forgetting = require 'forgetting'
local holders = require 'holders'
local marks = require 'marks'
local sequences = require 'sequences'
local state = require 'state'
local ticks = require 'ticks'
local tombstones = require 'tombstones'

local merge = {}

-- Each rule takes a field's name, and another server's value for it.
local rules = {}

function rules.forget(field, theirs)
    if tonumber(theirs) > state.number(field) then
        forgetting.apply(tonumber(theirs))
    end
end

function rules.highest(field, theirs)
    if tonumber(theirs) > state.number(field) then
        state.set(field, tonumber(theirs))
    end
end

function rules.newest(field, theirs)
    if tonumber(theirs.version) > tonumber((state.get(field) or {}).version or 0) then
        state.set(field, theirs)
    end
end

local function without_void_attempt(tick)
    if tick and tick.attempt > 0 and marks.never_started(tick.run) then
        return ticks.undo_attempt(tick)
    end
    return tick
end

function rules.tick(field, theirs)
    local before = ticks.progress(state.get(field))
    local ours = without_void_attempt(state.get(field))
    theirs = without_void_attempt(theirs)
    if ticks.progress(theirs) > ticks.progress(ours) then
        ticks.store(field, theirs)
    elseif ticks.progress(ours) ~= before then
        ticks.store(field, ours)
    end
end

local function standing_sequence(entry)
    if entry and marks.never_started(entry.run) then
        entry = sequences.without_run(entry)
    end
    return entry and not forgetting.is_from_before(state.number('forgotten'), entry) and entry
end

function rules.sequence(field, theirs)
    local ours = standing_sequence(state.get(field))
    theirs = standing_sequence(theirs)
    local best = sequences.number_of(theirs) > sequences.number_of(ours) and theirs or ours
    state.set(field, best or nil)
end

-- Adds theirs as far as there is room behind ours.
function rules.tombstones(field, theirs)
    local ours = state.get(field) or ''
    for at = 1, #theirs, tombstones.SIZE do
        local stone = theirs:sub(at, at + tombstones.SIZE - 1)
        if #ours < tombstones.FULL and not tombstones.find_in(ours, stone:sub(1, -2)) then
            ours = ours .. stone
        end
    end
    state.set(field, ours)
end

local function to_our_clock(value, row, summary)
    for member in (row.times or ''):gmatch('%S+') do
        if value[member] and value[member] < clock.FOREVER then
            value[member] = value[member] + clock.now - summary.now
        end
    end
    for _, earlier in ipairs(row.times and value.earlier or {}) do
        to_our_clock(earlier, row, summary)
    end
    return value
end

local function apply_rule(rule)
    for _, summary in ipairs(marks.summaries) do
        for field, value in pairs(summary.fields) do
            local row = state.row_of(field)
            if row.merge == rule then
                rules[rule](field, to_our_clock(value, row, summary))
            end
        end
    end
end

-- With `may_repair`, returns whether this server now has all that it could have forgotten.
function merge.apply(summaries, may_repair)
    marks.summaries = summaries
    -- A --forget comes first, since it asks what this server's own latest grant was.
    apply_rule('forget')
    apply_rule('highest')
    apply_rule('newest')
    copies.clear_ended()
    apply_rule('tick')
    apply_rule('sequence')

    local all, has_claim = {}, false
    for _, summary in ipairs(summaries) do
        has_claim = has_claim or summary.has_claim
        for _, holder in ipairs(summary.holders) do
            for id, expires in pairs(holder.steps or {}) do
                holder.steps[id] = expires + clock.now - summary.now
            end
            table.insert(all, to_our_clock(holder, state.row_of('holder'), summary))
        end
    end
    local standing = copies.standing(all)
    holders.all()
    -- A claim may be about to be committed, on the strength of what this server said before it
    -- forgot.
    local is_repaired = may_repair and standing and not has_claim
    for _, holder in ipairs(standing or {}) do
        copies.install(holder, is_repaired)
    end
    if is_repaired then
        apply_rule('tombstones')
    end
    return is_repaired
end

return merge
