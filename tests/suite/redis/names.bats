#!/usr/bin/env bats
# A lookup that takes 5 s, because the first name server is dead.

load ../../support/helpers
load ../../support/names
load ../../support/topologies

setup() {
    isolate
    name_host slow.test slow 127.0.0.1
}

@test "a slow lookup does not use up the default timeout, in any mode; an explicit one stands" {
    local modes=('job true' '--acquire --ttl 1m held' '--status other' --list --check '--pause paused'
        '--lock second first true') i
    start_sentinel
    modes+=("--url ${REDLOCK_URL//127.0.0.1/slow.test} guarded true")
    export REDLOCK_URL=slow.test:$PORT
    for i in "${!modes[@]}"; do
        # shellcheck disable=SC2086
        spawn "mode-$i" redlock-run ${modes[i]}
    done
    assert_refuses 69 --redis-timeout 2s
    assert_says resolving
    for i in "${!modes[@]}"; do
        await "mode-$i"
        assert_status 0 || fail "for ${modes[i]}"
    done
}

@test "after a slow lookup, a server that is down still ends the run" {
    assert_refuses 69 --url "slow.test:$(servers unused-port)"
    assert_says refused
}

@test "slow lookups of a cluster's seeds, and then of the node that they name" {
    need_redis_7 'to announce host names'
    name_host node.test slow 127.0.0.1
    start_cluster 0 --cluster-announce-hostname node.test --cluster-preferred-endpoint-type hostname
    assert_grants --url "redis+cluster://slow.test:${PORTS[0]},slow.test:${PORTS[1]}"
}
