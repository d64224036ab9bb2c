#!/usr/bin/env bats
# What a run costs: round trips, wake-ups and memory.

load ../../support/helpers
load ../../support/locks

# status_total PATTERN PID...: the sum of the matching fields of /proc/PID/status.
status_total() {
    local pid
    for pid in "${@:2}"; do
        cat "/proc/$pid/status"
    done | awk -v field="$1" '$1 ~ field { total += $2 } END { print total }'
}

cpu_ticks() {
    awk '{ print $14 + $15 }' "/proc/$1/stat"
}

assert_holder_idles() {
    local pids=("$(pid_of holder)" "$(keeper_of holder)") before pid
    before=$(status_total ^voluntary_ctxt "${pids[@]}")
    assert_runs_on holder 2000
    assert_between 0 $(($(status_total ^voluntary_ctxt "${pids[@]}") - before)) 60
    for pid in "${pids[@]}"; do
        assert_between 0 "$(cpu_ticks "$pid")" 20
    done
}

@test "an uncontended run costs two round trips on one connection, and one more at a first use" {
    start_proxy
    redlock-run --url "$PROXY_URL" job true
    assert_equal "$(proxy round_trips)" 3
    assert_equal "$(proxy connections)" 1
    redlock-run --pause 'other-*'
    for option in --nonblock --cron; do
        proxy clear
        redlock-run --url "$PROXY_URL" "$option" job true
        assert_equal "$(proxy round_trips)" 2
        assert_equal "$(proxy connections)" 1
    done
}

@test "each script's text travels once to a server, at the cost of one more round trip" {
    start_proxy
    redlock-run job true
    redis SCRIPT FLUSH
    redlock-run --url "$PROXY_URL" job true
    redlock-run --url "$PROXY_URL" job true
    assert_equal "$(proxy commands)" 'EVALSHA EVAL EVAL EVALSHA EVALSHA'
    assert_equal "$(proxy connections)" 2
}

@test "a pipeline of requests to a server without the script carries the text once" {
    for name in {a..z}; do
        redlock-run "$name" true
    done
    redis SCRIPT FLUSH
    redis CONFIG RESETSTAT
    run redlock-run --list --json
    assert_output_is "map(.name) | add == \"$(printf %s {a..z})\""
    assert_equal "$(calls eval)" 1
}

@test "a holder sleeps between renewals, one a second" {
    start_proxy
    hold holder --url "$PROXY_URL" job
    proxy clear
    started=$(now_ms)
    assert_holder_idles
    assert_between 1 "$(proxy requests)" $((($(now_ms) - started) / 1000 + 2))
}

@test "a holder does not spin while Redis is down" {
    hold holder job
    servers kill "$PORT"
    assert_holder_idles
}

@test "neither process grows beyond 3 MB resident" {
    ! grep -q __asan_init "$BINARY" || skip "a sanitizer's memory is not ours"
    hold holder --cron job
    assert_runs_on holder 1200
    assert_between 1 "$(status_total VmHWM "$(pid_of holder)")" 3072
    assert_between 1 "$(status_total VmHWM "$(keeper_of holder)")" 3072
}
