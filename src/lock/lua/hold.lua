-- Commits a tentative claim, renews a lease, or re-asserts one that the server has forgotten.

state.require_master()

local slot = tonumber(request.slot)
local holder = holders.at(slot)
local is_live = holder and holders.is_live(holder)
-- Positive if this slot has been granted since.
local fence_lead = (state.get('fence:' .. slot) or 0) - request.fence

local function may_reassert()
    local is_our_value = lock.value == (request.limit == '1' and request.token or lock.SLOTS)
    if is_live then
        return request.reassert and (holder.tentative or holder.fence - request.fence < 0)
    elseif request.reassert then
        return is_our_value or not lock.value
    end
    -- On an unbroken connection, a key that is gone is a lost lock. Only the state may be missing.
    return request.renewal and is_our_value and not state.get('fence:' .. slot)
end

local function confirm()
    if state.tombstone() then
        return false
    elseif is_live and holder.run == request.run then
        return holder.seq <= tonumber(request.seq) and not (holder.tentative and fence_lead >= 0)
    elseif fence_lead > 0 or not may_reassert() then
        return false
    end
    local previous = holder
    holder = holders.from_request(slot)
    if previous then
        holders.retire(previous)
        holder.revoked = previous.run == request.run and previous.revoked or nil
    end
    return true
end

if not confirm() then
    return reply({verdict = 'no', server = server_identity()})
end
holder.seq, holder.attempt = tonumber(request.seq), tonumber(request.attempt)
holder.fence = request.fence
if fence_lead < 0 then
    holders.commit(holder)
end
mark_tick(holder, 'running')
holders.extend(holder)
state.keep()
return reply({verdict = 'yes', revoked = holder.revoked, expires = holder.expires,
              server = server_identity(holder)})
