-- The highest --sequence that has started, with the run that set it and the number before that.
-- Each number has the fence of its run, which tells whether a --forget came before or after it.

local caller = require 'caller'
local clock = require 'clock'
local state = require 'state'

local sequences = {}

-- -1 for none.
function sequences.number_of(entry)
    return tonumber(entry and entry.number or -1)
end

function sequences.highest()
    return sequences.number_of(state.get('sequence'))
end

function sequences.is_superseded()
    return caller.sequence and caller.sequence < sequences.highest()
end

-- Returns whether the highest number has risen.
function sequences.note_start(holder)
    local number = tonumber(holder.sequence or '')
    local entry = number and (state.get('sequence') or {})
    if entry and entry.run ~= holder.run and number >= sequences.number_of(entry) then
        state.set('sequence', {
            number = holder.sequence, run = holder.run, fence = holder.fence,
            previous = entry.number, previous_fence = entry.fence,
            epoch = clock.digits(state.number('forgotten')),
        })
        return number > sequences.number_of(entry)
    end
end

-- The entry as it was before its run.
function sequences.without_run(entry)
    return entry.previous and
               {number = entry.previous, fence = entry.previous_fence, epoch = entry.epoch}
end

-- For a caller whose command never started.
function sequences.give_back()
    local entry = caller.sequence and state.get('sequence')
    if entry and entry.run == caller.id then
        state.set('sequence', sequences.without_run(entry))
    end
end

return sequences
