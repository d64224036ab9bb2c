#!/usr/bin/env bats
# A running job keeps its lock when Redis forgets it, and nobody else starts meanwhile.

load ../../support/helpers
load ../../support/forgetting
load ../../support/locks

setup() {
    isolate
    unset REDLOCK_MIN_UPTIME
}

# A holder that does not renew until it is resumed. So the rival always asks first.
start_silent_holder() {
    on a hold holder --min-uptime 0 job
    suspend_renewals holder
}

# assert_rival_is_held_back NODE MS: a rival asks, and the holder stays away for MS more.
assert_rival_is_held_back() {
    on "$1" spawn rival redlock-run -v --redis-timeout 20s job stamper stamps rival 50
    wait_for has_said rival 'earlier holders'
    assert_runs_on holder "$2"
    resume_renewals holder
    await rival
    assert_status 75
    finish holder
    assert_status 0
    assert_turns holder
    redlock-run --min-uptime 0 job true
    assert_history_is job 'map(.outcome) | .[:2] == ["succeeded", "succeeded"]'
    assert_history_is job 'map(.fence) | . == (unique | reverse)'
}

# The rival is a newcomer, so only the lock's state can tell of the earlier life.
survives_crash_to_snapshot() {
    start_on "$1"
    on a redlock-run --min-uptime 0 job sleep 0.1
    snapshot_masters
    start_silent_holder
    crash_masters
    assert_rival_is_held_back newcomer 2200
}

# The lock has no state there, so only the server can tell of its promotion.
survives_lagging_replica() {
    start_on "$1"
    stop_replicating
    start_silent_holder
    promote_replica "$2"
    assert_rival_is_held_back newcomer 2200
}

@test "a crash of one server" {
    survives_crash_to_snapshot single
}

@test "a crash behind an endpoint" {
    survives_crash_to_snapshot endpoint
}

@test "a crash of a whole quorum" {
    survives_crash_to_snapshot quorum
}

@test "a crash of Sentinel's master, which is back before a failover" {
    survives_crash_to_snapshot sentinel
}

@test "a crash of a cluster's masters" {
    survives_crash_to_snapshot cluster
}

@test "an endpoint promotes a lagging replica, and the old primary is dead" {
    survives_lagging_replica endpoint dead
}

@test "an endpoint promotes a lagging replica, and the old primary lives on" {
    survives_lagging_replica endpoint alive
}

@test "a cluster promotes a lagging replica" {
    survives_lagging_replica replicated-cluster dead
}

@test "a slow load does not use up a server's youth, even if every key in it has expired" {
    need_redis_7 'to answer during a slow load'
    start_on single
    start_silent_holder
    servers crash-slowly 4 "$PORT"
    assert_rival_is_held_back newcomer 0
}

@test "after an empty restart, a node that knew the old server waits, and names its memory" {
    start_on single
    on b redlock-run --min-uptime 0 other true
    start_silent_holder
    servers restart "$PORT"
    assert_rival_is_held_back b 2200
    assert_equal "$(grep -c "$KIT/homes/b/.local/state/redlock-run" rival.out)" 1
}

@test "a holder follows an endpoint away from a primary that lives on" {
    start_on endpoint
    hold holder --min-uptime 0 --ttl 3s job
    endpoint fail_over alive
    contend rival --ttl 3s job
    assert_runs_on holder 4000
    finish holder
    assert_status 0
    await rival
    assert_turns holder rival
}

@test "a release that reaches only the old primary is repeated on the new one" {
    start_on endpoint
    hold holder --min-uptime 0 job
    endpoint fail_over alive
    finish holder
    assert_status 0
    assert is_unlocked job
    assert_equal "$(outcomes job)" succeeded
}

@test "a job lives through a failover to a replica in step" {
    start_on endpoint
    start_silent_holder
    promote_replica dead
    run redlock-run job true
    assert_status 75
    resume_renewals holder
    finish holder
    assert_status 0
    assert is_unlocked job
}

@test "a waiter and a standby do not take the lock on the primary that the holder has left" {
    start_on endpoint
    on a hold holder --min-uptime 0 --ttl 3s "${ONE_TICK[@]}" job
    on b enqueue waiter job --ttl 3s
    # It would not stand by for a call from an earlier minute on its own host.
    on c spawn standby with_clock -120 redlock-run -v --ttl 3s "${ONE_TICK[@]}" --standby 1m \
        job stamper stamps standby 50
    wait_for has_said standby 'standing by'
    endpoint fail_over alive
    wait_for prints 0 redis_at "${PORTS[0]}" EXISTS redlock:job
    assert_runs_on holder 1000
    finish holder
    assert_status 0
    await waiter
    await standby
    assert_turns holder waiter
}

@test "a primary that has only lost its replica still serves holders and waiters" {
    start_on endpoint
    hold holder --min-uptime 0 job
    enqueue waiter job
    servers kill "$REPLICA"
    assert_runs_on holder 2200
    finish holder
    assert_status 0
    await waiter
    assert_status 0
    assert_turns holder waiter
}

@test "a job carries on through a flush" {
    start_on single
    hold holder --min-uptime 0 --ttl 2s job
    flush_masters
    wait_for is_locked job
    run redlock-run job true
    assert_status 75
    finish holder
    assert_status 0
    assert_silent
    fence=$(redlock-run --history --json job | jq '.[0].fence')
    flush_masters
    assert test "$(redlock-run job printenv REDLOCK_FENCE)" -gt "$fence"
}

@test "if a rival has run since the flush, the job gets no grace" {
    start_on single
    spawn holder redlock-run --min-uptime 0 --kill-after 1h job \
        -c 'trap "" TERM; touch started; while :; do sleep 0.05; done'
    wait_for test -e started
    suspend_renewals holder
    flush_masters
    redlock-run --min-uptime 0 job true
    resume_renewals holder
    PATIENCE=3 await holder
    assert_status 125
}

# end_second_run_during_crash TTL MS: the snapshot has the first run, with that ttl. Redis is down
# for at least MS.
end_second_run_during_crash() {
    start_on single
    hold first --min-uptime 0 --ttl "$1" job
    snapshot_masters
    finish first
    hold second --min-uptime 0 job
    servers kill "$PORT"
    assert_runs_on second "$2"
    : >stamps.second.finish
    wait_for job_is_dead second
    crash_masters
    await second
    assert_status 0
    assert_silent
    assert is_unlocked job
    assert_equal "$(outcomes job)" succeeded
}

@test "an earlier run that a snapshot brings back is no rival" {
    end_second_run_during_crash 30s 0
}

@test "nor is it said to have vanished, if its lease has run out meanwhile" {
    end_second_run_during_crash 2s 2000
}

@test "a release outlasts a restart that is longer than the usual timeout" {
    need_redis_7 'to answer during a slow load'
    start_on single
    hold holder --min-uptime 0 "${ONE_TICK[@]}" job
    snapshot_masters
    servers crash-slowly 7 "$PORT"
    finish holder
    assert_status 0
    assert_silent
    assert_equal "$(outcomes job)" succeeded
}
