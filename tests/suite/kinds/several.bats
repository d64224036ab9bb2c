#!/usr/bin/env bats
# --lock: a command that needs several locks.

load ../../support/helpers
load ../../support/kinds
load ../../support/locks

assert_none_held() {
    assert prints '' redis KEYS 'redlock:[a-z]*'
}

@test "the variables and the history belong to NAME alone, which alone may be shared" {
    hold reader -s b
    assert prints b redlock-run -s --lock a --lock c --lock a b printenv REDLOCK_NAME
    assert prints succeeded outcomes b
    assert prints '' outcomes a
    run redlock-run -s --lock b a true
    assert_status 75
    assert_says 'redlock-run: b: busy'
}

@test "a bad --lock is 64" {
    for options in '--lock job' '--lock=' "$(printf -- '--lock %s ' {1..9})" \
        '--acquire --ttl 1m --lock a'; do
        read -ra words <<<"$options"
        run redlock-run "${words[@]}" job
        [[ $options == --acquire* ]] || run redlock-run "${words[@]}" job true
        assert_status 64
        assert_says --lock
    done
    run redlock-run --lock $'a\nb' job true
    assert_status 64
    assert prints 0 redis DBSIZE
}

@test "one lock is renewed while another is awaited" {
    hold holder b
    spawn both redlock-run -q -w 1m --ttl 1s --lock b a touch ran
    wait_for is_locked a
    assert_runs_on holder 2500
    assert is_locked a
    finish holder
    await both
    assert_status 0
    assert_history_is a '.[0].waited_ms >= 2500'
    assert_none_held
}

@test "giving up, or a signal, leaves none held" {
    redis SET redlock:~ theirs
    run redlock-run -w 300ms --lock '~' --lock b a touch ran
    assert_status 75
    assert_none_held
    spawn waiter redlock-run -w 1m --lock '~' --lock b a touch ran
    wait_for is_locked b
    signal waiter TERM
    await waiter
    assert_status 143
    assert_none_held
    refute test -e ran
}

@test "a lock that is lost during the wait ends it, and leaves none held" {
    redis SET redlock:~ theirs
    spawn waiter redlock-run -w 1m --lock '~' --lock b a touch ran
    wait_for is_locked b
    redis DEL redlock:a
    await waiter
    assert_status 125
    assert_says 'lock a was lost'
    assert_none_held
}

@test "a waiter whose leases lapse in an outage starts over" {
    start_proxy
    redlock-run --acquire --ttl 1h --token theirs b
    spawn waiter redlock-run -q --url "$PROXY_URL" -w 5m --ttl 1s --lock b a touch ran
    wait_for is_locked a
    proxy refuse
    wait_for is_unlocked a
    proxy resume
    redlock-run --release --token theirs b
    await waiter
    assert_status 0
    assert test -e ran
}

@test "a waiter that starts over after an outage still runs its tick" {
    start_proxy
    redlock-run --acquire --ttl 1h --token theirs b
    spawn waiter redlock-run --url "$PROXY_URL" "${ONE_TICK[@]}" -w 5m --redis-timeout 1s --ttl 1s \
        --lock b a touch ran
    wait_for is_locked a
    proxy refuse
    wait_for is_unlocked a
    wait_for has_said waiter 'a: waiting for Redis, for up to 4m'
    proxy resume
    redlock-run --release --token theirs b
    await waiter
    assert_status 0
    assert test -e ran
}

@test "but not a tick that Redis may have forgotten meanwhile" {
    require_preload
    start_proxy
    redlock-run --acquire --ttl 1h --token theirs b
    # This clock does an hour in six seconds, and begins behind so as to stay near Redis's.
    spawn waiter faketime -f '-55m x600' redlock-run --url "$PROXY_URL" --once-per 10m -w 1d \
        --redis-timeout 30m --ttl 20m --lock b a touch ran
    wait_for is_locked a
    proxy refuse
    sleep 7
    redlock-run --release --token theirs b
    proxy resume
    await waiter
    assert_status 69
    assert_says 'no answer for over an hour'
    refute test -e ran
}

