-- Revokes the holders up to `fence`, or the foreign value with `digest`, so that a repeat never
-- hits a successor. Says yes once they are gone.

state.require_master()

local live = holders.survey()
local remaining
for _, holder in ipairs(live) do
    if not holder.tentative and holder.fence - request.fence <= 0 then
        if holder.kind == 'run' then
            holder.revoked = true
            holders.save(holder)
            remaining = holder
        else
            if holder.kind == 'acquire' then
                holders.add_to_history(holder, 'revoked', 125)
                mark_tick(holder, 'done')
            end
            holders.remove(holder)
            state.keep()
        end
    end
end
if #live == 0 and lock.value and redis.sha1hex(lock.value) == request.digest then
    lock.delete_bare()
end
return reply({verdict = remaining and 'no' or 'yes', server = server_identity(),
              holder = remaining and holders.describe(remaining)})
