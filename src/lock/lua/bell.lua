-- Wakes whoever blocks on `bell`. That key is not declared, so this fails while its cluster slot
-- migrates; sleepers look by themselves every two seconds.
local function ring(bell)
    if redis.pcall('PTTL', bell) == -2 then
        redis.pcall('RPUSH', bell, 1)
        redis.pcall('PEXPIRE', bell, 3000)
    end
end
