-- Wakes whoever blocks on the keys that follow the lock's own two.

local queue = require 'queue'
local verdict = require 'verdict'

return function()
    for i = 3, #KEYS do
        queue.push(KEYS[i])
    end
    return verdict.YES
end
