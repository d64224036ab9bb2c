#!/usr/bin/env bats
# The staged crashes and failovers lose what they should. Otherwise the tests that use them would
# pass without proving anything.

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
