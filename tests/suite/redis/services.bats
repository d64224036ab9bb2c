#!/usr/bin/env bats
# What managed services and proxies do differently, imitated by the test proxy.

load ../../support/helpers
load ../../support/topologies

setup() {
    isolate
    start_redis
    start_proxy
    export REDLOCK_URL=$PROXY_URL
}

@test "where scripts may not call TIME, every mode works" {
    proxy bar_in_scripts TIME INFO
    exercise_waiting
    exercise_slots
    exercise_steps
    exercise_standby
    exercise_operator_modes
}

@test "where scripts may not call TIME, a lease is renewed, through a restart too" {
    proxy bar_in_scripts TIME
    hold holder --ttl 2s job
    assert_runs_on holder 3000
    assert_refuses 75
    finish holder
    assert_status 0

    hold second job
    servers restart "$PORT"
    wait_for_renewal_at "$PORT" job
    finish second
    assert_status 0
}

@test "where scripts may not call INFO, --min-uptime still holds newcomers back" {
    proxy bar_in_scripts INFO
    restarted=$(now_ms)
    servers restart "$PORT"
    assert redlock-run --min-uptime 3s job true
    assert test $(($(now_ms) - restarted)) -ge 3000
}

@test "where INFO is to be had neither inside a script nor outside, jobs run" {
    proxy bar_in_scripts INFO
    proxy lack TIME INFO
    assert_grants --min-uptime 1h
}

@test "behind a proxy that hangs up on what it lacks, --check works and --list names the lack" {
    proxy lack CLUSTER HELLO TIME INFO SCAN BLPOP
    exercise_waiting
    assert redlock-run --status queue
    run redlock-run --check
    assert_status 0
    assert_says 'warning' proxy BLPOP
    run redlock-run --list
    assert_status 69
    assert_says SCAN proxy
    refute_says TLS
}

@test "behind a proxy that keeps their connections, holders live through a restart but not a DEL" {
    proxy keep_clients
    hold one first
    hold two second
    servers restart "$PORT"
    wait_for_renewal_at "$PORT" first
    wait_for_renewal_at "$PORT" second
    finish one
    assert_status 0
    redis DEL redlock:second
    await two
    assert_status 125
}

has_been_asked() {
    (($(proxy connections) >= $1))
}

@test "a login that the service cannot check now is tried again, then 69 with its words" {
    redis CONFIG SET requirepass hunter2
    export REDLOCK_PASSWORD=hunter2
    proxy reject AUTH ERR service is not available
    assert_refuses 69 --redis-timeout 500ms
    assert_says 'service is not available'

    proxy clear
    spawn patient redlock-run -w forever job true
    wait_for has_been_asked 2
    proxy resume
    await patient
    assert_status 0

    proxy reject AUTH ERR invalid password
    assert_refuses 77 -w forever
}

@test "--check gives no advice on a setting that the server does not have" {
    run redlock-run --check
    assert_says appendonly
    proxy hide_info aof_enabled
    run redlock-run --check
    assert_status 0
    refute_says appendonly
}
