# Looking at locks and at what Redis was asked, on one server. Load it after helpers.
#
#   status_is NAME FILTER       history_is NAME FILTER    conditions: the jq filter yields true
#   assert_status_is NAME FILTER    assert_history_is NAME FILTER    assert_output_is FILTER
#   outcomes NAME               of its history, newest first, on one line
#   enqueue LABEL NAME [OPTION]...    spawns a waiter with a short job; returns once it is in line
#   crash LABEL                 kills a wrapper and its job, leaving Redis none the wiser
#   race COUNT COMMAND...       runs copies at once; sets $output to their statuses, as "1x0 19x75"
#   calls COMMAND               how often Redis has run it, since `redis CONFIG RESETSTAT`
#   snapshot                    all keys with their contents, and whether they expire
#   state_key NAME              backdate NAME SECONDS     as if its runs and ticks were that old
#   assert_aligned HEADING...   in $output, a cell begins under each of these on every line
#   as_host HOST COMMAND...     after need_host_names, which skips the test where that is denied

# The longest tick there is, so that it does not turn while a test runs.
# shellcheck disable=SC2034
ONE_TICK=(--once-per 3650d)

status_is() {
    prints true jq "$2" < <(redlock-run --status --json "$1")
}

history_is() {
    prints true jq "$2" < <(redlock-run --history --json "$1")
}

assert_status_is() {
    assert_json <(redlock-run --status --json "$1") "$2"
}

assert_history_is() {
    assert_json <(redlock-run --history --json "$1") "$2"
}

assert_output_is() {
    assert_json <(echo "${output-}") "$1"
}

outcomes() {
    redlock-run --history --json "$1" | jq -r 'map(.outcome) | join(" ")'
}

enqueue() {
    local ahead
    ahead=$(redlock-run --status --json "$2" | jq .waiters)
    spawn "$1" redlock-run -w forever "${@:3}" "$2" stamper stamps "$1" 30
    wait_for status_is "$2" ".waiters > $ahead"
}

crash() {
    local keeper
    keeper=$(keeper_of "$1")
    kill -STOP "$keeper"
    kill_tree "$(pid_of "$1")"
    await "$1"
    wait_for is_dead "$keeper"
}

race() {
    local racer statuses=()
    for ((racer = 0; racer < $1; racer++)); do
        spawn "racer$racer" "${@:2}"
    done
    for ((racer = 0; racer < $1; racer++)); do
        await "racer$racer"
        statuses+=("${status-}")
    done
    output=$(printf '%s\n' "${statuses[@]}" | sort -n | uniq -c | awk '{ print $1 "x" $2 }' | xargs)
}

calls() {
    redis INFO commandstats | awk -F '[:=,]' -v name="cmdstat_$1" '
        $1 == name { count = $3 } END { print count + 0 }'
}

snapshot() {
    redis EVAL "
        local keys = redis.call('KEYS', '*')
        for i, key in ipairs(keys) do
            local content = redis.call('DUMP', key)
            -- Reading a large hash can reorder it.
            if redis.call('TYPE', key).ok == 'hash' then
                local words = redis.call('HGETALL', key)
                table.sort(words)
                content = table.concat(words, ' ')
            end
            keys[i] = key .. ' ' .. redis.sha1hex(content) .. ' ' .. math.min(redis.call('PTTL', key), 0)
        end
        table.sort(keys)
        return keys" 0
}

state_key() {
    redis KEYS $'redlock:{??????}\001s'"$1"
}

backdate() {
    redis EVAL "
        local fields = redis.call('HGETALL', KEYS[1])
        for i = 2, #fields, 2 do
            local json = fields[i]
            for _, time in ipairs({'started', 'forget'}) do
                json = json:gsub('(\"' .. time .. '\":)(%d+)', function(name, ms)
                    return name .. string.format('%.0f', ms - ARGV[1] * 1000)
                end)
            end
            redis.call('HSET', KEYS[1], fields[i - 1], json)
        end" 1 "$(state_key "$1")" "$2"
}

assert_aligned() {
    local heading before row rows
    mapfile -t rows <<<"$output"
    for heading; do
        before=${rows[0]%%"$heading"*}
        for row in "${rows[@]}"; do
            [[ ${row:${#before}-2:3} == '  '[!\ ] ]] ||
                fail_with_result "nothing begins under $heading in: $row" || return
        done
    done
}

need_host_names() {
    unshare --map-root-user --uts true || skip "no user namespaces here"
}

# hostname(1) would refuse the odd ones.
as_host() {
    unshare --map-root-user --uts /usr/bin/python3 -c '
import os, socket, sys
socket.sethostname(os.fsencode(sys.argv[1]))
os.execvp(sys.argv[2], sys.argv[2:])' "$@"
}
