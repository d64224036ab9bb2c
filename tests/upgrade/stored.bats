#!/usr/bin/env bats
# An earlier release, the other, writes every kind of state that it can. Today's program then shows
# the same as that release does, and obeys what it finds. `run` in this folder runs this file once
# for each release.

# shellcheck disable=SC2034 # `without` reads DEAD_PORT.
load ../support/helpers
load ../support/locks
load ../support/quorum
load other

old() {
    other redlock-run "$@"
}

need_option() {
    [[ $(old --help) == *" $1 "* ]] || skip "this release has no $1"
}

# on_both FUNCTION: on one server, and then on a quorum.
on_both() {
    "$1"
    mkdir quorum
    cd quorum || return
    start_quorum 3
    "$1"
}

# assert_stored NAME FIELD...: shows that the test has made the old release write what it means to.
assert_stored() {
    local field
    for field in "${@:2}"; do
        wait_for has_field "$1" "$field" || return
    done
}

has_field() {
    redis HKEYS "$(state_key "$1")" | grep -qE "^$2(:|$)"
}

assert_same_view() {
    assert_both_show --status "$1"
    assert_both_show --list
}

assert_refused_as() {
    run redlock-run --report report.json "${@:2}" touch ran
    assert_json report.json ".outcome == \"$1\""
    refute test -e ran
}

history_of_every_outcome() {
    old job true
    run -3 old job -c 'exit 3'
    run -124 old --max-runtime 50ms job sleep 30
    other hold victim --kill-after 100ms job
    old --revoke job
    await victim
    old --acquire --ttl 1s job
    old -q -w 1m job true
    assert_stored job layout slots fence runs run success gone

    assert prints 'succeeded vanished revoked timed-out failed succeeded' outcomes job
    assert_both_show --history job
    assert_same_view job
    assert redlock-run --status --max-age 1h job
    redlock-run job true
    assert_history_is job 'length == 7 and (map(.fence) | . == (unique | reverse))'
}

@test "the history, the last success and the fence" {
    on_both history_of_every_outcome
}

@test "a history that has dropped its oldest runs" {
    old job true
    for _ in {1..101}; do
        old job false || true
    done
    assert_history_is job 'length == 100 and all(.outcome == "failed")'
    assert_both_show --history job
    assert_same_view job
}

@test "runs that were lost, or never started" {
    other hold loser --ttl 2s --kill-after 100ms job
    redis DEL redlock:job
    await loser
    run -127 old job ./missing
    assert_both_show --history job
    assert redlock-run job true
}

holds() {
    old --acquire --ttl forever --token freeze frozen
    old --acquire --ttl 1m --token step renewed
    old --renew --ttl 1h --token step renewed
    old --min-hold 1h kept true
    old --acquire --ttl 1h --token over released
    old --release --token over released
    for name in frozen renewed kept; do
        assert_stored "$name" holder
        assert_same_view "$name"
        assert_refused_as busy "$name"
    done
    run -125 redlock-run --renew --ttl 1h --token over released
    redlock-run --renew --ttl 1h --token freeze frozen
    redlock-run --release --token freeze frozen
    redlock-run --release --token step renewed
    redlock-run --revoke kept
    for name in frozen renewed kept released; do
        assert redlock-run "$name" true
    done
}

@test "holds: for ever, renewed, by --min-hold, and released" {
    on_both holds
}

@test "a holder and a waiter that died" {
    other hold holder --ttl 5s job
    other enqueue waiter job
    assert_status_is job '.waiters == 1 and .holders[0].held_by == "run"'
    crash waiter
    crash holder
    assert redlock-run -w 1m job true
    assert prints 'succeeded vanished' outcomes job
}

@test "the slots of a large pool" {
    for number in {1..20}; do
        old --acquire --limit 20 --ttl 1h --token "t$number" pool
    done
    assert_same_view pool
    assert_refused_as busy --limit 20 pool
    redlock-run --release --token t5 pool
    assert prints 5 redlock-run --limit 20 pool printenv REDLOCK_SLOT
}

ticks() {
    old "${ONE_TICK[@]}" succeeded true
    run -1 old "${ONE_TICK[@]}" failed false
    other hold winner --ttl 2s "${ONE_TICK[@]}" abandoned
    crash winner
    for name in succeeded failed; do
        assert_stored "$name" tick ticks-until cursor
        assert_both_show --status "$name"
        assert_refused_as already-ran "${ONE_TICK[@]}" --standby 10s "$name"
    done
    run -0 --separate-stderr redlock-run "${ONE_TICK[@]}" --standby 1m abandoned \
        printenv REDLOCK_ATTEMPT
    assert_output 2
}

