-- --renew and --release, for whoever knows the token. A refusal changes nothing.

state.require_master()
if state.tombstone() then
    return reply({verdict = 'yes', server = server_identity()})
end

local live = holders.survey()
local holder = holders.find(live, 'digest', redis.sha1hex(request.token))
if holder and holder.kind == 'run' then
    return reply({verdict = 'no', holder = holders.describe(holder), server = server_identity()})
elseif (holder and holder.tentative and request.renew) or
    (not holder and lock.value ~= request.token) then
    return reply({verdict = 'no', server = server_identity()})
end

if request.renew and holder then
    holders.extend(holder)
    holders.settle(holder.limit)
elseif request.renew then
    lock.expire_at(now + request.ttl)
elseif holder then
    if holder.kind == 'acquire' then
        holders.add_to_history(holder, 'succeeded', 0)
        mark_tick(holder, 'done')
    end
    holders.let_go(holder)
else
    lock.delete_bare()
end
if not request.renew then
    state.bury('+')
end
state.keep()
return reply({verdict = 'yes', server = server_identity(holder)})
