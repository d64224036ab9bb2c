#!/usr/bin/env bats
# -w: a fair queue, and every way of leaving it.

load ../../support/helpers
load ../../support/locks

assert_all_succeed() {
    local label
    for label; do
        await "$label"
        assert_status 0
    done
}

hold_by_token() {
    redlock-run --acquire --ttl 1h --token held job
}

release_by_token() {
    redlock-run --release --token held job
}

# The distinct keys that MONITOR has seen COMMAND use.
keys_of() {
    grep -o "\"$1\" \"[^\"]*\"" monitor.out | cut -d ' ' -f 2 | sort -u
}

@test "a free lock is taken at once, in silence" {
    for option in -w --wait --timeout; do
        run redlock-run "$option" 1h job echo ran
        assert_status 0
        assert_output ran
    done
}

@test "waiters run in the order they came, and leave no queue behind" {
    hold holder job
    for label in a b c d; do
        enqueue "$label" job
    done
    finish holder
    assert_all_succeed a b c d
    assert_turns holder a b c d
    assert_status_is job '.waiters == 0 and .held == false and .last_run.waited_ms > 0'
    wait_for prints "$(state_key job)" keys_of_locks
}

@test "a release wakes the next in line, and nobody else" {
    spawn monitor redis MONITOR
    wait_for has_said monitor OK
    hold_by_token
    spawn first redlock-run -w forever job stamper stamps first
    wait_for has_said monitor BLPOP
    wake_key=$(keys_of BLPOP)
    enqueue second job
    enqueue third job

    release_by_token
    wait_for_job first
    redis ECHO the-end
    wait_for has_said monitor the-end
    assert_equal "$(keys_of RPUSH)" "$wake_key"
}

@test "a waiter that comes back for more goes to the end of the line" {
    spawn greedy sh -c 'redlock-run job stamper stamps once &&
        redlock-run -w forever job stamper stamps twice 30'
    wait_for_job once
    enqueue a job
    enqueue b job
    touch stamps.once.finish
    assert_all_succeed greedy a b
    assert_turns once a b twice
}

@test "after 2 s a waiter tells the holder and its place, then only what changes" {
    hold holder job
    enqueue first job --quiet
    started=$(now_ms)
    enqueue second job
    wait_for has_said second 'number 2'
    assert test $(($(now_ms) - started)) -ge 1900
    assert_runs_on holder 2100
    run cat second.out
    assert_one_line
    assert_says 'redlock-run: job: ' "$HOSTNAME" "pid $(pid_of holder)"
    refute test -s first.out

    signal first TERM
    wait_for has_said second 'number 1'
}

@test "at its deadline a waiter gives up with 75, or -E, and leaves the line" {
    hold holder job
    started=$(now_ms)
    run redlock-run -w 500ms job touch ran
    assert_between 490 $(($(now_ms) - started)) 5000
    assert_status 75
    assert_says "pid $(pid_of holder)"
    assert_status_is job '.waiters == 0'

    run redlock-run -q -E 9 -w 100ms job touch ran
    assert_status 9
    assert_silent
    refute test -e ran
}

@test "-w 0 does not wait, and the last of -n and -w counts" {
    hold holder job
    run timeout 20 redlock-run -w 0 job true
    assert_status 75
    run timeout 20 redlock-run -w forever -n job true
    assert_status 75
    enqueue waiter job -n -w forever
}

@test "the deadline holds while the lock keeps changing hands" {
    redis SET redlock:job outsider PX 60000
    # Each new holder seems about to expire, but the key is never vacant.
    spawn churn bash -c "while :; do echo SET redlock:job \$RANDOM PX 60000; sleep 0.02; done |
        redis-cli -p $PORT"
    started=$(now_ms)
    spawn waiter redlock-run -w 2500ms job touch ran
    while is_running waiter && (($(now_ms) - started < 10000)); do
        redis EVAL "for _, wake_key in ipairs(redis.call('ZRANGE', KEYS[1], 0, -1)) do
            redis.call('RPUSH', wake_key, 1) end" 1 "$(redis KEYS $'*\001ojob')"
        sleep 0.05
    done
    assert_between 2490 $(($(now_ms) - started)) 7000
    await waiter
    assert_status 75
}

