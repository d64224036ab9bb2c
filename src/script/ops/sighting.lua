-- Shares a sighting of a server among all locks and nodes; see youth.lua. KEYS[1] is named after
-- the server's identity. In a cluster it may be on another shard, so this reads no clock.

local caller = require 'caller'
local reply = require 'reply'
local verdict = require 'verdict'

local LIFE = 400 * 86400000

return function()
    local first_seen, has_past = unpack(redis.call('HMGET', KEYS[1], 'first-seen', 'has-past'))
    reply.identity, reply.is_shard = caller.identity, caller.is_shard
    reply.first_seen = math.min(tonumber(first_seen or '') or math.huge, caller.first_seen)
    reply.has_past = caller.has_past or has_past == '1'
    redis.call('HSET', KEYS[1], 'first-seen', string.format('%.0f', reply.first_seen), 'has-past',
               reply.has_past and '1' or '0')
    redis.call('PEXPIRE', KEYS[1], string.format('%.0f', LIFE))
    return verdict.YES
end
