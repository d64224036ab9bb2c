-- The start of every script: the request and the time.
-- A script is this file, the parts that `embed` names, and one operation. Requests and replies
-- are lists of alternating names and values. Times are the server's, in milliseconds.

local request = {}
for i = 1, #ARGV, 2 do
    request[ARGV[i]] = ARGV[i + 1]
end

local time = redis.call('TIME')
local now_us = time[1] * 1000000 + time[2]
local now = math.floor(now_us / 1000)

-- tostring() would round a fence.
local function digits(number)
    return string.format('%.0f', number)
end

local LAYOUT = '1'
local IDLE_LIFE = 90 * 86400000
local HISTORY_LENGTH = 100

-- Tombstones of about 500 runs guard against requests that arrive after their own release. Each is
-- a run id and a mark: '+' if the run still had the lock, else '-'. Long strings are slow in Lua,
-- so they are spread over 16 fields.
local graveyard = 'gone:' .. (request.run or ''):sub(1, 1)

local function with_tombstone(gone, mark)
    return request.run .. mark .. (gone or ''):sub(1, 31 * 17)
end
