-- Dropping a retired lock's past. What keeps jobs safe stays: ticks, a pause, fences and marks.

local clock = require 'clock'
local state = require 'state'

local forgetting = {}

local function is_number(value)
    return value:find('^%d+$') and tonumber(value) < 2 ^ 53
end

local function is_tick(value)
    local tick = state.decode(value)
    return tick and tonumber(tick.attempt) and tonumber(tick.forget) and tick.run
end

local function is_pause(value)
    local pause = state.decode(value)
    return pause and tonumber(pause.ends) and tonumber(pause.started) and tonumber(pause.version)
end

-- By the first word of a field's name, what its value must be in order to stay.
local KEPT = {
    layout = is_number, fence = is_number, over = is_number, settled = is_number,
    ticks = is_number, tick = is_tick, pause = is_pause, gone = tostring, sure = tostring,
    unsure = tostring,
}

-- The version of the latest --forget, or 0.
function forgetting.version()
    local value = state.get('forgotten')
    return value and is_number(value) and tonumber(value) or 0
end

function forgetting.apply(version)
    for field, value in pairs(state.matching('*', math.huge)) do
        local is_valid = KEPT[field:match('^%a*')]
        if not (is_valid and is_valid(value)) then
            state.delete(field)
        end
    end
    state.set('forgotten', clock.digits(version))
    state.set('hidden', '1')
end

-- A lock that is asked for again is listed again.
function forgetting.unhide()
    if state.get('hidden') then
        state.delete('hidden')
    end
end

return forgetting
