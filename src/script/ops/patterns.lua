-- The pauses of patterns, for the locks that are not known yet. KEYS[1] is a hash with the latest
-- pause of each glob. One that has ended stays, since a server of a quorum may have missed its end.
-- Of two copies, the higher version counts.

local caller = require 'caller'
local clock = require 'clock'
local fields = require 'fields'
local pause_forms = require 'pause_forms'
local reply = require 'reply'
local request = require 'request'
local server = require 'server'
local verdict = require 'verdict'

local MEMORY_OF_ENDED = 90 * 86400000

local stored = {}

local function read()
    local cursor = '0'
    repeat
        local page
        cursor, page = unpack(redis.call('HSCAN', KEYS[1], cursor, 'MATCH', '*', 'COUNT', 1000))
        for i = 1, #page, 2 do
            stored[page[i]] = fields.pause.type(page[i + 1]) or nil
        end
    until cursor == '0'
end

local function is_newer(pause)
    return tonumber(pause.version) > tonumber((stored[pause.glob] or {}).version or 0)
end

local function put(pause)
    if is_newer(pause) then
        stored[pause.glob] = pause
        redis.call('HSET', KEYS[1], pause.glob, cjson.encode(pause))
    end
end

local function begin()
    local pause, standing = pause_forms.new(request.pause_for), stored[request.glob]
    if standing and standing.ends > pause.ends then
        pause = cjson.decode(cjson.encode(standing))
    elseif standing and standing.ends > clock.now then
        pause.started = standing.started
    end
    pause.glob, pause.version = request.glob, clock.digits(caller.version)
    put(pause)
end

local function write()
    for _, copy in ipairs(cjson.decode(request.copies)) do
        put(pause_forms.from_copy(copy))
    end
    for _, copy in ipairs(cjson.decode(request.endings)) do
        local pause = pause_forms.from_copy(copy)
        pause.ends, pause.version = clock.now, clock.digits(caller.version)
        put(pause)
    end
    if request.glob then
        begin()
    end
    for glob, pause in pairs(stored) do
        if pause.ends < clock.now - MEMORY_OF_ENDED then
            redis.call('HDEL', KEYS[1], glob)
        end
    end
end

return function()
    read()
    if request.copies then
        write()
    end
    reply.patterns, reply.version, reply.server = {}, clock.now_us, server.run_id()
    for glob, pause in pairs(stored) do
        local pattern = {glob = glob, version = pause.version, pause = pause_forms.describe(pause)}
        pause.glob = glob
        pattern.copy = cjson.encode(pause_forms.to_copy(pause))
        table.insert(reply.patterns, pattern)
        reply.version = math.max(reply.version, pause.version + 1)
    end
    return verdict.YES
end
