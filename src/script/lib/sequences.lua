-- The highest --sequence that has started, with the run that set it and the number before that.
-- `epoch` is the version of the --forget that it came after.

local caller = require 'caller'
local clock = require 'clock'
local forgetting = require 'forgetting'
local state = require 'state'

local sequences = {}

function sequences.current()
    return state.load('sequence') or {epoch = clock.digits(forgetting.version())}
end

local function number_of(entry)
    return tonumber(entry.number or -1)
end

function sequences.highest()
    return number_of(sequences.current())
end

function sequences.is_superseded()
    return caller.sequence and caller.sequence < sequences.highest()
end

-- For a caller that has the lock. Returns whether the highest number has risen.
function sequences.note_start()
    local entry = caller.sequence and sequences.current()
    if entry and entry.run ~= caller.id and caller.sequence >= number_of(entry) then
        state.save('sequence', {epoch = entry.epoch, number = clock.digits(caller.sequence),
                                run = caller.id, previous = entry.number})
        return caller.sequence > number_of(entry)
    end
end

local function without_run(entry)
    return {epoch = entry.epoch, number = entry.previous}
end

-- For a caller whose command never started.
function sequences.give_back()
    local entry = caller.sequence and sequences.current()
    if entry and entry.run == caller.id then
        state.save('sequence', without_run(entry))
    end
end

-- Keeps the higher, another server's or ours. `is_void` tells the runs that never started.
function sequences.merge(theirs, is_void)
    local stored = sequences.current()
    local ours = stored.run and is_void(stored.run) and without_run(stored) or stored
    theirs = theirs.run and is_void(theirs.run) and without_run(theirs) or theirs
    local lead = theirs.epoch - ours.epoch
    local is_ahead = lead > 0 or (lead == 0 and number_of(theirs) > number_of(ours))
    local best = is_ahead and theirs or ours
    if best ~= stored then
        state.save('sequence', best)
    end
end

return sequences
