#!/usr/bin/env bats
# --on-failure, in every kind of ending.
# shellcheck disable=SC2016 # Quoted scripts are expanded by the job's shell.

load ../../support/helpers
load ../../support/locks
load ../../support/hosts

setup() {
    isolate
    need_nodes
    start_redis
    due_now
}

HOOK=(--on-failure 'cat >record.json; echo "$REDLOCK_OUTCOME" >>runs')

# assert_hooked OUTCOME STATUS: the hook has run once, and the call has ended with that status.
assert_hooked() {
    assert_status "$2"
    assert_ran "$1"
    assert_json record.json ".name == \"job\" and .outcome == \"$1\""
    rm runs record.json
}

@test "the hook runs after a failure, a signal, a timeout, and a command that cannot be executed" {
    run redlock-run "${HOOK[@]}" job -c 'exit 3'
    assert_json record.json '.exit_code == 3'
    assert_hooked failed 3
    run redlock-run "${HOOK[@]}" job -c 'kill -KILL $$'
    assert_hooked failed 137
    run redlock-run "${HOOK[@]}" --max-runtime 50ms job sleep 30
    assert_hooked timed-out 124
    run -127 redlock-run "${HOOK[@]}" "${DAILY[@]}" --retry 2 job no-such-command
    assert_hooked not-started 127
    cp "$(type -P true)" program
    run redlock-run "${HOOK[@]}" job ./program 7>>program
    assert_hooked not-started 126
}

@test "and when the lock is revoked or lost, or one of our processes is killed" {
    hold revoked "${HOOK[@]}" --kill-after 50ms job
    redlock-run --revoke job
    await revoked
    assert_hooked revoked 125

    hold lost "${HOOK[@]}" --kill-after 50ms --ttl 2s job
    redis SET redlock:job rival
    await lost
    assert_hooked lost 125
    redis DEL redlock:job

    hold front "${HOOK[@]}" --kill-after 50ms -w 1m job
    keeper=$(keeper_of front)
    signal front KILL
    await front
    wait_for is_dead "$keeper"
    assert_hooked vanished 137

    hold keeper "${HOOK[@]}" --kill-after 50ms job
    kill -KILL "$(keeper_of keeper)"
    await keeper
    assert_hooked lost 125
}

@test "and when Redis refuses us, or cannot be reached" {
    redis CONFIG SET requirepass secret
    run redlock-run "${HOOK[@]}" job true
    assert_hooked denied 77
    servers kill "$PORT"
    run redlock-run "${HOOK[@]}" --redis-timeout 0.1 job true
    assert_hooked unavailable 69
}

@test "it does not run after a success or an ordinary refusal" {
    redlock-run "${HOOK[@]}" "${DAILY[@]}" --sequence 2 job true
    redlock-run "${HOOK[@]}" "${DAILY[@]}" job true
    run -75 redlock-run "${HOOK[@]}" --sequence 1 job true
    hold holder job
    run -75 redlock-run "${HOOK[@]}" job true
    redlock-run -q --pause job
    run -75 redlock-run "${HOOK[@]}" job true
    assert_ran
}

@test "it runs once the job is dead, under the lock, which is renewed meanwhile" {
    spawn owner redlock-run --ttl 1s --max-runtime 0.3 --kill-after 50ms \
        --on-failure 'stamper stamps hook 1500' job stamper stamps job
    wait_for_job job
    contend rival job
    await owner
    assert_status 124
    await rival
    assert_turns job hook rival
}

@test "it has the usual variables, runs for each attempt, and never changes the status" {
    REDLOCK_ON_FAILURE='echo "$REDLOCK_NAME:$REDLOCK_ATTEMPT:$REDLOCK_TICK" >>runs; exit 9' \
        run -3 redlock-run "${DAILY[@]}" --retry 1 --retry-delay 0 job -c 'exit 3'
    assert_says 'warning: --on-failure ended with status 9'
    assert_ran "job:1:$((DUE / 60))" "job:2:$((DUE / 60))"
}

@test "it never runs inside another hook" {
    REDLOCK_ON_FAILURE='echo "$REDLOCK_NAME" >>runs; redlock-run inner false' run -1 redlock-run job false
    assert_ran job
    assert prints failed outcomes inner
}

@test "a keeper that dies after its hook has begun does not have it run twice" {
    spawn owner redlock-run --on-failure 'echo hook >>runs; test -e go || sleep 30' job false
    wait_for test -e runs
    touch go
    kill -KILL "$(keeper_of owner)"
    await owner
    assert_status 1
    assert_ran hook
}
