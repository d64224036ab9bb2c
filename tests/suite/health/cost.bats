#!/usr/bin/env bats
# What a look at health costs.

load ../../support/helpers
load ../../support/locks
load ../../support/quorum
load ../../support/fleet

@test "many unrelated keys need few round trips, and a plain name needs no search" {
    use single
    redlock-run --cron job true
    redis EVAL "for i = 1, 150000 do redis.call('SET', 'session:' .. i, 'x') end" 0
    start_proxy
    run -0 redlock-run --url "$PROXY_URL" --redis-timeout 1m --health
    assert_between 10 "$(proxy round_trips)" 18
    redis CONFIG RESETSTAT
    run -0 redlock-run --health job
    assert_output 'OK: 1 job: 1 ok'
    run -3 redlock-run --health unknown
    assert prints 0 calls scan
}

@test "keys with long names do not make a page of the search too large" {
    use single
    redlock-run --cron job true
    redis EVAL "for i = 1, 20000 do redis.call('SET', 'redlock:' .. ('x'):rep(500) .. i, 'x') end" 0
    run -0 redlock-run --redis-timeout 1m --health 'j*'
}

@test "a quorum's listing does not ask for INFO with each lock" {
    use quorum
    redis_everywhere EVAL "for i = 1, 200 do redis.call('SET', 'redlock:' .. i, 'x') end" 0
    redis CONFIG RESETSTAT
    run -0 redlock-run --list --json
    assert_output_is 'length == 200'
    assert_between 0 "$(calls info)" 5
}
