#!/usr/bin/env bats
# The nodes put back the ticks that Redis has forgotten, and only those that have started.

load ../../support/helpers
load ../../support/forgetting
load ../../support/locks

setup() {
    isolate
}

watched() {
    redlock-run --health --json | jq -r 'map(.name + ":" + .health) | join(" ")'
}

# runs_once TOPOLOGY BEFORE FAULT...: a node that only lost the tick is the first to ask again.
runs_once() {
    start_on "$1"
    "$2"
    on winner fire job
    on loser fire job
    "${@:3}"
    for node in loser newcomer winner; do
        on "$node" fire job --redis-timeout 20s
    done
    assert_runs job 1
    assert_equal "$(outcomes job)" succeeded
}

# puts_back_all TOPOLOGY
puts_back_all() {
    start_on "$1"
    for name in one two three; do
        on a fire "$name"
    done
    flush_masters
    on a fire two
    assert_equal "$(watched)" 'one:ok three:ok two:ok'
    for name in one two three; do
        on newcomer fire "$name"
        assert_runs "$name" 1
    done
}

@test "a tick runs once across a crash of one server" {
    runs_once single snapshot_masters crash_masters
}

@test "and across a crash behind an endpoint" {
    runs_once endpoint snapshot_masters crash_masters
}

@test "and across a crash of a whole quorum" {
    runs_once quorum snapshot_masters crash_masters
}

@test "and across a crash of Sentinel's master" {
    runs_once sentinel snapshot_masters crash_masters
}

@test "and across a crash of a cluster's masters" {
    runs_once cluster snapshot_masters crash_masters
}

@test "and when an endpoint promotes a lagging replica" {
    runs_once endpoint stop_replicating promote_replica alive
}

@test "and when Sentinel promotes a lagging replica" {
    runs_once sentinel stop_replicating promote_replica dead
}

@test "and when a cluster promotes a lagging replica" {
    runs_once replicated-cluster stop_replicating promote_replica dead
}

@test "a replica in step carries ticks, holds and pauses without any memory" {
    start_on endpoint
    export REDLOCK_STATE_DIR=none
    fire job
    token=$(redlock-run --acquire --ttl 1h held)
    redlock-run --pause paused
    promote_replica dead
    fire job
    assert_runs job 1
    for name in held paused; do
        run redlock-run "$name" true
        assert_status 75
    done
    assert redlock-run --release --token "$token" held
}

@test "without a memory the tick does run again, so the memory is what these tests prove" {
    start_on single
    on a fire job
    crash_masters
    on a fire job --state-dir none
    assert_runs job 2
}

@test "after a flush, one job's call puts back all the node's jobs" {
    puts_back_all single
}

@test "also in a quorum" {
    puts_back_all quorum
}

@test "also on all shards of a cluster" {
    puts_back_all cluster
}

@test "a node also puts back its jobs if another node has found the loss first" {
    start_on single
    for node in a b c; do
        on "$node" fire shared
        on "$node" fire "only-$node"
    done
    flush_masters
    on a fire shared
    on b fire shared
    assert_equal "$(watched)" 'only-a:ok only-b:ok shared:ok'

    flush_masters
    on newcomer fire shared
    on c fire shared
    assert_equal "$(watched)" 'only-c:ok shared:ok'
}

@test "after a crash, any run puts the node's jobs back" {
    start_on single
    on a fire job
    crash_masters
    on a redlock-run plain true
    on newcomer fire job
    assert_runs job 1
}

@test "a node puts its jobs back once for each loss" {
    start_on single
    start_proxy
    export REDLOCK_URL=$PROXY_URL
    for node in a b; do
        on "$node" fire one
        on "$node" fire two
    done
    flush_masters
    on a fire one
    on b fire one
    for node in a b; do
        proxy clear
        on "$node" fire one
        on "$node" fire two
        assert prints 2 proxy requests
    done
}

@test "a success that a crash has undone is not rerun, once its node has been back" {
    start_on single
    on a hold winner --ttl 2s "${ONE_TICK[@]}" job
    snapshot_masters
    finish winner
    crash_masters
    wait_for is_unlocked job
    run on a redlock-run "${ONE_TICK[@]}" job touch again
    run on b redlock-run "${ONE_TICK[@]}" --retry 2 job touch again
    assert_status 75
    refute test -e again
    assert_equal "$(outcomes job)" succeeded
}

@test "an unknown result is neither a failure nor retried" {
    start_on single
    on a hold winner --schedule @yearly job
    on b fire job
    crash winner
    flush_masters
    on b fire job --retry 2
    refute test -e job.runs
    assert_equal "$(watched)" job:ok
}

@test "a remembered failure is still retried, and its attempt counts" {
    start_on single
    run on a redlock-run "${ONE_TICK[@]}" job false
    flush_masters
    run on a redlock-run "${ONE_TICK[@]}" --retry 1 --retry-delay 1ms job printenv REDLOCK_ATTEMPT
    assert_output 2
}