@test "also if another job has had its lock meanwhile, and took it for vanished" {
    start_proxy
    redlock-run --acquire --ttl 1h --token theirs b
    spawn waiter redlock-run -q --url "$PROXY_URL" "${ONE_TICK[@]}" -w 5m --ttl 1s --lock b a touch ran
    wait_for is_locked a
    proxy refuse
    redlock-run -w 1m --lock a other true
    proxy resume
    redlock-run --release --token theirs b
    await waiter
    assert_status 0
    assert test -e ran
}

@test "a waiter that cannot give its locks back to start over ends with 69, or on a signal" {
    start_proxy
    redlock-run --acquire --ttl 1h --token theirs z
    spawn brief redlock-run --url "$PROXY_URL" "${ONE_TICK[@]}" -w 4s --redis-timeout 1s --ttl 1s \
        --lock z a touch ran
    spawn patient redlock-run --url "$PROXY_URL" "${ONE_TICK[@]}" -w 1h --ttl 1s --lock z b touch ran
    wait_for is_locked a
    wait_for is_locked b
    proxy refuse
    await brief
    assert_status 69
    signal patient TERM
    await patient
    assert_status 143
    refute test -e ran
}

@test "the command is stopped if any lock is lost or revoked" {
    hold lost --kill-after 100ms --lock b --lock c a
    redis DEL redlock:b
    await lost
    assert_status 125
    assert_says '--lock b'
    assert job_is_dead lost
    assert_none_held

    hold revoked --kill-after 100ms --lock b a
    redlock-run -q --revoke b
    await revoked
    assert_status 125
    assert prints 'revoked lost' outcomes a
}

@test "a lock that is taken over just before the end is noticed" {
    run redlock-run --lock b a redis-cli -p "$PORT" SET redlock:b theirs
    assert_status 125
    assert prints lost outcomes a
}

@test "a lock that an enclosing run has by --lock is refused" {
    run timeout 20 redlock-run --lock b a redlock-run -w 1m --lock b c true
    assert_status 64
    assert_says enclosing
}

@test "a tick is not used up by a run that never started" {
    hold holder db
    run redlock-run "${ONE_TICK[@]}" --lock db vacuum touch ran
    assert_status 75
    finish holder
    redlock-run "${ONE_TICK[@]}" --lock db vacuum touch ran
    assert test -e ran
}

@test "two scheduled jobs that share a lock each run once, never together, and in silence" {
    for node in {1..5}; do
        for job in backup vacuum; do
            spawn "$job$node" redlock-run --schedule @yearly -q -w 1m --lock db "$job" \
                stamper stamps "$job" 300
        done
    done
    for node in {backup,vacuum}{1..5}; do
        await "$node"
        assert_status 0
        assert_silent
    done
    assert_apart backup vacuum
    assert prints succeeded outcomes backup
    assert prints succeeded outcomes vacuum
}

@test "two runs with ticks, each of which needs the other's lock, do not deadlock" {
    # Each has its own lock by the time that it asks for the other's.
    redlock-run --acquire --ttl 1h --token gate 0
    redlock-run --acquire --ttl 1h --token gate 1
    spawn a redlock-run -q "${ONE_TICK[@]}" -w 1m --lock 0 --lock b a stamper stamps a 50
    spawn b redlock-run -q "${ONE_TICK[@]}" -w 1m --lock 1 --lock a b stamper stamps b 50
    wait_for status_is 0 '.waiters == 1'
    wait_for status_is 1 '.waiters == 1'
    assert prints 2 redis EXISTS redlock:a redlock:b
    redlock-run --release --token gate 0
    redlock-run --release --token gate 1
    for label in a b; do
        await "$label"
        assert_status 0
        assert prints succeeded outcomes "$label"
    done
    assert_apart a b
}
