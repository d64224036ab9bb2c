#!/usr/bin/env bats
# --revoke: stop the holders, wherever they are, and return once they have let go.

load ../../support/helpers
load ../../support/locks

@test "the holder's whole tree is dead, and the lock free, by the time it returns" {
    hold holder --kill-after 300ms job
    run redlock-run --revoke job
    assert_status 0
    assert job_is_dead holder
    assert is_unlocked job
    assert_says "pid $(pid_of holder)"
    await holder
    assert_status 125
    assert_says revoked
    assert prints revoked outcomes job
}

@test "the job gets SIGTERM first, and cannot turn a revocation into a success" {
    spawn holder redlock-run job -c 'trap "touch told; exit 0" TERM
        sh -c "touch ready; exec sleep 600" & wait'
    wait_for test -e ready
    run redlock-run -q --revoke job
    assert_status 0
    assert_silent
    assert test -e told
    await holder
    assert_status 125
}

@test "a job that is slow to stop keeps its lock meanwhile, beyond the ttl" {
    hold holder --ttl 2s --kill-after 3s job
    contend rival job
    run redlock-run --revoke job
    assert_status 0
    await rival
    assert_turns holder rival
}

@test "the next in line gets the lock, and is not revoked in turn" {
    hold holder --kill-after 100ms job
    spawn next redlock-run -w forever job stamper stamps next
    wait_for status_is job '.waiters == 1'
    redlock-run --revoke job
    wait_for_job next
    assert_runs_on next 1500
    finish next
    assert_status 0
    assert_turns holder next
}

@test "every slot's holder is stopped" {
    hold a --limit 3 --kill-after 100ms job
    hold b --limit 3 --kill-after 100ms job
    redlock-run --acquire --ttl forever --limit 3 job
    redlock-run --revoke job
    assert job_is_dead a
    assert job_is_dead b
    assert is_unlocked job
    assert prints 'revoked revoked revoked' outcomes job
}

@test "no other lock is touched, even by a name that looks like a pattern" {
    redlock-run --acquire --ttl 1h job
    redlock-run --acquire --ttl 1h 'job*s'
    redlock-run --acquire --ttl 1h --prefix other: 'job*'
    before=$(snapshot)
    redlock-run --acquire --ttl 1h 'job*'
    redlock-run --revoke 'job*'
    assert is_unlocked 'job*'
    redis DEL "$(state_key 'job\*')"
    assert_equal "$(snapshot)" "$before"
}

@test "with a dead holder, it says that it waits for the lease, and does" {
    hold holder --ttl 5s job
    crash holder
    lapses_at=$(($(now_ms) + $(redis PTTL redlock:job)))
    run redlock-run --revoke job
    assert_status 0
    assert_says waiting lease
    assert test $(($(now_ms) + 50)) -ge "$lapses_at"
    assert is_unlocked job
}

@test "a holder that cannot hear of it is dead by the time it returns" {
    start_proxy
    hold holder --url "$PROXY_URL" --ttl 2s job
    proxy silence
    redlock-run --revoke job
    assert job_is_dead holder
}

@test "a key with no wrapper behind it is deleted" {
    token=$(redlock-run --acquire --ttl forever frozen)
    redlock-run --min-hold 1h kept true
    redis SET redlock:foreign theirs
    for name in frozen kept foreign; do
        assert timeout 20 redlock-run --revoke "$name"
        assert is_unlocked "$name"
    done
    assert prints revoked outcomes frozen
    assert prints succeeded outcomes kept
    run redlock-run --renew --token "$token" --ttl 1h frozen
    assert_status 125
}

@test "a revoked job's --min-hold is void" {
    hold holder --min-hold 1h --kill-after 100ms job
    assert timeout 20 redlock-run --revoke job
    assert is_unlocked job
}

@test "a free lock: it says so, and leaves nothing that would stop the next run" {
    run redlock-run --revoke job
    assert_status 0
    assert_says 'not held'
    assert prints 0 redis DBSIZE
}

@test "Redis down is 69" {
    servers kill "$PORT"
    run redlock-run --redis-timeout 200ms --revoke job
    assert_status 69
}

@test "a key that is not a string is the application's data, and stays" {
    redis HSET users alice 1
    redis RPUSH queue 1
    before=$(snapshot)
    for name in users queue; do
        run -64 redlock-run --prefix '' --revoke "$name"
        assert_one_line
        assert_says 'not a string'
    done
    assert_equal "$(snapshot)" "$before"
}