@test "waiters ride out a restart of Redis, and keep their order" {
    export REDLOCK_MIN_UPTIME=2s
    hold holder --min-uptime 0 job
    for label in a b c; do
        enqueue "$label" job
    done
    servers restart "$PORT"
    wait_for status_is job '.held and .waiters == 3'
    finish holder
    assert_status 0
    assert_all_succeed a b c
    assert_turns holder a b c
}

@test "the head of the line keeps its place while it waits out a young server" {
    hold_by_token
    enqueue cautious job --min-uptime 8s
    enqueue hasty job
    release_by_token
    assert_all_succeed cautious hasty
    assert_turns cautious hasty
}

@test "a waiter outlasts an outage longer than --redis-timeout, and says so" {
    servers kill "$PORT"
    spawn waiter redlock-run -w forever --redis-timeout 500ms job touch ran
    wait_for has_said waiter Redis
    servers restart "$PORT"
    assert_all_succeed waiter
    assert test -e ran
}

@test "a wait that ends in an outage is 69, not busy" {
    hold_by_token
    enqueue waiter job -w 3s -E 0 --redis-timeout 500ms
    servers kill "$PORT"
    await waiter
    assert_status 69
    refute has_stamped waiter
}

@test "a signal ends the wait with 128+N, and gives up the place" {
    hold_by_token
    for name in TERM INT HUP; do
        enqueue waiter job -E 0
        signal waiter "$name"
        await waiter
        assert_status $((128 + $(kill -l "$name")))
        assert_status_is job '.waiters == 0'
    done
    refute has_stamped waiter
    assert prints held redis GET redlock:job
}

@test "a signal ends the wait even while Redis hangs" {
    hold_by_token
    enqueue waiter job --redis-timeout 1h
    servers freeze "$PORT"
    signal waiter TERM
    await waiter
    assert_status 143
}

@test "a waiter whose front is killed leaves the line, and never runs" {
    hold_by_token
    enqueue killed job
    keeper=$(keeper_of killed)
    track "$keeper"
    signal killed KILL
    wait_for is_dead "$keeper"
    assert_status_is job '.waiters == 0'
    refute has_stamped killed
}

@test "dead waiters delay the others by about 3 s, however many they are" {
    hold_by_token
    for label in dead1 dead2 dead3 a b; do
        enqueue "$label" job
    done
    for label in dead1 dead2 dead3; do
        crash "$label"
    done
    started=$(now_ms)
    release_by_token
    wait_for has_stamped a
    assert_between 0 $(($(now_ms) - started)) 5000
    assert_all_succeed a b
    assert_turns a b
}

@test "a run that does not wait takes a vacant lock regardless of the queue" {
    hold_by_token
    enqueue dead job
    crash dead
    release_by_token
    assert redlock-run job true
}

@test "a suspended waiter does not hold the line up, and gets its turn once resumed" {
    hold_by_token
    enqueue sleeper job
    enqueue other job
    kill -STOP -- "-$(pid_of sleeper)"
    release_by_token
    assert_all_succeed other
    kill -CONT -- "-$(pid_of sleeper)"
    assert_all_succeed sleeper
    assert_turns other sleeper
}

@test "a waiter gets a lock that expired" {
    hold holder --ttl 2s job
    enqueue waiter job
    crash holder
    assert_all_succeed waiter
    assert_turns holder waiter
}

@test "waiters get a lock that another program deleted, in order" {
    redis SET redlock:job outsider
    enqueue a job
    enqueue b job
    redis DEL redlock:job
    assert_all_succeed a b
    assert_turns a b
}

@test "with a tick, one of the nodes that waited runs it" {
    hold holder job
    enqueue a job "${ONE_TICK[@]}"
    enqueue b job "${ONE_TICK[@]}"
    run redlock-run "${ONE_TICK[@]}" job true
    assert_status 75
    finish holder
    assert_all_succeed a
    await b
    assert_status 75
    assert_turns holder a
}

@test "waiting for a lock that an enclosing wrapper holds is refused" {
    run timeout 20 redlock-run job redlock-run other redlock-run -w forever job touch ran
    assert_status 64
    assert_says enclosing
    refute test -e ran
}
