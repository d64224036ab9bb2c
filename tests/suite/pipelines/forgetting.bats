#!/usr/bin/env bats
# Steps on one server that forgets their hold, or goes back to an older copy of it.
# shellcheck disable=SC2016 # Other shells expand these.

load ../../support/helpers
load ../../support/locks
load ../../support/steps

# Returns once the step has heard of all that has happened to its hold so far.
wait_for_renewal() {
    redis CONFIG RESETSTAT
    wait_for eval '(($(calls evalsha) >= 2))'
}

@test "a step puts its hold back after a restart or a flush, for each kind" {
    for kind in -x -s --limit=2; do
        acquire job "$kind"
        step step job "${kind/--limit=2/-x}" --ttl 3s
        servers restart "$PORT"
        wait_for is_locked job
        redis FLUSHALL
        wait_for is_locked job
        run -75 redlock-run --status job
        finish step
        assert_status 0
        release job
        assert_record job succeeded 0
        rm stamps*
    done
}

@test "the hold comes back with its tick, sequence, --min-hold, latest ttl and failed step" {
    acquire job "${ONE_TICK[@]}" --sequence 7 --min-hold 10m --state-dir none
    step step job --ttl 3s
    run -3 within job -c 'exit 3'
    renew job 2h
    wait_for_renewal
    redis FLUSHALL
    finish step
    assert_status 0
    assert_between 7100 "$(redis TTL redlock:job)" 7200
    assert_status_is job '.sequence == 7'
    run -75 redlock-run "${ONE_TICK[@]}" --report report.json job true
    assert_json report.json '.outcome == "already-ran"'
    release job
    assert_record job failed 3
    assert_between 500 "$(redis TTL redlock:job)" 600
}

@test "a step that has ended since the snapshot is neither waited for nor taken for failed" {
    acquire job
    step first job --ttl 1h
    servers snapshot "$PORT"
    finish first
    renew job 2h
    step second job
    servers crash "$PORT"
    finish second
    assert_status 0
    assert_between 7100 "$(redis TTL redlock:job)" 7200
    timeout 20 redlock-run --release --token job job
    assert_record job succeeded 0
}

@test "a step that puts back only the key does not drop the steps beside it" {
    start_proxy
    acquire job
    step near job --url "$PROXY_URL" --ttl 1m
    step far job --ttl 1m
    kill -STOP "$(keeper_of far)" "$(keeper_of near)"
    redis DEL redlock:job
    proxy reset
    kill -CONT "$(keeper_of near)"
    wait_for is_locked job
    finish near
    run -124 timeout 0.5 redlock-run --release --token job job
}

@test "a step is stopped if a rival has had the lock since the flush" {
    acquire job
    step step job
    kill -STOP "$(keeper_of step)"
    redis FLUSHALL
    redlock-run job true
    kill -CONT "$(keeper_of step)"
    await step
    assert_status 125
    assert is_unlocked job
}

@test "a revoked hold that a snapshot brings back starts no step beside its successor" {
    acquire job
    servers snapshot "$PORT"
    redlock-run -q --revoke job
    hold successor job
    kill -STOP "$(keeper_of successor)"
    servers crash "$PORT"
    spawn step redlock-run -v --min-uptime 3s --within job job touch ran
    wait_for eval 'has_said step waiting || test -e ran'
    kill -CONT "$(keeper_of successor)"
    await step
    assert_status 125
    refute test -e ran
}

@test "a hold outlasts a restart, and the wait of its next step for the young server" {
    acquire job --ttl 1500ms
    servers snapshot "$PORT"
    servers crash "$PORT"
    env -u REDLOCK_MIN_UPTIME timeout 20 redlock-run --within job job true
    release job
    assert_record job succeeded 0
}
