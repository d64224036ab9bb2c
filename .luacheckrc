-- Each script is several files in a row (see src/lock/lua/embed), so these locals of the earlier
-- files look like globals in the later ones, and unused in their own.
local shared = {'request', 'now', 'now_us', 'digits', 'LAYOUT', 'IDLE_LIFE', 'HISTORY_LENGTH',
                'graveyard', 'with_tombstone', 'FOREVER', 'reply', 'server_info', 'server_identity',
                'lock', 'state', 'holders', 'ring', 'mark_tick', 'line'}

std = 'lua51'
max_line_length = 100
read_globals = {'redis', 'cjson', 'KEYS', 'ARGV'}
globals = shared
ignore = {}
for _, name in ipairs(shared) do
    table.insert(ignore, '2.1/' .. name)
end
