-- Beginning, extending and ending a holder's lease, with the plain key kept in step.

local caller = require 'caller'
local clock = require 'clock'
local constants = require 'constants'
local holders = require 'holders'
local key = require 'key'
local state = require 'state'
local topology = require 'topology'

local leases = {}

-- With more holders than this, reading them all costs more than a key that outlasts them a little.
local FEW_HOLDERS = 16

-- Stores the holder, and has the key hold `value` for at least as long.
function leases.put(holder, value)
    holders.save(holder)
    -- The key of a lock with many holders lasts as long as the last of them.
    local left = holder.limit > 1 and key.time_left()
    if key.value ~= value then
        key.create(value, holder.expires)
        -- With their key, other holders may have come back to life.
        if left and holders.lapsed()[1] then
            holders.all()
        end
    elseif not left or (left >= 0 and clock.now + left < holder.expires) then
        key.expire_at(holder.expires)
    end
end

-- For a holder that has the caller's token: makes it last `ttl` from now, or longer if --min-hold
-- or a step needs that.
function leases.extend_by(holder, ttl)
    local steps_end = holder.steps and select(2, require('steps').running(holder)) or 0
    local expires = math.max(clock.now + ttl, holder.kept_until, steps_end)
    if holder.tentative then
        expires = clock.now + math.min(ttl, constants.CLAIM_LIFE)
    end
    holder.renewed, holder.expires = clock.now, math.min(expires, clock.FOREVER)
    leases.put(holder, holders.marker(holder) or caller.token)
end

-- The same, with the caller's ttl.
function leases.extend(holder)
    -- After --renew or a step, a late copy of --acquire's own requests must not set the time back.
    if holder.run ~= caller.id or not (holder.renewal or holder.steps) then
        holder.ttl = holder.kind == 'acquire' and math.min(caller.ttl, clock.FOREVER) or nil
        leases.extend_by(holder, caller.ttl)
    end
end

-- For a hold that --release or --revoke is ending. It lasts until that caller's next request. Once
-- steps are being stopped, it lasts no longer than needed, since the caller may never come back.
function leases.wind_down(hold)
    local steps = require 'steps'
    local is_live = holders.is_live(hold)
    local count, steps_end = steps.running(hold)
    hold.expires = math.max(clock.now + steps.CLOSING_TIME, hold.kept_until,
                            count > 0 and steps_end or hold.expires)
    holders.save(hold)
    if is_live then
        leases.adjust_key(hold)
    end
end

-- Clears a lapsed or superseded holder away, and puts on record that it vanished.
function leases.retire(holder)
    local history, records, ticks = require 'history', require 'records', require 'ticks'
    holders.delete(holder)
    topology.note_lapse(holder)
    local record = holder.run ~= caller.id and records.of_vanished(holder)
    if record then
        history.add(record)
        if ticks.is_run_by(holder) then
            ticks.mark(holder, holder.revoked and 'revoked' or 'open', holder.expires)
        end
    end
end

-- Makes room for a new holder, whose slot must have no live one. A shared holder is given a slot.
function leases.admit(holder)
    holder.slot = not holder.shared and holder.slot or holders.vacant_slot()
    local previous = holders.at(holder.slot, holder.shared)
    if previous then
        leases.retire(previous)
    end
    holders.add(holder)
end

-- Makes a grant final.
function leases.commit(holder)
    local field = holder.shared and 'fence:shared' or 'fence:' .. holder.slot
    holder.tentative = nil
    state.set(field, math.max(holder.fence, state.number(field)))
    state.set('fence', math.max(holder.fence, state.number('fence')))
end

-- The highest fence granted to anybody who could not hold the lock beside this holder.
function leases.rival_fence(holder)
    if holder.shared then
        return state.number('fence:1')
    end
    local shared = state.get('shared-slots') and state.number('fence:shared') or 0
    return math.max(state.number('fence:' .. holder.slot), shared)
end

-- Shared holders come together, so a waiter behind them needs them all to leave, or a full house.
local function wake_if_room(holder)
    local count = holders.count()
    if count < holder.limit and (not holder.shared or count == 0 or count == holder.limit - 1) then
        require('queue').wake_head()
    end
end

-- After a change to `holder`: makes the key last as long as the live holders do, and wakes a waiter
-- if there is room.
function leases.adjust_key(holder)
    local expires = 0
    for _, other in ipairs((holders.all())) do
        expires = math.max(expires, other.expires)
    end
    if expires > 0 then
        key.expire_at(expires)
    else
        key.delete()
    end
    wake_if_room(holder)
end

function leases.remove(holder)
    local is_live = holders.is_live(holder)
    holders.delete(holder)
    if is_live and holders.count() > FEW_HOLDERS and holder.kind == 'run' then
        wake_if_room(holder)
    elseif is_live then
        leases.adjust_key(holder)
    elseif holder.expires > clock.now then
        -- It was stranded, and has kept others out.
        require('queue').wake_head()
    end
end

-- Removes the holder, or leaves its key for what remains of --min-hold. Returns whether it did
-- the latter.
function leases.let_go(holder)
    if holder.kept_until > clock.now and holder.kind ~= 'min-hold' and not holder.revoked and
        holders.is_live(holder) then
        holder.kind, holder.expires, holder.tentative = 'min-hold', holder.kept_until, nil
        holders.save(holder)
        leases.adjust_key(holder)
        return true
    end
    leases.remove(holder)
    return false
end

-- Puts all that happened since --acquire on record, as one run.
function leases.record_hold(holder, outcome, exit_code)
    local history, records, ticks = require 'history', require 'records', require 'ticks'
    if holder.kind == 'acquire' then
        history.add(records.of(holder, outcome, exit_code, clock.now - holder.started))
        ticks.mark(holder, ticks.state_after(outcome))
        state.set('known', '1')
    end
end

-- For a key with no holder's entry behind it.
function leases.remove_foreign()
    key.delete()
    require('queue').wake_head()
end

return leases
