-- Reports on a lock, with its last `runs` runs. Writes nothing.

local live, lapsed = holders.survey()
local answer = {holders = {}, runs = {}, known = (lock.value or state.get('layout')) and 1}

for _, holder in ipairs(live) do
    if not holder.tentative then
        table.insert(answer.holders, holders.describe(holder))
    end
end
if #live == 0 and lock.value then
    answer.holders[1] = holders.describe_foreign()
end

local function describe_run(record)
    record.age = now - record.started
    return reply(record)
end

for _, holder in ipairs(lapsed) do
    local record = holders.vanished(holder)
    if record then
        table.insert(answer.runs, describe_run(record))
    end
end
local runs = tonumber(state.get('runs') or 0)
for run = runs, math.max(runs - request.runs + 1, 1), -1 do
    local record = state.load('run:' .. run % HISTORY_LENGTH)
    if record then
        table.insert(answer.runs, describe_run(record))
    end
end
-- Left out if it is the last run, as it mostly is: a long list would take half as long again.
if state.get('success') ~= state.get('run:' .. runs % HISTORY_LENGTH) then
    local success = state.load('success')
    answer.success = success and describe_run(success)
end

-- Not a declared key, so out of reach while its cluster slot migrates.
answer.waiters = tonumber(redis.pcall('ZCOUNT', request.alive, digits(now + 1), '+inf'))
answer.server = server_identity()
return reply(answer)
