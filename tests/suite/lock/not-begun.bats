#!/usr/bin/env bats
# A run that has its lock, but has not begun, still heeds a pause and a higher sequence.

load ../../support/helpers
load ../../support/locks

@test "a pause reaches a run that has the lock but waits for another" {
    hold holder b
    spawn waiter redlock-run -w 1m --lock b a touch ran
    wait_for is_locked a
    redlock-run -q --pause a
    wait_for prints 0 redis EXISTS redlock:a
    finish holder
    redlock-run -w 1m b true
    refute test -e ran
    redlock-run -q --resume a
    await waiter
    assert_status 0
    assert test -e ran
}

@test "so does a higher sequence that starts beside it" {
    hold holder b
    spawn waiter redlock-run -w 1m -s --sequence 1 --lock b a touch ran
    wait_for is_locked a
    redlock-run -s --sequence 2 a true
    await waiter
    assert_status 75
    refute test -e ran
}

# lose_grant OPTION...: Redis grants the waiter the lock, but the reply is lost and the link then cut.
lose_grant() {
    start_proxy
    redlock-run job true
    proxy drop_reply
    spawn waiter redlock-run --url "$PROXY_URL" "$@" job touch ran
    wait_for is_locked job
    proxy refuse
}

@test "a pause reaches a waiter that never heard of its grant" {
    lose_grant -w 1m --redis-timeout 1s
    redlock-run -q --pause job
    # The bid that is open must fail, or its repetition would count as the same one.
    wait_for test -s waiter.out
    proxy resume
    wait_for grep -q paused waiter.out
    refute test -e ran
    redlock-run -q --resume job
    await waiter
    assert_status 0
}

@test "so does a higher sequence, and the grant is given back" {
    lose_grant -w 1m --redis-timeout 1s -s --sequence 1
    redlock-run -s --sequence 2 job true
    wait_for test -s waiter.out
    proxy resume
    await waiter
    assert_status 75
    refute test -e ran
    refute is_locked job
}

@test "a sequence that is given back with its grant supersedes nobody" {
    lose_grant -w 1m --redis-timeout 1s --sequence 2
    redlock-run -q --pause job
    wait_for test -s waiter.out
    proxy resume
    wait_for grep -q paused waiter.out
    signal waiter TERM
    await waiter
    refute test -e ran
    redlock-run -q --resume job
    run -0 redlock-run --sequence 1 job touch ran
    assert test -e ran
}

@test "a higher sequence stops a grant that is asked for again within the same bid" {
    lose_grant --schedule @yearly -s --sequence 1
    redlock-run -s --sequence 2 job true
    proxy resume
    await waiter
    refute test -e ran
    refute is_locked job
}