@test "a tick that was presumed done is the holder's again, once it has re-asserted" {
    start_on single
    on a hold winner --ttl 3s "${ONE_TICK[@]}" job
    run on b redlock-run "${ONE_TICK[@]}" job true
    suspend_renewals winner
    flush_masters
    run on b redlock-run "${ONE_TICK[@]}" job true
    run on c redlock-run "${ONE_TICK[@]}" job true
    resume_renewals winner
    wait_for is_locked job
    crash winner
    wait_for is_unlocked job
    run on c redlock-run "${ONE_TICK[@]}" --standby 1m job echo rerun
    assert_output rerun
}

@test "a server of a quorum that restarts is repaired by the others, so a standby still reruns" {
    start_on quorum
    on a hold winner --ttl 3s "${ONE_TICK[@]}" job
    run on b redlock-run "${ONE_TICK[@]}" job true
    crash winner
    servers restart "${PORTS[2]}"
    for _ in 1 2 3; do
        run on b redlock-run "${ONE_TICK[@]}" job true
    done
    wait_for is_unlocked job
    run on b redlock-run "${ONE_TICK[@]}" --standby 1m job echo rerun
    assert_output rerun
}

@test "a tick that was skipped, paused or could not be executed is not remembered" {
    start_on single
    hold holder busy
    run on a redlock-run "${ONE_TICK[@]}" busy true
    finish holder
    redlock-run --pause paused
    run on a redlock-run "${ONE_TICK[@]}" paused true
    # A program that is open for writing fails only in exec(), after the grant.
    cp /bin/true broken
    exec 7>>broken
    run on a redlock-run "${ONE_TICK[@]}" broken ./broken
    assert_status 126
    flush_masters
    for name in busy paused broken; do
        assert prints ran on a redlock-run "${ONE_TICK[@]}" "$name" echo ran
    done
}

@test "nor is a tick that its winner has given back" {
    start_on single
    hold holder other
    on a spawn winner redlock-run "${ONE_TICK[@]}" -w 1m --lock other job touch ran
    wait_for is_locked job
    run on b redlock-run "${ONE_TICK[@]}" job touch ran
    assert_status 75
    signal winner TERM
    await winner
    finish holder
    refute test -e ran
    for node in a b; do
        flush_masters
        assert prints ran on "$node" redlock-run "${ONE_TICK[@]}" job echo ran
    done
}

@test "a remembered tick does not stand in the way of the next" {
    start_on single
    on a with_clock -120 redlock-run --cron job true
    flush_masters
    assert prints ran on a redlock-run --cron job echo ran
}

@test "a call that only its own memory refuses says so in one line, and the next is silent" {
    start_on single
    on a redlock-run "${ONE_TICK[@]}" job true
    flush_masters
    run on a redlock-run -E 0 "${ONE_TICK[@]}" job true
    assert_one_line
    assert_says "$KIT/homes/a/.local/state/redlock-run"
    run on a redlock-run -E 0 "${ONE_TICK[@]}" job true
    assert_silent
}

@test "the memory never replaces a stored schedule" {
    start_on single
    on a fire job
    flush_masters
    on b redlock-run -q --schedule @monthly job true
    on a redlock-run --once-per 1h job true
    assert_status_is job '.schedule | tostring | contains("monthly")'
}

@test "nor does it undo a --forget that Redis still knows" {
    start_on single
    for name in before after kept; do
        on a fire "$name"
    done
    redlock-run --forget before
    snapshot_masters
    crash_masters
    on a fire kept
    assert_equal "$(watched)" 'after:ok kept:ok'

    flush_masters
    redlock-run after true
    redlock-run --forget after
    on a fire kept
    assert_equal "$(watched)" 'before:ok kept:ok'
}

@test "a pause that a crash brings back says so at the first tick that it skips" {
    start_on single
    redlock-run job true
    redlock-run --pause job
    snapshot_masters
    redlock-run --resume job
    crash_masters
    run redlock-run --cron job true
    assert_one_line
    assert_says paused
    run redlock-run --cron job true
    assert_silent
}

@test "a pause of a pattern survives a failover" {
    start_on sentinel
    redlock-run --pause 'deploy-*'
    servers kill "$PORT"
    run redlock-run --redis-timeout 30s deploy-new true
    assert_status 75
    assert_says paused
}

@test "with appendonly yes, a hold and a pause survive a crash" {
    start_redis --appendonly yes --appendfsync always
    token=$(redlock-run --acquire --ttl 1h held)
    redlock-run --pause paused
    servers crash "$PORT"
    for name in held paused; do
        run redlock-run "$name" true
        assert_status 75
    done
    assert redlock-run --release --token "$token" held
}
