#!/usr/bin/env bats
# Only the owner lets go: a holder that has lost its key stops, and touches nobody else's.

load ../../support/helpers

assert_successor_untouched() {
    assert prints successor redis GET redlock:job
    assert prints -1 redis PTTL redlock:job
}

@test "key replaced: the job is stopped with 125, and the successor's key left alone" {
    hold holder --kill-after 200ms job
    redis SET redlock:job successor
    await holder
    assert_status 125
    assert_one_line
    assert_says lost
    assert job_is_dead holder
    assert_successor_untouched
}

@test "key replaced just before the job ends: the release notices, and deletes nothing" {
    run redlock-run job redis-cli -p "$PORT" SET redlock:job successor
    assert_status 125
    assert_successor_untouched
}

@test "key deleted on an unbroken connection: the lock is lost, not taken again" {
    hold holder --kill-after 200ms job
    redis DEL redlock:job
    await holder
    assert_status 125
    assert job_is_dead holder
    assert is_unlocked job
}

@test "key replaced by one of another type: 125, and it is left alone" {
    hold holder --kill-after 200ms job
    printf '%s\n' MULTI 'DEL redlock:job' 'RPUSH redlock:job item' EXEC | redis
    await holder
    assert_status 125
    assert prints item redis LRANGE redlock:job 0 -1
}

@test "a successor with the same --token is still somebody else" {
    start_proxy
    hold first --url "$PROXY_URL" --token shared --kill-after 200ms job
    proxy silence
    redis FLUSHALL
    hold second --token shared job
    proxy resume
    await first
    assert_status 125
    assert is_locked job
    finish second
    assert_status 0
}

@test "a holder that reconnects does not take back a lock that was granted meanwhile" {
    start_proxy
    hold holder --url "$PROXY_URL" --kill-after 200ms job
    proxy refuse
    servers restart "$PORT"
    redlock-run job true
    proxy resume
    await holder
    assert_status 125
    assert is_unlocked job
}

@test "on a lost lock the job gets a third of the ttl at most, whatever --kill-after says" {
    hold holder --ttl 2s --kill-after 1h job
    redis DEL redlock:job
    await holder
    assert_status 125
    assert job_is_dead holder
}

@test "a lost lock outranks --max-runtime" {
    run redlock-run --max-runtime 1s job -c "trap 'redis-cli -p $PORT DEL redlock:job' TERM
        sleep 60 & wait"
    assert_status 125
}

@test "once a rival has the lock, the job's grace is cut short" {
    # The usual grace would be an hour, and outlast the test.
    hold holder --ttl 3h --kill-after 1h job
    redis FLUSHALL
    hold rival job
    await holder
    assert_status 125
    assert job_is_dead holder
    finish rival
    assert_status 0
}
