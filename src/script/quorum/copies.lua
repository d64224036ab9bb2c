-- Merges the servers' copies of holders. One copy is enough for a holder to stand, unless some
-- server has a mark which shows that it has ended.

local caller = require 'caller'
local clock = require 'clock'
local holders = require 'holders'
local key = require 'key'
local leases = require 'leases'
local marks = require 'marks'
local steps = require 'steps'
local ticks = require 'ticks'
local tombstones = require 'tombstones'

local copies = {}

-- A copied expiry is late by the time that the copy took. Up to this much is not a renewal.
local COPYING_SLACK = 10000

-- What the marks leave of a holder: itself, its --min-hold, or nil.
local function remains_of(holder)
    if marks.has_ended(holder) then
        return nil
    elseif holder.kind == 'min-hold' or not marks.of(holder.run) then
        return holder
    elseif holder.kept_until > clock.now and not holder.revoked then
        holder.kind, holder.expires = 'min-hold', holder.kept_until
        return holder
    end
end

-- Of two copies of one holder.
local function is_newer(a, b)
    if a.fence ~= b.fence then
        return tonumber(a.fence) > tonumber(b.fence)
    elseif a.kind ~= b.kind then
        return a.kind == 'min-hold'
    elseif marks.renewal_of(a) ~= marks.renewal_of(b) then
        return marks.renewal_of(a) > marks.renewal_of(b)
    end
    return a.kind ~= 'run' and a.expires > b.expires + COPYING_SLACK
end

-- Gives one copy of a holder what only another has heard of. Returns whether there was any of that.
-- `keeps_expiries` is for a server that has forgotten nothing, since a copied expiry is a bit late.
local function absorb(holder, other, keeps_expiries)
    local before = cjson.encode(holder)
    steps.adopt_endings(holder, other)
    for id, expires in pairs(other.steps or {}) do
        holder.steps = holder.steps or {}
        holder.steps[id] = keeps_expiries and holder.steps[id] or
                               math.max(holder.steps[id] or 0, expires)
        holder.step_ttl = math.max(holder.step_ttl or 0, other.step_ttl or 0)
    end
    for id, expires in pairs(holder.steps or {}) do
        holder.steps[id] = not marks.of(id) and expires or nil
        holder.expires = math.max(holder.expires, holder.steps[id] or 0)
    end
    return cjson.encode(holder) ~= before
end

local function clear_if_ended(holder, is_live)
    local mark, kind = marks.of(holder.run), holder.kind
    if mark then
        tombstones.add(holder.run, mark)
    end
    -- A claim's fence is only a proposal, so no mark but its own can end it.
    if holder.tentative and mark or not holder.tentative and not remains_of(holder) then
        leases.remove(holder)
        ticks.presume_done(holder)
    elseif holder.kind ~= kind then
        holders.save(holder)
        if is_live then
            leases.adjust_key(holder)
        end
        ticks.presume_done(holder)
    end
end

-- Removes this server's holders that have ended.
function copies.clear_ended()
    local live, lapsed = holders.all()
    for _, list in ipairs({live, lapsed}) do
        for _, holder in ipairs(list) do
            clear_if_ended(holder, list == live)
        end
    end
end

-- The newest copy of each holder that stands. Returns nil for two rivals, since there is no telling
-- which is the leftover of a failed commit.
function copies.standing(all)
    local list, places = {}, {}
    for _, holder in ipairs(all) do
        if remains_of(holder) then
            places[holder.run] = places[holder.run] or #list + 1
            local other = list[places[holder.run]] or holder
            local newest = is_newer(holder, other) and holder or other
            absorb(newest, newest == holder and other or holder)
            list[places[holder.run]] = newest
        end
    end
    for _, holder in ipairs(list) do
        if #list > 1 and not holder.shared then
            return nil
        end
    end
    return list
end

-- Returns the entry that `holder` would replace, and whether anything forbids putting it there.
local function find_place(holder, is_repairing)
    local own = holders.find(holder.run)
    local entry = own or holders.find_lapsed(holder.run)
    if entry and not entry.tentative then
        if absorb(entry, holder, not is_repairing) then
            holders.save(entry)
            if own then
                leases.adjust_key(entry)
            end
        end
        -- A hold whose key has gone here, as by eviction, gets it back.
        local is_whole = own or not is_repairing and entry.expires <= clock.now
        if not is_newer(holder, entry) and is_whole then
            return entry, true
        end
        -- The copy replaces the entry, which may have changed since the summaries were made.
        absorb(holder, entry)
    end
    local may_join = holder.shared or not holders.first()
    return entry, not own and key.value and not (may_join and key.value == holder.value)
end

-- A wrapper keeps its lease up by itself. But this server may have confirmed a renewal just before
-- it forgot, so it must not vouch for the end of that lease until a whole ttl has passed.
local function assume_renewal(holder)
    if holder.kind == 'run' then
        holder.renewed, holder.expires = clock.now, clock.now + holder.expires - holder.renewed
    end
    for id, expires in pairs(holder.steps or {}) do
        if expires > clock.now then
            holder.steps[id] = math.max(expires, clock.now + (holder.step_ttl or 0))
            holder.expires = math.max(holder.expires, holder.steps[id])
        end
    end
end

-- `is_repairing` says that this server may have forgotten the holder.
function copies.install(holder, is_repairing)
    -- Before find_place(), so that an entry from a snapshot absorbs the steps' later expiries too.
    if is_repairing then
        assume_renewal(holder)
    end
    local entry, is_forbidden = find_place(holder, is_repairing)
    if is_forbidden or holder.kind == 'run' and not is_repairing then
        return
    end
    if holder.expires > clock.now then
        if entry then
            holders.delete(entry)
        end
        local value = holder.value
        holder.value, holder.via = nil, caller.url_number
        leases.admit(holder)
        leases.commit(holder)
        leases.put(holder, value)
        if entry and holder.shared then
            leases.adjust_key(holder)
        end
    end
end

return copies
