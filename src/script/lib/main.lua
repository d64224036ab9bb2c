-- What comes before and after each operation.
--
-- KEYS are the lock's key and its state, then perhaps the queue's two keys, and wake keys. An
-- operation returns its verdict and, if the caller holds the lock, the holder's entry.

local caller = require 'caller'
local reply = require 'reply'
local verdict = require 'verdict'

-- Redis passes on lists only, so a table becomes a list of alternating names and values.
local function flatten(members)
    local list = {}
    for name, value in pairs(members) do
        value = type(value) == 'table' and flatten(value) or value
        if type(name) == 'number' then
            list[name] = value
        elseif value then
            list[#list + 1] = name
            list[#list + 1] = value
        end
    end
    return list
end

return function(operation)
    if not require('clock').now then
        return flatten({verdict = verdict.NEEDS_FACTS})
    elseif not KEYS[2] then
        -- The operation is about a key that all locks share.
        reply.verdict = require(operation)()
        return flatten(reply)
    end
    local state, topology = require 'state', require 'topology'
    if topology.needs_facts() then
        return flatten({verdict = verdict.NEEDS_FACTS})
    elseif operation ~= 'inspect' and state.is_from_newer_release() then
        return flatten({verdict = verdict.NEWER_LAYOUT})
    end
    local result, holder = require(operation)()

    -- A proxy keeps the holder's connection while the server restarts. To tell that from a deleted
    -- key, the holder gets the run id when its lease begins, and again when it is refused.
    if caller.id and (result == verdict.NO or holder and reply.fence) then
        reply.server = require('server').run_id()
    end
    reply.verdict = result
    topology.complete_reply(operation, holder)
    state.store()
    return flatten(reply)
end
