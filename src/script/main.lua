-- The script's entry. KEYS are the lock's key and its state, then perhaps the queue's two, and wake
-- keys. ARGV[1] is one JSON object with the operation's name and the fields of both `caller` and
-- `request`; ../messages.h defines them.

local caller = require 'caller'
local clock = require 'clock'
local reply = require 'reply'
local request = require 'request'
local server = require 'server'
local state = require 'state'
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

if not clock.now or (caller.via and server.needs_facts()) then
    return flatten({verdict = verdict.NEEDS_FACTS})
elseif request.operation ~= 'inspect' and request.operation ~= 'forget' then
    if state.is_from_newer_release() then
        return flatten({verdict = verdict.NEWER_LAYOUT})
    end
    state.require_hash()
end

local census = require 'census'
local queue = require 'queue'
local trust = require 'trust'

local result, holder = require(request.operation)()
-- A proxy keeps the holder's connection while the server restarts. To tell that from a deleted key,
-- the holder gets the run id when its lease begins or is re-asserted, and again when it is refused.
if caller.id and (result == verdict.NO or holder and request.operation == 'acquire') then
    reply.server = server.run_id()
end
reply.verdict, reply.server = result, server.identity(holder) or reply.server
reply.is_unsure = not trust.is_sure()
reply.wake_keys = queue.left_to_wake[1] and queue.left_to_wake
if state.has_changed then
    census.store()
    state.refresh(census.first)
end
return flatten(reply)
