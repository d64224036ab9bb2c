#!/usr/bin/env bats
# The kit itself. Staged crashes and failovers must lose what they should, or the tests that use
# them would pass without proving anything.

load ../../support/helpers

setup() {
    isolate
}

@test "a crash goes back to the snapshot, and a slow load adds no keys" {
    start_redis
    redis SET key old
    servers snapshot "$PORT"
    redis SET key new
    servers crash "$PORT"
    wait_for prints old redis GET key

    need_redis_7 'to answer during a slow load'
    servers crash-slowly 2 "$PORT"
    run redis GET key
    assert_says LOADING
    wait_for prints old redis GET key
    assert prints 1 redis DBSIZE
}

@test "an endpoint fails over with or without the latest writes" {
    start_endpoint
    redis SET key first
    endpoint fail_over dead
    assert prints first redis-cli -p "$ENDPOINT_PORT" GET key

    endpoint rejoin
    endpoint lag
    redis SET key second
    endpoint fail_over alive
    assert prints first redis-cli -p "$ENDPOINT_PORT" GET key
    assert prints second redis_at "${PORTS[1]}" GET key
}

@test "a false clock starts, whatever a killed one with the same pid has left behind" {
    run -0 bash -c 'touch "/dev/shm/sem.faketime_sem_$$"; exec faketime -f "@2030-06-01 00:00:00" date +%Y'
    assert test "$output" = 2030
}
