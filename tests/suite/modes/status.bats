#!/usr/bin/env bats
# --status: who holds a lock, and how its last run went; with --max-age, a monitoring check.

load ../../support/helpers
load ../../support/locks

assert_verdict() {
    run --separate-stderr redlock-run --status --max-age "$1" job
    assert_status "$2"
    assert_one_line
    assert_matches "^$3: job "
}

@test "a lock that was never used is free" {
    run redlock-run --status job
    assert_status 0
    assert_says job free never
    run redlock-run --status --json job
    assert_status 0
    assert_output_is '. == {name: "job", held: false, holders: [], waiters: 0,
                            last_run: null, last_success: null, health: null, schedule: null,
                            next_due: null, paused: null, waiting: [], sequence: null}'
}

@test "a held lock gives 75 or -E, with the holder's host, pid and time, and the waiters" {
    hold holder job
    enqueue a job
    enqueue b job
    run --separate-stderr redlock-run --status job
    assert_status 75
    assert_matches "held by $HOSTNAME, pid $(pid_of holder), for [0-9]+s"
    assert_matches 'waiters +2'
    run redlock-run --status -E 9 job
    assert_status 9
}

@test "in JSON a holder is a record, without its token" {
    hold holder --token hush job
    run redlock-run --status --json job
    assert_status 75
    assert_output_is ".held and (.holders | length) == 1 and (.holders[0] |
        .name == \"job\" and .host == \"$HOSTNAME\" and .pid == $(pid_of holder) and
        .user == \"$(id -un)\" and .program == \"stamper\" and .held_by == \"run\" and
        .outcome == null and .exit_code == null and .fence > 0 and .slot == 1 and
        .expires_in_ms > 0 and .expires_in_ms <= 30000)"
    refute_says hush stamps
}

@test "a user without an account is shown by number" {
    unshare --map-user=54321 true || skip "no user namespaces here"
    unshare --map-user=54321 redlock-run job true
    assert_status_is job '.last_run.user == "54321"'
}

@test "times are rounded for a glance" {
    redlock-run job -c 'exit 3' || true
    backdate job $((9 * 3600))
    redlock-run --acquire --ttl 1h job
    backdate job $((12 * 60))
    run redlock-run --status job
    assert_says ', for 12m' "failed (3), 9h ago on $HOSTNAME, took "
}

@test "a failure does not hide the last success" {
    redlock-run job true
    redlock-run job false || true
    assert_status_is job '.last_run.exit_code == 1 and .last_success.exit_code == 0'
    run redlock-run --status job
    assert_status 0
    assert_matches 'last run +failed \(1\).*last success +succeeded'
}

@test "a lock with no wrapper behind it says what holds it" {
    redlock-run --acquire --ttl forever frozen
    run redlock-run --status frozen
    assert_status 75
    assert_says --acquire 'no expiry'
    assert_status_is frozen '.holders[0] | .held_by == "acquire" and .expires_in_ms == null'

    redlock-run --min-hold 1h kept true
    run redlock-run --status kept
    assert_status 75
    assert_says --min-hold left
    assert_status_is kept '.holders[0].held_by == "min-hold" and .last_run.outcome == "succeeded"'
}

@test "another program's key is shown as such, whatever its type" {
    redis SET redlock:job theirs EX 600
    run redlock-run --status job
    assert_status 75
    assert_says 'another program' theirs
    assert_status_is job '.holders[0] | .held_by == "foreign" and .value == "theirs" and
        .host == null and .expires_in_ms > 500000'

    redis HSET redlock:hash field value
    run redlock-run --status hash
    assert_status 75
    assert_says 'another program'
}

@test "a key that was overwritten is not credited to its former holder" {
    redlock-run --acquire --ttl 1h job
    redis SET redlock:job thief
    assert_status_is job '[.holders[].held_by] == ["foreign"]'
}

@test "each holder of a slot has a line" {
    hold a --limit 3 job
    hold b --limit 3 job
    run redlock-run --status job
    assert_matches "slot 1 [^:]*pid $(pid_of a),.*slot 2 .*pid $(pid_of b),"
}

@test "a holder that died shows as vanished once its lease has lapsed" {
    hold holder --ttl 2s job
    crash holder
    wait_for is_unlocked job
    run redlock-run --status job
    assert_status 0
    assert_says free vanished
    assert_status_is job ".last_run | .outcome == \"vanished\" and .pid == $(pid_of holder)"
}

@test "a waiter that died is not counted for long" {
    redis SET redlock:job outsider
    enqueue dead job
    enqueue alive job
    crash dead
    wait_for status_is job '.waiters == 1'
}

@test "--max-age: OK while the last success is recent enough, then CRITICAL" {
    redlock-run job true
    backdate job 7200
    assert_verdict 3h 0 OK
    assert_says 2h "$HOSTNAME"
    assert_verdict 1h 2 CRITICAL
    assert_says 2h "$HOSTNAME"
}

@test "--max-age: a job that has never succeeded is CRITICAL" {
    assert_verdict 1h 2 CRITICAL
    assert_says never
    redlock-run job false || true
    assert_verdict 1h 2 CRITICAL
    assert_says 'failed (1)'
}

@test "--max-age: neither a later failure nor a holder changes the verdict" {
    redlock-run job true
    backdate job 7200
    redlock-run job false || true
    hold holder job
    assert_verdict 3h 0 OK
    assert_verdict 1h 2 CRITICAL
}

@test "--max-age: the node's clock does not matter, and --json keeps the status" {
    redlock-run job true
    backdate job 7200
    assert with_clock +86400 redlock-run --status --max-age 3h job
    run with_clock -86400 redlock-run --status --max-age 1h --json job
    assert_status 2
    assert_output_is '.last_success.outcome == "succeeded"'
}

@test "--max-age goes with --status only" {
    run redlock-run --max-age 1h job true
    assert_status 64
    assert_says --max-age
}

@test "it shows the highest sequence, who is urgent, and a hold's running steps" {
    redlock-run --sequence 812 job true
    token=$(redlock-run --acquire --urgent --ttl 1h job)
    hold step --within "$token" job
    enqueue waiter job --urgent
    assert_status_is job '.sequence == 812 and .holders[0].urgent and .waiting[0].urgent'
    run -75 redlock-run --status job
    assert_matches $'with 1 step running, urgent\n.*, urgent\n.*sequence +812'
}
