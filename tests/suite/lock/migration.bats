#!/usr/bin/env bats
# Nodes move one by one from the URL of A to a quorum of A, B and C. Meanwhile A's word stands.

load ../../support/helpers
load ../../support/locks
load ../../support/quorum

setup() {
    isolate
    export REDLOCK_STATE_DIR=none
    start_quorum 3
    A=${PORTS[0]}
    # shellcheck disable=SC2034 # quorum.bash reads it.
    DEAD_PORT=$(servers unused-port)
    # A is the slowest, so that B and C make a majority before it answers.
    start_proxy "$A"
    proxy delay 0.1
    REDLOCK_URL=${REDLOCK_URL/:$A/:$PROXY_PORT}
    OLD=(--url "redis://127.0.0.1:$A")
    redlock-run "${OLD[@]}" job true
    redlock-run job true
}

@test "a tick runs once, whichever kind of node asks first" {
    redlock-run "${OLD[@]}" --once-per 3650d job touch first
    run -75 redlock-run --once-per 3650d job touch again
    redlock-run --once-per 3649d job touch second
    run -75 redlock-run "${OLD[@]}" --once-per 3649d job touch again
    refute test -e again
    assert test -e first -a -e second
}

@test "a holder is not overlapped, whichever kind of node it is on" {
    hold old "${OLD[@]}" job
    run -75 redlock-run job touch overlapped
    assert_says 'held by'
    finish old
    hold new job
    run -75 redlock-run "${OLD[@]}" job touch overlapped
    finish new
    refute test -e overlapped
}

@test "a hold, its release and a pause from an old node stand" {
    for name in job unused; do
        token=$(redlock-run "${OLD[@]}" --acquire --ttl 1h "$name")
        run -75 redlock-run "$name" true
        redlock-run "${OLD[@]}" --release --token "$token" "$name"
        assert redlock-run "$name" true
    done
    redlock-run "${OLD[@]}" --pause job
    run -75 redlock-run job true
    assert_says paused
}

@test "the quorum goes on when A is down" {
    servers kill "$A"
    assert redlock-run job true
}
