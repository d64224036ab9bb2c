#!/usr/bin/env bats
# --history: the last 100 runs, and the bound on what a lock stores.

load ../../support/helpers
load ../../support/locks

# repeat COUNT COMMAND...: outside bats's tracing, which would take longer than the runs.
repeat() {
    seq "$1" | xargs -I {} "${@:2}"
}

stored_bytes() {
    redis HGETALL "$(state_key job)" | wc -c
}

@test "no runs: a heading, or an empty array" {
    run redlock-run --history job
    assert_status 0
    assert_one_line
    assert prints '[]' redlock-run --history --json job
}

@test "runs come newest first, each with its outcome, in an aligned table" {
    redlock-run job true
    run redlock-run job -c 'exit 3'
    run redlock-run --max-runtime 100ms job sleep 60
    run redlock-run job redis-cli -p "$PORT" DEL redlock:job
    assert_history_is job '[.[] | .outcome, .exit_code] ==
        ["lost", 125, "timed-out", 124, "failed", 3, "succeeded", 0]'

    run redlock-run --history job
    assert_status 0
    assert_equal "${#lines[@]}" 5
    assert_aligned OUTCOME TOOK HOST PID USER PROGRAM
    assert_matches "lost .*redis-cli.*timed-out .*sleep.*failed \(3\) .*succeeded .*$HOSTNAME .*true"
}

@test "the table is in local time, and JSON in UTC" {
    redlock-run job true
    started=$(TZ=EAST-9 redlock-run --history --json job | jq '.[0].started_at | fromdate')
    assert_between $((EPOCHSECONDS - 60)) "$started" "$EPOCHSECONDS"
    TZ=EAST-9 run redlock-run --history job
    assert_says "$(TZ=EAST-9 date -d "@$started" '+%F %T')"
}

@test "a command's arguments are never stored" {
    redlock-run job true hunter2
    redlock-run job -c 'true hunter2'
    assert_history_is job 'map(.program) == ["/bin/sh", "true"]'
    run redis HGETALL "$(state_key job)"
    assert_says program
    refute_says hunter2
}

@test "a holder that died is there as vanished, once, before and after the next run" {
    hold holder --ttl 2s job
    assert prints '' outcomes job
    crash holder
    wait_for is_unlocked job
    assert prints vanished outcomes job
    redlock-run job true
    assert prints 'succeeded vanished' outcomes job
    assert_history_is job ".[1] | .pid == $(pid_of holder) and .exit_code == null"
}

@test "a run kept by --min-hold is there once, and does not vanish afterwards" {
    redlock-run --min-hold 500ms job true
    assert prints succeeded outcomes job
    wait_for is_unlocked job
    redlock-run job true
    assert prints 'succeeded succeeded' outcomes job
}

@test "skips do not crowd out runs" {
    redlock-run "${ONE_TICK[@]}" job true
    repeat 110 redlock-run --cron "${ONE_TICK[@]}" job false
    redlock-run --acquire --ttl 1h job
    repeat 110 redlock-run -q -E 0 job false
    assert prints succeeded outcomes job
}

@test "only the last 100 runs are kept, but the last success outlives them" {
    redlock-run job true
    run repeat 105 redlock-run job -c 'exit {}'
    assert_history_is job 'map(.exit_code) == [range(105; 5; -1)]'
    assert_status_is job '.last_success.outcome == "succeeded"'
}

@test "a lock's data stops growing, and expires after 90 idle days" {
    runs=10000
    ! grep -q __asan_init "$BINARY" || runs=1500
    repeat 1000 redlock-run job true
    early=$(stored_bytes)
    repeat $((runs - 1000)) redlock-run job true
    assert_between 1 "$(stored_bytes)" $((early * 105 / 100))
    assert prints "$(state_key job)" keys_of_locks
    assert_between $((89 * 86400)) "$(redis TTL "$(state_key job)")" $((90 * 86400))
}

@test "ticks are forgotten once no node can ask for them any more" {
    ticks() { redis HKEYS "$(state_key job)" | grep -c ^tick:; }
    repeat 200 redlock-run --cron --once-per 1ms job true
    assert_between 100 "$(ticks)" 200
    backdate job $((3 * 3600))
    repeat 100 redlock-run --cron --once-per 1ms job true
    assert_between 1 "$(ticks)" 110
}

@test "a run without a tick keeps the state for as long as a tick needs it" {
    redlock-run "${ONE_TICK[@]}" job true
    hold holder job
    assert_between $((3650 * 86400)) "$(redis TTL "$(state_key job)")" $((3652 * 86400))
    finish holder
    assert_between $((3650 * 86400)) "$(redis TTL "$(state_key job)")" $((3652 * 86400))
}

@test "a plain run puts the vanished holder of any slot on record" {
    token=$(redlock-run --acquire --ttl 1h --limit 2 job)
    other=$(redlock-run --acquire --ttl 1h --limit 2 job)
    redlock-run --release --token "$token" job
    redlock-run --renew --token "$other" --ttl 1s job
    wait_for is_unlocked job
    redlock-run job true
    assert prints 'succeeded vanished succeeded' outcomes job
}
