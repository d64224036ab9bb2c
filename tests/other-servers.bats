#!/usr/bin/env bats
# Kvrocks, twemproxy and HAProxy: tests/compat fetches them, and runs this.

load support/helpers
load support/topologies

setup() {
    isolate
    FRONT_PORT=$(servers unused-port)
}

await_front() {
    export REDLOCK_URL=redis://127.0.0.1:$FRONT_PORT
    wait_for prints PONG redis-cli -p "$FRONT_PORT" PING 2>/dev/null
}

start_kvrocks() {
    spawn kvrocks kvrocks --bind 127.0.0.1 --port "$FRONT_PORT" --dir "$PWD/kvrocks" \
        --lua-strict-key-accessing yes
    await_front
}

start_twemproxy() {
    start_redis
    cat >twemproxy.yml <<-END
	pool:
	  listen: 127.0.0.1:$FRONT_PORT
	  redis: true
	  timeout: 1000
	  servers:
	    - 127.0.0.1:$PORT:1
	END
    spawn twemproxy nutcracker -c twemproxy.yml -o /dev/stderr -a 127.0.0.1 -s "$(servers unused-port)"
    await_front
}

start_haproxy() {
    start_redis
    cat >haproxy.cfg <<-END
	global
	  maxconn 100
	listen redis
	  mode tcp
	  bind 127.0.0.1:$FRONT_PORT
	  timeout connect 1s
	  timeout client 5s
	  timeout server 5s
	  server only 127.0.0.1:$PORT
	END
    spawn haproxy haproxy -db -f haproxy.cfg
    await_front
}

exercise_runs() {
    assert_grants --cron
    exercise_waiting
    exercise_slots
    exercise_steps
    exercise_standby
}

exercise_outage() {
    hold holder job
    servers kill "$PORT"
    spawn waiter redlock-run -w forever other true
    run redlock-run --redis-timeout 1500ms third true
    assert_status 69
    servers restart "$PORT"
    await waiter
    assert_status 0
    wait_for_renewal_at "$PORT" job
    finish holder
    assert_status 0
}

@test "kvrocks: runs, ticks, waits, slots and steps" {
    start_kvrocks
    exercise_runs
}

@test "kvrocks: the operator's modes" {
    start_kvrocks
    exercise_operator_modes
    run redlock-run --check
    refute_says appendonly
}

@test "twemproxy: runs, ticks, waits, slots and steps" {
    start_twemproxy
    exercise_runs
}

@test "twemproxy: a holder and a waiter live through an outage" {
    start_twemproxy
    exercise_outage
}

@test "twemproxy: --check and --status work, and --list names what is lacking" {
    start_twemproxy
    assert redlock-run --status job
    run redlock-run --check
    assert_status 0
    assert_says proxy BLPOP
    run redlock-run --list
    assert_status 69
    assert_says SCAN proxy
}

@test "haproxy: runs, ticks, waits, slots and steps" {
    start_haproxy
    exercise_runs
}

@test "haproxy: the operator's modes" {
    start_haproxy
    exercise_operator_modes
}

@test "haproxy: a holder and a waiter live through an outage" {
    start_haproxy
    exercise_outage
}

@test "twemproxy: a holder lives through a restart between two of its renewals" {
    start_twemproxy
    hold holder job
    wait_for_renewal_at "$PORT" job
    servers restart "$PORT"
    wait_for_renewal_at "$PORT" job
    finish holder
    assert_status 0
}
