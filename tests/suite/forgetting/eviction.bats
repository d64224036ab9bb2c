#!/usr/bin/env bats
# Redis loses one of a lock's keys, and keeps the others.

load ../../support/helpers
load ../../support/forgetting
load ../../support/locks
load ../../support/quorum

assert_busy() {
    run redlock-run "$@" true
    assert_status 75
}

@test "volatile-lru evicts neither a scheduled job nor a sequence" {
    export REDLOCK_STATE_DIR=none
    fire job
    redlock-run --sequence 7 deploy true
    redlock-run plain true
    redis CONFIG SET maxmemory-policy volatile-lru
    redis CONFIG SET maxmemory 1
    wait_for prints '' state_key plain
    redis CONFIG SET maxmemory 0
    assert redlock-run --health job
    fire job
    assert_runs job 1
    assert_busy --sequence 5 deploy
}

@test "three shared holders carry on when only the state has gone" {
    for reader in one two three; do
        hold "$reader" -s job
    done
    redis DEL "$(state_key job)"
    assert_busy job
    wait_for status_is job '.holders | length == 3'
    for reader in one two three; do
        finish "$reader"
        assert_status 0
    done
    assert is_unlocked job
}

@test "so do an exclusive holder, and those of slots" {
    hold alone job
    hold one --limit 2 pool
    hold two --limit 2 pool
    redis DEL "$(state_key job)" "$(state_key pool)"
    assert_busy job
    wait_for status_is pool '.holders | length == 2'
    assert_busy --limit 2 pool
    for holder in alone one two; do
        finish "$holder"
        assert_status 0
    done
}

@test "a hold stands when its key has gone from one of the two servers that have it" {
    start_abc
    token=$(without "$C" redlock-run --acquire --ttl 1h job)
    redis_at "$B" DEL redlock:job
    run without "$A" redlock-run job true
    assert_status 75
    assert_busy job
    assert redlock-run --release --token "$token" job
    assert redlock-run job true
}

@test "a holder whose key was deleted is stopped, and no run starts until it has let go" {
    hold holder job
    suspend_renewals holder
    redis DEL redlock:job
    assert_busy job
    assert_busy -s job
    enqueue waiter job
    resume_renewals holder
    await holder
    assert_status 125
    await waiter
    assert_turns holder waiter
}

@test "or until its lease is over" {
    hold holder --ttl 3s job
    crash holder
    redis DEL redlock:job
    assert_busy job
    assert redlock-run -w 20s job true
    assert_equal "$(outcomes job)" 'succeeded vanished'
}

@test "--revoke ends a hold whose key was deleted" {
    redlock-run --acquire --ttl forever job
    redis DEL redlock:job
    assert_busy job
    assert redlock-run --revoke job
    assert redlock-run job true
}
