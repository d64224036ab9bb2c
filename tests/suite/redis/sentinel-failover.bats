#!/usr/bin/env bats
# Sentinel with two masters, or with some of its servers out: no overlap, and no needless stop.

load ../../support/helpers
load ../../support/topologies

setup() {
    isolate
    start_sentinel
    REPLICA=${PORTS[1]}
    # It would also set how long a new master is young.
    unset REDLOCK_MIN_UPTIME
}

sentinel_url() {
    local IFS=,
    echo "redis+sentinel://${*/#/127.0.0.1:}/main"
}

unlink_replica() {
    redis_at "$REPLICA" CONFIG SET masteruser nobody
    redis CLIENT KILL TYPE replica
}

fail_over() {
    wait_for prints OK redis_at "${SENTINEL_PORTS[0]}" SENTINEL FAILOVER main
    wait_for all_sentinels_name "$REPLICA"
}

all_sentinels_name() {
    local sentinel
    for sentinel in "${SENTINEL_PORTS[@]}"; do
        [[ $(redis_at "$sentinel" SENTINEL GET-MASTER-ADDR-BY-NAME main) == *$1 ]] || return
    done
}

@test "a holder that is cut off with its master is stopped before its successor starts" {
    start_network
    hold old --url "$RACK_URL" --ttl 2s job
    network strand "$PORT"
    contend new --ttl 2s job
    await new
    assert_turns old new
    await old
    assert_status 125
    assert_says 'may no longer be the master'
}

@test "a minority of sentinels cannot vouch, however the URL lists them" {
    url="redis+sentinel://127.0.0.1:${SENTINEL_PORTS[0]},localhost:${SENTINEL_PORTS[0]}/main"
    hold old --url "$url" --ttl 2s job
    # Frozen, the others fail nothing over, and the first goes on naming this master.
    servers freeze "$REPLICA" "${SENTINEL_PORTS[@]:1}"
    await old
    assert_status 125
    assert_refuses 69 --url "$url" --redis-timeout 3s --ttl 2s
}

@test "a master that is cut off grants no tick and no hold, renews none, and takes no pause" {
    token=$(redlock-run --acquire --ttl 1h steps)
    servers freeze "$REPLICA" "${SENTINEL_PORTS[@]:1}"
    assert_refuses 69 --once-per 1w --redis-timeout 2s
    run redlock-run --acquire --ttl 1h --redis-timeout 2s other
    assert_status 69
    run redlock-run --renew --token "$token" --ttl 2h --redis-timeout 2s steps
    assert_status 69
    run redlock-run --pause --ttl 1h --redis-timeout 2s other
    assert_status 69
}

@test "a new master that lacks a lease grants nothing until that lease is over" {
    start_network
    unlink_replica
    hold old --url "$RACK_URL" --ttl 8s --kill-after 100ms job
    refute holds_at "$REPLICA" job
    network strand "$PORT"
    contend new --ttl 8s job
    await new
    assert_turns old new
}

@test "after a forced failover, a lease that the new master lacks goes back to its holder" {
    start_network
    unlink_replica
    hold holder --url "$RACK_URL" --ttl 1m job
    network silence "$REPLICA"
    fail_over
    spawn rival redlock-run -v --ttl 1m job touch ran
    wait_for has_said rival waiting
    network resume "$REPLICA"
    await rival
    assert_status 75
    wait_for_renewal_at "$REPLICA" job
    finish holder
    assert_status 0
}

take_turns() {
    local turn=0
    until [[ -e enough ]]; do
        redlock-run -q -w 2s --ttl 2s job stamper stamps "$1-$((++turn))" 150 || true
        redlock-run -q --ttl 2s --once-per 200ms tick -c 'printenv REDLOCK_TICK >>ticks' || true
    done
}

@test "a forced failover under load makes no overlap, and repeats no tick" {
    for node in a b c d; do
        spawn "$node" take_turns "$node"
    done
    wait_for test -s ticks
    fail_over
    turns=$(grep -c ' job ' stamps)
    wait_for eval "((\$(grep -c ' job ' stamps) > $turns + 200))"
    touch enough
    for node in a b c d; do
        await "$node"
    done
    assert "$SUPPORT/overlap.py" stamps
    assert_equal "$(sort ticks | uniq -d)" ''
}