@test "ticks: succeeded, failed, and left by a node that died" {
    on_both ticks
}

@test "a hold that reached only two servers of a quorum" {
    start_quorum 3
    DEAD_PORT=$(servers unused-port)
    old job true
    without "${PORTS[2]}" old --acquire --ttl forever --token freeze job
    without "${PORTS[0]}" assert_refused_as busy job
    redlock-run --release --token freeze job
    assert redlock-run job true
}

@test "a hold that --renew shortened, and that lapsed on two servers of a quorum" {
    need_option --forget
    start_quorum 3
    DEAD_PORT=$(servers unused-port)
    old job true
    old --acquire --ttl forever --token freeze job
    wait_for prints freeze redis_at "${PORTS[2]}" GET redlock:job
    without "${PORTS[2]}" old --renew --ttl 1s --token freeze job
    without "${PORTS[2]}" old -q -w 1m job true
    assert_stored job sure over lapsed
    assert without "${PORTS[1]}" redlock-run job true
}

schedules() {
    old --schedule 'CRON_TZ=Asia/Tokyo 0 3 1 1 *' yearly true
    old --acquire --ttl forever blocked
    old -q --schedule @yearly blocked true
    assert_stored yearly schedule
    assert_stored blocked unrun skips
    assert_same_view yearly
    assert_both_show --health yearly
    assert_refused_as already-ran --schedule 'CRON_TZ=Asia/Tokyo 0 3 1 1 *' yearly
    run -2 redlock-run --health --grace 0 --json blocked
    assert_output_is 'map(.health) == ["skipped"]'
    run -0 redlock-run --metrics
    assert_says 'redlock_skipped_ticks_total{name="blocked"} 1'
}

@test "schedules, and a tick that was skipped" {
    need_option --schedule
    on_both schedules
}

retries() {
    run -1 old "${ONE_TICK[@]}" --retry 1 open false
    run -1 old "${ONE_TICK[@]}" --retry 1 settled false
    old settled true
    other hold victim --kill-after 100ms "${ONE_TICK[@]}" --retry 1 revoked
    old --revoke revoked
    await victim
    assert_refused_as already-ran "${ONE_TICK[@]}" --retry 1 settled
    assert_refused_as already-ran "${ONE_TICK[@]}" --retry 1 revoked
    run -0 --separate-stderr redlock-run "${ONE_TICK[@]}" --retry 1 open printenv REDLOCK_ATTEMPT
    assert_output 2
}

@test "failed ticks: one to retry, one that a later success settled, and one revoked" {
    need_option --retry
    on_both retries
}

shared_holders() {
    old --acquire --shared --ttl 1h --token one --note 'the "first" reader' db
    old --acquire --shared --ttl 1h --token two db
    assert_stored db shared shared-slots fence:shared
    assert_same_view db
    assert_refused_as busy db
    assert redlock-run --shared db true
    redlock-run --release --token one db
    redlock-run --release --token two db
    assert redlock-run db true
}

@test "shared holders, with a note" {
    need_option --shared
    on_both shared_holders
}

pauses() {
    for name in paused limited resumed; do
        old "$name" true
    done
    old --pause --note migration paused
    old --pause --ttl 1h limited
    old --pause resumed
    old --resume resumed
    run -75 old "${ONE_TICK[@]}" paused true
    for name in paused limited; do
        assert_stored "$name" pause
        assert_same_view "$name"
        assert_refused_as paused "$name"
        redlock-run --resume "$name"
    done
    for name in paused limited resumed; do
        assert redlock-run "$name" true
    done
}

@test "pauses: without an end, for a time, and ended" {
    need_option --pause
    on_both pauses
}

sequence_and_output() {
    run -1 old --sequence 6 --keep-output job -c 'echo the cause; false'
    old --sequence 7 --keep-output job echo all is well
    assert_stored job sequence output failed-output
    assert_both_show --history job
    assert_both_show --log job
    assert_refused_as superseded --sequence 6 job
    assert redlock-run --sequence 8 job true
}

@test "the highest sequence, and kept output" {
    need_option --sequence
    on_both sequence_and_output
}

forgotten_lock() {
    old --schedule @yearly retired true
    old --forget retired
    assert_stored retired forgotten hidden
    assert_json <(redlock-run --list --json) '. == []'
    redlock-run retired true
    assert prints succeeded outcomes retired
}

@test "a lock that was forgotten" {
    need_option --forget
    on_both forgotten_lock
}
