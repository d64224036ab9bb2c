-- Ends a run. With an `outcome`, the run is recorded. Without, it never began and leaves no trace;
-- with `undo` it may then claim again.

state.require_master()

local mark = state.tombstone()
if mark then
    return reply({verdict = mark == '+' and 'yes' or 'no'})
end

local live, lapsed = holders.survey()
local held = holders.find(live, 'run', request.run)
local own = held or holders.find(lapsed, 'run', request.run)
local only_state_was_lost = lock.value == request.token and not state.get('fence')

local function give_tick_back(holder)
    local tick = holder.tick_field and state.load(holder.tick_field)
    if not tick or tick.run ~= request.run or tick.status ~= 'running' then
        return
    elseif tick.attempt == 1 then
        state.delete(holder.tick_field)
    else
        tick.run, tick.attempt, tick.status = '', tick.attempt - 1, 'open'
        state.save(holder.tick_field, tick)
    end
    if tick.bell then
        ring(tick.bell)
    end
end

local function withdraw()
    if own then
        holders.remove(own)
        give_tick_back(own)
    end
end

local function was_lost()
    -- A release that comes after the lease says nothing about the job, which ended within it.
    if held or only_state_was_lost or now >= tonumber(request.expires or 0) then
        return false
    end
    local is_vacant = not lock.value or (lock.value == lock.SLOTS and request.limit ~= '1')
    return not (request.reassert and is_vacant) or
               (state.get('fence:' .. request.slot) or 0) - request.fence > 0
end

local function finish()
    local outcome, exit_code = request.outcome, request.exit_code
    local holder = holders.from_request(tonumber(request.slot))
    holder.started = own and own.started or holder.started
    local is_lost = was_lost()

    if outcome == 'not-started' then
        withdraw()
    else
        local is_unfinished = outcome == 'vanished' or outcome == 'lost'
        mark_tick(holder, is_unfinished and not (own and own.revoked) and 'open' or 'done')
        if own and outcome == 'lost' then
            holders.remove(own)
        elseif own then
            holders.let_go(own)
        end
    end
    if only_state_was_lost and #live == 0 then
        lock.delete_bare()
    end

    if is_lost and outcome ~= 'revoked' and outcome ~= 'vanished' and outcome ~= 'not-started' then
        outcome, exit_code = 'lost', 125
    end
    holders.add_to_history(holder, outcome, exit_code, request.duration)
    return not is_lost
end

local was_ours = true
if request.outcome then
    was_ours = finish()
elseif not request.undo or (own and own.seq <= tonumber(request.seq)) then
    withdraw()
end
if request.bell then
    line.remove(request.bell)
    if #live < tonumber(request.limit) then
        line.wake_head()
    end
end
if not request.undo then
    state.bury(was_ours and '+' or '-')
end
state.keep()
return reply({verdict = was_ours and 'yes' or 'no'})