@test "the leader of a failover is heard before a tick is granted, though it is slow" {
    local leader=${SENTINEL_PORTS[0]}
    start_network
    # The frozen replica cannot be promoted, so the failover lasts, and only its leader knows of it.
    redis_at "$leader" SENTINEL SET main down-after-milliseconds 60000 failover-timeout 60000
    servers freeze "$REPLICA"
    assert prints OK redis_at "$leader" SENTINEL FAILOVER main
    network delay 0.2 "$leader"
    run redlock-run --url "$RACK_URL" --redis-timeout 5s --once-per 1w job touch ran
    assert_status 69
    refute test -e ran
}

@test "a slow leader's warning counts though it was asked before the bid" {
    local leader=${SENTINEL_PORTS[0]}
    start_network
    redis_at "$leader" SENTINEL SET main down-after-milliseconds 60000 failover-timeout 60000
    # With no replica connected, the bid does not wait for one first.
    servers freeze "$REPLICA"
    redis CLIENT KILL TYPE replica
    assert prints OK redis_at "$leader" SENTINEL FAILOVER main
    network delay 0.6 "$leader"
    run redlock-run --url "$RACK_URL" --redis-timeout 5s --min-uptime 0 --once-per 1w job touch ran
    assert_status 69
    refute test -e ran
}

@test "a busy lock is busy at the deadline, though each bid waits for a silent sentinel" {
    start_network
    redlock-run --min-uptime 0 --acquire --ttl 1h job
    unlink_replica
    network silence "${SENTINEL_PORTS[2]}"
    run redlock-run --url "$RACK_URL" -w 2 --acquire --ttl 1m job
    assert_status 75
}

@test "a tick and a hold are on the replica before they are granted" {
    servers freeze "$REPLICA"
    spawn tick redlock-run --redis-timeout 1m --once-per 1w job true
    wait_for eval "redis CLIENT LIST | grep -q 'flags=b .*cmd=wait'"
    servers thaw "$REPLICA"
    await tick
    assert_status 0
    assert redlock-run --acquire --ttl forever steps
    servers kill "$PORT"
    wait_for all_sentinels_name "$REPLICA"
    run redlock-run --once-per 1w job true
    assert_status 75
    run redlock-run steps true
    assert_status 75
}

@test "a dead replica and a dead sentinel stop nothing, even if the URL lists one sentinel" {
    url=$(sentinel_url "${SENTINEL_PORTS[0]}")
    hold holder --url "$url" --ttl 2s held
    servers kill "$REPLICA" "${SENTINEL_PORTS[1]}"
    assert_grants --url "$url"
    assert_grants --url "$url" --once-per 1w
    assert_runs_on holder 3000
    finish holder
    assert_status 0
    exercise_steps
}

@test "a frozen replica and a frozen sentinel stop nothing" {
    hold holder --ttl 2s held
    servers freeze "$REPLICA" "${SENTINEL_PORTS[0]}"
    assert_grants --once-per 1w
    assert_runs_on holder 3000
    finish holder
    assert_status 0
}

@test "with its replica alive, a holder needs no sentinel" {
    hold holder --ttl 2s job
    servers freeze "${SENTINEL_PORTS[@]}"
    assert_runs_on holder 3000
    finish holder
    assert_status 0
}

@test "a sentinel that names a dead master is outvoted" {
    redis_at "${SENTINEL_PORTS[0]}" SENTINEL REMOVE main
    redis_at "${SENTINEL_PORTS[0]}" SENTINEL MONITOR main 127.0.0.1 "$(servers unused-port)" 2
    assert_grants
    assert_grants --once-per 1w
    # Nor does it win a tie.
    assert_grants --url "$(sentinel_url "${SENTINEL_PORTS[@]:0:2}")"
    servers kill "${SENTINEL_PORTS[2]}"
    assert_grants
}

@test "one sentinel's restart does not make the master young again" {
    fail_over
    assert_grants --ttl 3s
    servers restart "${SENTINEL_PORTS[0]}"
    run redlock-run -v --ttl 3s job true
    assert_status 0
    refute_says waiting
}

@test "without WAIT in the ACL, the sentinels vouch, and --check warns" {
    redis ACL SETUSER default -wait
    assert_grants --once-per 1w
    exercise_steps
    run redlock-run --check
    assert_status 0
    assert_says warning +wait
}
