-- Brings this server up to date from the summaries of a quorum's servers.
--
-- One witness is enough: a committed hold or tick on any server stands, unless some server has a
-- mark which shows that it has ended.

local caller = require 'caller'
local census = require 'census'
local clock = require 'clock'
local endings = require 'endings'
local forgetting = require 'forgetting'
local holders = require 'holders'
local key = require 'key'
local leases = require 'leases'
local pauses = require 'pauses'
local sequences = require 'sequences'
local state = require 'state'
local ticks = require 'ticks'
local tombstones = require 'tombstones'

local merge = {}

-- A copied expiry is late by the time that the copy took. Up to this much is not a renewal.
local COPYING_SLACK = 10000

local summaries

local function is_final(mark)
    return mark == tombstones.REVOKED or mark == tombstones.NEVER_STARTED
end

local function mark_of(id)
    local mark = tombstones.find(id)
    for _, summary in ipairs(summaries) do
        local theirs = tombstones.find_among(summary.tombstones, id)
        -- That the lock was lost is one server's opinion. The others must judge for themselves.
        if theirs ~= tombstones.LOST and (not mark or is_final(theirs) and not is_final(mark)) then
            mark = theirs
        end
    end
    return mark
end

local function renewal_of(holder)
    return tonumber(holder.renewal or 0)
end

local function has_ended(holder)
    for _, summary in ipairs(summaries) do
        if summary.ended[holder.fence] then
            return true
        end
        for _, lapsed in ipairs(summary.lapsed) do
            if lapsed.run == holder.run and renewal_of(lapsed) > renewal_of(holder) then
                return true
            end
        end
    end
    return tonumber(holder.fence) < state.number('over') or is_final(mark_of(holder.run))
end

-- What the marks leave of a holder: itself, its --min-hold, or nil.
local function remains_of(holder)
    if has_ended(holder) then
        return nil
    elseif holder.kind == 'min-hold' or not mark_of(holder.run) then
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
    elseif renewal_of(a) ~= renewal_of(b) then
        return renewal_of(a) > renewal_of(b)
    end
    return a.kind ~= 'run' and a.expires > b.expires + COPYING_SLACK
end

local function to_our_clock(object, summary, fields)
    for _, field in ipairs(fields) do
        if object[field] and object[field] < clock.FOREVER then
            object[field] = object[field] + clock.now - summary.now
        end
    end
end

-- The newest copy of each holder that stands.
local function standing_holders()
    local list, places = {}, {}
    for _, summary in ipairs(summaries) do
        for _, holder in ipairs(summary.holders) do
            to_our_clock(holder, summary, {'started', 'renewed', 'expires', 'kept_until'})
            if remains_of(holder) then
                places[holder.run] = places[holder.run] or #list + 1
                local other = list[places[holder.run]] or holder
                local newest = is_newer(holder, other) and holder or other
                newest.revoked = holder.revoked or other.revoked
                list[places[holder.run]] = newest
            end
        end
    end
    return list
end

local function clear_stale_holders()
    local live, lapsed = census.recount()
    for _, list in ipairs({live, lapsed}) do
        for _, holder in ipairs(list) do
            local mark, kind = mark_of(holder.run), holder.kind
            if mark then
                tombstones.add(holder.run, mark)
            end
            -- A claim's fence is only a proposal, so no mark but its own can end it.
            if holder.tentative and mark or not holder.tentative and not remains_of(holder) then
                leases.remove(holder)
                ticks.presume_done(holder)
            elseif holder.kind ~= kind and list == live then
                holders.save(holder)
                leases.settle(holder)
                ticks.presume_done(holder)
            end
        end
    end
end

-- Returns the entry that `holder` would replace, and whether anything forbids putting it there.
local function find_place(holder, is_repairing)
    local own = census.find(holder.run)
    local entry = own or holders.find(census.lapsed(), 'run', holder.run)
    if entry and not entry.tentative then
        if holder.revoked and not entry.revoked then
            entry.revoked = true
            holders.save(entry)
        end
        if not is_newer(holder, entry) and (own or not is_repairing) then
            return entry, true
        end
    end
    local may_join = holder.shared or not census.first()
    return entry, not own and key.value and not (may_join and key.value == holder.value)
end

local function install(holder, is_repairing)
    local entry, is_forbidden = find_place(holder, is_repairing)
    if is_forbidden then
        return
    elseif holder.kind == 'run' then
        -- Its wrapper keeps a lease up by itself. But this server may have confirmed a renewal just
        -- before it forgot, so it must not vouch for a vacancy until a whole ttl has passed.
        if not is_repairing then
            return
        end
        holder.renewed, holder.expires = clock.now, clock.now + holder.expires - holder.renewed
    end
    if holder.expires > clock.now then
        if entry then
            if holders.is_live(entry) then
                census.remove(entry)
            end
            holders.delete(entry)
        end
        local value = holder.value
        holder.value, holder.via = nil, caller.via
        leases.admit(holder)
        leases.commit(holder)
        leases.put(holder, value)
        if entry and holder.shared then
            leases.settle(holder)
        end
    end
end

local function can_coexist(list)
    for _, holder in ipairs(list) do
        if #list > 1 and not holder.shared then
            return false
        end
    end
    return true
end

local function is_void(id)
    return mark_of(id) == tombstones.NEVER_STARTED
end

local function merge_ticks_and_sequence(summary)
    for field, tick in pairs(summary.ticks) do
        to_our_clock(tick, summary, {'forget', 'after'})
        ticks.merge(field, tick, is_void)
    end
    sequences.merge(summary.sequence, is_void)
end

-- Of a pause or a --forget, the highest version counts.
local function merge_orders(summary)
    if summary.pause and tonumber(summary.pause.version) > pauses.version() then
        to_our_clock(summary.pause, summary, {'started', 'ends'})
        pauses.save(summary.pause)
    end
    -- A holder's entry would go too, so that has to wait until the lock is free.
    if tonumber(summary.forgotten) > forgetting.version() and not key.value then
        forgetting.apply(tonumber(summary.forgotten))
    end
    endings.settle(tonumber(summary.settled))
end

-- With `may_repair`, returns whether this server now has all that it could have forgotten.
function merge.apply(all_summaries, may_repair)
    summaries = all_summaries
    local fence, has_claim = state.number('fence'), false
    for _, summary in ipairs(summaries) do
        fence = math.max(fence, summary.fence)
        has_claim = has_claim or summary.has_claim
        endings.all_below(tonumber(summary.over))
        merge_orders(summary)
    end
    if fence > 0 then
        state.set('fence', clock.digits(fence))
    end
    clear_stale_holders()
    for _, summary in ipairs(summaries) do
        merge_ticks_and_sequence(summary)
    end

    -- A claim may be about to be committed, on the strength of what this server said before it
    -- forgot. And of two rivals, there is no telling which is the leftover of a failed commit.
    local standing = standing_holders()
    census.recount()
    local is_repaired = may_repair and not has_claim and can_coexist(standing)
    for _, holder in ipairs(can_coexist(standing) and standing or {}) do
        install(holder, is_repaired)
    end
    for _, summary in ipairs(is_repaired and summaries or {}) do
        tombstones.import(summary.tombstones)
    end
    return is_repaired
end

return merge
