#!/usr/bin/env bats
# --splay, and ticks of a lock with several holders.
# shellcheck disable=SC2016 # Quoted scripts are expanded by the job's shell.

load ../../support/helpers
load ../../support/locks
load ../../support/hosts

setup() {
    isolate
    need_nodes
    start_redis
    due_now
}

@test "--splay spreads twenty jobs over the nodes, though one node is the quickest" {
    for host in a b; do
        for job in job{1..20}; do
            LABEL=$host-$job spawn_on "$host" "${DAILY[@]}" --splay 4s "$job" "${JOB[@]}"
        done
    done
    assert_ends 0 {a,b}-job{1..20}
    assert_equal "$(wc -l <runs)" 20
    assert test "$(sort -u runs | wc -l)" -ge 2
}

@test "the delay is at most half the tick, and the tick is chosen before it" {
    race 6 redlock-run --splay 1h --once-per 2s -E 0 -s job -c 'echo "$REDLOCK_TICK" >>runs'
    assert_output 6x0
    assert_equal "$(sort runs | uniq -d)" ''
    assert_history_is job 'all(.waited_ms < 10000)'
}

@test "it is a setting, and is ignored without a tick and on a terminal" {
    export REDLOCK_SPLAY=10h
    timeout 20 redlock-run plain true
    spawn_on_terminal hand redlock-run "${DAILY[@]}" hand true
    await hand
    assert_status 0
    run -124 timeout 0.5 redlock-run "${DAILY[@]}" job true
    assert_history_is job '. == []'
}

@test "a call that finds the lock busy waits out the rest of the time, in silence" {
    hold earlier job
    run -0 redlock-run "${ONE_TICK[@]}" -E 0 --splay 0.6 --report report.json job true
    assert_one_line
    assert_says 'skipped this tick'
    assert_json report.json '.waited_ms >= 600'

    # The first of eight is very likely to ask long before the time is up.
    for host in {a..h}; do
        spawn_on "$host" "${DAILY[@]}" --splay 3s job "${JOB[@]}"
    done
    wait_for status_is job '.waiters > 0'
    finish earlier
    assert_ends 0 {a..h}
    assert_equal "$(wc -l <runs)" 1
}

@test "--splay does not make a call outwait an outage despite --redis-timeout" {
    servers kill "$PORT"
    for label in {a..h}; do
        spawn "$label" redlock-run "${DAILY[@]}" --splay 0.5 --redis-timeout 0.2 job true
    done
    for label in {a..h}; do
        await "$label"
        assert_status 69
        assert_one_line
    done
}

@test "with -s or --limit, each tick starts once, beside earlier ones" {
    for sharing in -s --limit=2; do
        rm -f runs
        hold "earlier$sharing" "$sharing" "${ONE_TICK[@]}" "job$sharing"
        race 8 redlock-run "$sharing" "${DAILY[@]}" "job$sharing" -c 'echo ran >>runs; sleep 0.1'
        assert_output 8x0
        assert_ran ran
    done
}

@test "with -s on a quorum, a tick starts once although two nodes claim it at the same time" {
    local urls=()
    start_quorum 3
    redlock-run -s --once-per 1ms job true
    for server in "${PORTS[@]}"; do
        start_proxy "$server"
        proxy delay 0.15
        urls+=("$PROXY_URL")
    done
    race 4 redlock-run --url "${urls[*]}" -s "${DAILY[@]}" job -c 'echo ran >>runs'
    assert_output 4x0
    assert_ran ran
}
