#!/usr/bin/env bats
# A quorum keeps ticks, holds and fences through a minority's loss of data, and what has ended stays
# ended.

load ../../support/helpers
load ../../support/locks
load ../../support/quorum
load ../../support/topologies

setup() {
    isolate
    start_abc
}

freeze() {
    redlock-run --acquire --ttl forever --token freeze job >/dev/null
}

renew_for_an_hour() {
    redlock-run --renew --token freeze --ttl 1h job
}

assert_held() {
    run redlock-run --status job
    assert_status 75
    assert_refuses 75
}

bid_in_vain() {
    assert_refuses 75
}

# is_older_than PORT SECONDS
is_older_than() {
    (($(redis_at "$1" INFO server | grep -oP 'uptime_in_seconds:\K\d+') > $2))
}

# slow_down PORT SECONDS: from now on, that server's replies are late.
slow_down() {
    start_proxy "$1"
    proxy delay "$2"
    REDLOCK_URL=${REDLOCK_URL/:$1/:$PROXY_PORT}
}

@test "a tick on two servers outlives one of them, even if the other is slow" {
    without "$C" redlock-run "${ONE_TICK[@]}" job true
    servers restart "$B"
    slow_down "$A" 0.2
    run redlock-run "${ONE_TICK[@]}" job true
    assert_status 75
    assert_silent
}

@test "a repair copies every tick, so that each server in turn can lose its data" {
    without "$C" redlock-run "${ONE_TICK[@]}" job true
    for server in "$B" "$A" "$C"; do
        redis_at "$server" FLUSHALL
        repair_all
    done
    run redlock-run "${ONE_TICK[@]}" job true
    assert_status 75
}

@test "a hold on two servers outlives one of them, and whoever asks repairs it" {
    without "$C" freeze
    servers restart "$B"
    repeat_until assert_held prints freeze redis_at "$B" GET redlock:job
    servers restart "$A"
    assert_held
    redlock-run --release --token freeze job
    assert_grants
}

@test "so does --min-hold" {
    without "$C" redlock-run --min-hold 1h job true
    servers restart "$B"
    slow_down "$A" 0.2
    repeat_until assert_held holds_at "$B" job
    assert_between 3500000 "$(redis_at "$B" PTTL redlock:job)" 3605000
}

@test "--renew repairs a server that lacks the hold" {
    without "$C" freeze
    repeat_until renew_for_an_hour holds_at "$C" job
    assert_between 3500000 "$(redis_at "$C" PTTL redlock:job)" 3605000
}

@test "a released hold does not come back with a server that missed the release" {
    freeze
    without "$C" redlock-run --release --token freeze job
    servers kill "$A"
    assert redlock-run --status job
    assert_grants "${ONE_TICK[@]}"
    run redlock-run --renew --token freeze --ttl 1h job
    assert_status 125
}

@test "nor does a revoked one come back with a snapshot" {
    freeze
    wait_for holds_at "$C" job
    redis_at "$C" SAVE
    redlock-run -q --revoke job
    restart_from_snapshot "$C"
    assert holds_at "$C" job
    servers kill "$A"
    assert redlock-run --status job
    assert_grants
}

@test "nor does one that --renew has shortened" {
    freeze
    without "$C" redlock-run --renew --token freeze --ttl 500ms job
    wait_for prints 0 redis_at "$B" EXISTS redlock:job
    servers kill "$A"
    assert_grants
}

@test "an undone claim that comes back with a snapshot does not spare its server the sitting out" {
    wait_for is_older_than "$B" 5
    redis_at "$A" SET redlock:job theirs
    servers kill "$C"
    start_proxy "$B"
    # Of the bid and its undoing, only the bid reaches B.
    proxy hold_request 1
    REDLOCK_URL=${REDLOCK_URL/:$B/:$PROXY_PORT} spawn waiter \
        redlock-run -q -w 1m --min-uptime 4s job stamper stamps waiter 1
    wait_for prints 0 proxy pending
    signal waiter STOP
    kill -STOP "$(keeper_of waiter)"
    redis_at "$B" SAVE
    restarted=$(now_ms)
    restart_from_snapshot "$B"
    redis_at "$A" DEL redlock:job
    kill -CONT "$(keeper_of waiter)" "$(pid_of waiter)"
    await waiter
    assert_status 0
    assert test $(($(now_ms) - restarted)) -ge 4000
}

@test "a server whose clock is hours off does not send the standbys away" {
    restart_with_skew "$A" 7200
    repair_all
    hold winner --kill-after 100ms "${ONE_TICK[@]}" job
    spawn standby redlock-run -v "${ONE_TICK[@]}" --standby 1m job stamper stamps standby 50
    wait_for has_said standby 'standing by'
    signal winner KILL
    await standby
    assert_status 0
    assert_turns winner standby
}

@test "a majority whose clocks are hours off refuses ticks" {
    restart_with_skew "$A" 7200
    restart_with_skew "$B" 7200
    assert_refuses 69 "${ONE_TICK[@]}"
    assert_says clock behind
}

@test "the fence grows when the server that shared a high one has forgotten it" {
    restart_with_skew "$A" 120
    repair_all
    first=$(without "$C" redlock-run job printenv REDLOCK_FENCE)
    servers restart "$B"
    slow_down "$A" 0.2
    assert test "$(redlock-run job printenv REDLOCK_FENCE)" -gt "$first"
}

