#!/usr/bin/env bats
# What a queue costs Redis, counted in requests and commands.

load ../../support/helpers
load ../../support/locks

drain() {
    spawn "drain$1" "$SUPPORT/waiters.py" "$PORT" "$1"
    PATIENCE=300 await "drain$1"
    assert_status 0
    assert_output_is '.failures == 0 and .in_order'
}

@test "a long queue gets through in order, at a cost per waiter that does not grow" {
    drain 20
    commands_per_request=$(jq '.commands / .requests' <<<"$output")
    drain "${WAITERS:-200}"
    # A turn is an acquire and a release. Until then a waiter makes rounds of two requests. If it
    # finds the lock between two holders, it is back when the first waiter's place may end: in 0.8 s.
    assert_output_is '.requests / .count <= 4 + 2.5 * .seconds'
    assert_output_is ".commands / .requests <= 1.5 * $commands_per_request"
}

@test "idle waiters make about one request a second each" {
    hold holder job
    start_proxy
    for label in {1..10}; do
        enqueue "$label" job --url "$PROXY_URL"
    done
    wait_for has_said 10 waiting
    started=$(now_ms)
    proxy clear
    assert_runs_on holder 4000
    requests=$(proxy requests)
    # The window may cut through one more round of two requests.
    assert_between 10 "$requests" $((10 * (($(now_ms) - started) * 12 / 10000 + 2)))
}
