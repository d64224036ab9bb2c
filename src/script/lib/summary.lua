-- What one server of a quorum knows of a lock, for the others to merge. See merge.lua.

local clock = require 'clock'
local endings = require 'endings'
local forgetting = require 'forgetting'
local holders = require 'holders'
local key = require 'key'
local pauses = require 'pauses'
local sequences = require 'sequences'
local state = require 'state'
local ticks = require 'ticks'
local tombstones = require 'tombstones'

local summary = {}

-- Damage must stay on this server, where the quorum can do without it.
local function check(made)
    state.require_numbers(made, 'fence')
    state.require_numbers(made.sequence, 'epoch', made.sequence.number and 'number')
    if made.pause then
        state.require_numbers(made.pause, 'version', 'started', 'ends')
    end
    for _, tick in pairs(made.ticks) do
        state.require_numbers(tick, 'attempt', 'forget')
    end
    for _, holder in ipairs(made.holders) do
        state.require_numbers(holder, 'fence', 'slot', 'renewed', 'expires', 'kept_until')
    end
end

-- With `tick_field`, it has that one tick. With `is_whole`, it has them all.
function summary.make(tick_field, is_whole)
    local over, ended = endings.known()
    local made = {
        now = clock.now, fence = state.get('fence') or '0', over = clock.digits(over),
        ended = ended, holders = {}, lapsed = {state.load('lapsed') or nil},
        tombstones = tombstones.export(), ticks = is_whole and ticks.all() or {},
        settled = clock.digits(endings.settled()), pause = pauses.latest() or nil,
        forgotten = clock.digits(forgetting.version()), sequence = sequences.current(),
    }
    if tick_field then
        made.ticks[tick_field] = state.load(tick_field) or nil
    end
    local live, lapsed = holders.survey()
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
    check(made)
    return made
end

return summary