@test "a flushed server gets a running job's lease back, so that another can be lost" {
    hold holder --ttl 3s job
    wait_for_renewal_at "$C" job
    redis_at "$C" FLUSHALL
    wait_for holds_at "$C" job
    wait_for is_sure "$C"
    servers kill "$A"
    assert_runs_on holder 3500
    finish holder
    assert_status 0
}

@test "a key that is deleted on a minority is put back" {
    hold holder job
    wait_for_renewal_at "$C" job
    redis_at "$C" DEL redlock:job
    wait_for holds_at "$C" job
}

@test "one server's word that the lock was lost does not spread to those that have yet to hear" {
    start_proxy "$B"
    slow_b=$PROXY_PORT
    start_proxy "$C"
    hold holder --url "127.0.0.1:$A 127.0.0.1:$slow_b 127.0.0.1:$PROXY_PORT" job
    proxy_at "$slow_b" silence
    proxy silence
    redis_at "$A" DEL redlock:job
    : >stamps.holder.finish
    wait_for prints 0 redis_at "$A" HEXISTS "$(state_key job)" holder:1
    # So that the next bid repairs.
    redis_at "$A" HDEL "$(state_key job)" sure
    repeat_until bid_in_vain is_sure "$A"
    proxy_at "$slow_b" resume
    proxy resume
    await holder
    assert_status 0
}

@test "a rival does not get in by way of a flushed server" {
    start_proxy "$B"
    REDLOCK_URL=${REDLOCK_URL/:$B/:$PROXY_PORT} without "$C" hold holder job
    proxy silence
    redis_at "$B" FLUSHALL
    slow_down "$A" 0.2
    assert_refuses 75
}

@test "--revoke finds a holder that only one server remembers" {
    start_proxy "$B"
    REDLOCK_URL=${REDLOCK_URL/:$B/:$PROXY_PORT} without "$C" hold holder --kill-after 100ms job
    proxy refuse
    servers restart "$B"
    redlock-run -q --revoke job
    assert job_is_dead holder
}

@test "racing nodes do not wait for a young server that the others can do without" {
    wait_for is_older_than "$A" 13
    servers restart "$C"
    race 20 redlock-run --min-uptime 12s --redis-timeout 30s -E 0 "${ONE_TICK[@]}" job true
    assert_output 20x0
    assert_equal "$(cat racer*.out)" ''
    assert_history_is job 'map(select(.tick)) | length == 1 and .[0].waited_ms < 9000'
}

@test "asking about a name that was never used does not make it known" {
    run redlock-run --renew --token x --ttl 1h other
    assert_status 125
    assert_reports 'map(.name) == ["job"]' --list
}

@test "damaged state on one server neither spreads nor hinders the repair of another" {
    state=$(state_key job)
    for damage in 'pause {"version":"9"}' 'sequence {}' 'tick:1:1 {}'; do
        redis_at "$C" HSET "$state" "${damage%% *}" "${damage#* }"
        redis_at "$B" FLUSHALL
        repeat_until assert_grants is_sure "$B"
        assert prints 0 redis_at "$A" HEXISTS "$state" "${damage%% *}"
        redis_at "$C" HDEL "$state" "${damage%% *}"
    done
}

@test "a repair that arrives after a further loss of data does not count" {
    start_proxy "$B"
    redis_at "$B" FLUSHALL
    # The requests are the errand's own, two readings, and then the merge.
    proxy hold_request 3
    REDLOCK_URL=${REDLOCK_URL/:$B/:$PROXY_PORT} without "$C" \
        spawn late redlock-run --renew --token unknown --ttl 1h job
    wait_for prints 0 proxy pending
    signal late KILL
    repair_all
    without "$C" freeze
    redis_at "$B" FLUSHALL
    assert prints 1 proxy deliver
    refute is_sure "$B"
}

@test "a step is not told that its hold has ended while only a minority says so" {
    freeze
    redis_at "$A" SET redlock:job other
    run -69 without "$C" redlock-run --redis-timeout 2s --within freeze job touch ran
    refute test -e ran
    assert redlock-run --within freeze job true
}

@test "a step that has given up on a divided quorum leaves nothing in the hold" {
    freeze
    redis_at "$A" SET redlock:job other
    # It gives up either in a round or between two.
    for _ in 1 2 3 4; do
        run -69 without "$C" redlock-run --ttl 8s --redis-timeout 1s --within freeze job true
    done
    redis_at "$A" DEL redlock:job
    redlock-run --within freeze job true
    redlock-run --release --token freeze job
    assert_history_is job '.[0].outcome == "succeeded"'
}

@test "a slow server decides on a step where the others differ" {
    freeze
    redlock-run --within freeze job true
    redis_at "$A" SET redlock:job other
    slow_down "$C" 1
    run -0 redlock-run --redis-timeout 30s --within freeze job true
    redis_at "$C" SET redlock:job other
    run -125 redlock-run --redis-timeout 30s --within freeze job true
}

@test "a --forget that reached only the server that had missed the grant does not hide the holder" {
    redlock-run job true
    without "$A" redlock-run --acquire --ttl forever job
    fence=$(redlock-run --status --json job | jq '.holders[0].fence')
    redis_at "$A" HSET "$(PORT=$A state_key job)" forgotten $((fence + 1000))
    assert_held
}

@test "a --forget that one server took while the others granted does not hide the holder" {
    freeze
    fence=$(redlock-run --status --json job | jq '.holders[0].fence')
    # A repair spreads it to the others.
    for port in "$A" "$B" "$C"; do
        redis_at "$port" HSET "$(PORT=$port state_key job)" forgotten $((fence + 1000))
        assert_held
    done
    redlock-run -q --revoke job
    run -125 redlock-run --within freeze job true
}
