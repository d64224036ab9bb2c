#!/usr/bin/env bats
# Nobody waits for a server for longer than is needed.

load ../../support/helpers
load ../../support/forgetting
load ../../support/locks
load ../../support/quorum

setup() {
    isolate
    unset REDLOCK_MIN_UPTIME
}

# first_wait NODE OPTION...: what a run says once it has been told to wait. It is then called off.
first_wait() {
    on "$1" spawn waiting redlock-run -v "${@:2}"
    wait_for has_said waiting 'earlier holders'
    signal waiting TERM
    await waiting
}

assert_does_not_wait() {
    run on "$1" redlock-run -v "${@:2}" true
    assert_status 0
    refute_says 'earlier holders'
}

# With a ttl of an hour, any evidence of an earlier life would mean a wait of 30 s or more.
grants_newcomer_soon() {
    start_on "$1"
    spawn first redlock-run --ttl 1h job true
    PATIENCE=10 await first
    assert_status 0
    assert_silent
    assert_does_not_wait newcomer --ttl 1h job
}

@test "a new server grants soon, whatever the ttl" {
    grants_newcomer_soon single
}

@test "so does a new quorum, also to --acquire" {
    grants_newcomer_soon quorum
    assert redlock-run --acquire -w 2s --ttl 1h hold
}

@test "so does a new cluster" {
    grants_newcomer_soon cluster
}

@test "so does Sentinel, and SENTINEL RESET does not make its master young" {
    grants_newcomer_soon sentinel
    for sentinel in "${SENTINEL_PORTS[@]}"; do
        redis_at "$sentinel" SENTINEL RESET main
    done
    run redlock-run -v --acquire -w 20s --ttl 1h hold
    assert_status 0
    refute_says 'earlier holders'
}

@test "a plain run on a settled server costs two round trips, with or without a memory" {
    start_redis --appendonly yes
    start_proxy
    on a redlock-run --url "$PROXY_URL" job true
    for node in a newcomer; do
        proxy clear
        assert_does_not_wait "$node" --url "$PROXY_URL" job
        assert prints 2 proxy round_trips
    done
}

@test "once anybody has waited for a master, no other lock does, be it new or idle" {
    start_on single
    on a redlock-run --min-uptime 0 idle true
    on b redlock-run --min-uptime 0 job true
    snapshot_masters
    crash_masters
    on c redlock-run --ttl 2s job true
    assert_does_not_wait a --ttl 2s idle
    assert_does_not_wait b --ttl 2s new
    assert_does_not_wait newcomer --ttl 2s newer
}

@test "a server that restarted hours ago is not young, though nobody has seen it" {
    start_redis --appendonly yes
    redlock-run --min-uptime 0 job true
    servers kill "$PORT"
    restart_with_skew "$PORT" 0
    set_skew "$PORT" $((3 * 3600))
    assert_does_not_wait newcomer job
    run redlock-run -v other true
    refute_says 'earlier holders'
}

@test "one server is young for the ttl, but for 30 s at most" {
    start_on single
    on a redlock-run --min-uptime 0 job true
    crash_masters
    first_wait a --ttl 1h job true
    assert_matches 'waiting (2[0-9]|30)(\.[0-9]+)?s'
    first_wait a --ttl 15s job true
    assert_matches 'waiting (1[0-5]|[5-9])(\.[0-9]+)?s'
    assert_does_not_wait a --min-uptime 0 job
}

@test "a quorum is young for the whole ttl, but --acquire counts as 30 s" {
    start_on quorum
    on a redlock-run --min-uptime 0 job sleep 0.1
    crash_masters
    first_wait a --ttl 1h job true
    assert_matches 'waiting (59m|1h)'
    first_wait a --acquire --ttl 1h job
    assert_matches 'waiting (2[0-9]|30)(\.[0-9]+)?s'
}

@test "a node is not told that it waits for its memory, if the word is another node's" {
    start_redis --appendonly yes
    on a redlock-run --min-uptime 0 job true
    servers restart "$PORT"
    first_wait a other true
    assert_says "$KIT/homes/a"
    first_wait newcomer new true
    refute_says "$KIT/homes"
}
