#!/usr/bin/env bats
# Steps in a quorum, where one server has missed something or has forgotten it.
# shellcheck disable=SC2016 # Other shells expand these.

load ../../support/helpers
load ../../support/locks
load ../../support/steps
load ../../support/quorum
load ../../support/topologies

setup() {
    isolate
    start_abc
    acquire job
    wait_for holds_at "$C" job
}

# Sets VIA_PROXY to the quorum's URL, with a proxy before that server.
put_proxy_before() {
    start_proxy "$1"
    VIA_PROXY=${REDLOCK_URL/:$1/:$PROXY_PORT}
}

entry_at() {
    redis_at "$1" HGET "$(PORT=$1 state_key job)" holder:1
}

has_step_at() {
    prints true jq '.steps | length > 0' < <(entry_at "$1")
}

has_lapsed_step_at() {
    prints true jq '[.steps[]] | max < now * 1000' < <(entry_at "$1")
}

# assert_last_is OUTCOME CODE: whichever server is left out.
assert_last_is() {
    local port
    for port in "${PORTS[@]}"; do
        without "$port" assert_history_is job ".[0] | [.outcome, .exit_code] == [\"$1\", $2]"
    done
}

@test "a release waits for a step that only one of its servers knows" {
    without "$C" step step job
    without "$A" release job
    assert job_is_dead step
    await step
    assert_status 125
    assert_last_is failed 125
}

@test "so does a revocation" {
    without "$C" step step job
    run -0 without "$A" redlock-run --revoke job
    assert job_is_dead step
    refute_says 'stopped nothing'
    assert_last_is revoked 125
}

@test "a server that missed the end of a step neither delays the release nor fails the record" {
    put_proxy_before "$C"
    step step job --url "$VIA_PROXY" --ttl 1h
    wait_for has_step_at "$C"
    proxy refuse
    finish step
    without "$A" timeout 20 redlock-run --release --token job job
    assert_last_is succeeded 0
}

@test "nor once that step's lease has run out there" {
    put_proxy_before "$C"
    step step job --url "$VIA_PROXY" --ttl 2s
    wait_for has_step_at "$C"
    proxy refuse
    finish step
    wait_for has_lapsed_step_at "$C"
    without "$A" release job
    assert_last_is succeeded 0
}

@test "a server that missed a failed step, or a dead one, still records the failure" {
    run -3 without "$C" within job -c 'exit 3'
    without "$A" release job
    assert_last_is failed 3

    acquire job
    without "$C" step step job --ttl 2s
    crash step
    wait_for has_lapsed_step_at "$B"
    without "$A" release job
    REDLOCK_URL=redis://127.0.0.1:$C assert_history_is job '.[0].outcome == "failed"'
    assert_last_is failed 125
}

@test "a key that one server loses as a step ends does not fail the record" {
    step step job
    wait_for has_step_at "$C"
    kill -STOP "$(keeper_of step)"
    redis_at "$C" DEL redlock:job
    : >stamps.step.finish
    wait_for job_is_dead step
    kill -CONT "$(keeper_of step)"
    await step
    assert_status 0
    servers snapshot "$C"
    servers crash "$C"
    run -75 without "$A" redlock-run job true
    release job
    assert_last_is succeeded 0
}

@test "a step outlasts its hold on a server that it cannot reach, and keeps rivals out" {
    without "$C" step step job
    renew job 500ms
    wait_for eval '! holds_at "$C" job'
    run -75 without "$A" redlock-run job true
    renew job 1h
    finish step
    assert_status 0
    release job
    assert_last_is succeeded 0
}

@test "a flushed server that is repaired vouches for a step's whole lease" {
    without "$A" step step job --ttl 1m
    kill -STOP "$(keeper_of step)"
    assert_runs_on step 300
    flushed_at=$(date +%s%3N)
    redis_at "$C" FLUSHALL
    wait_for eval 'redlock-run -q job true; is_sure "$C"'
    assert_json <(entry_at "$C") "[.steps[]] | max >= $flushed_at + 60000"
}

@test "a late repair that brings a newer --renew keeps the step that began meanwhile" {
    without "$C" renew job 2h
    redis_at "$B" FLUSHALL
    put_proxy_before "$C"
    # C is asked for the lock, twice for its summary, and then to merge.
    proxy hold_request 3
    run redlock-run --url "$VIA_PROXY" job true
    assert prints 0 proxy pending
    without "$A" step step job --ttl 1m
    kill -STOP "$(keeper_of step)"
    assert_json <(entry_at "$C") '.renewal == null'
    proxy deliver
    assert_json <(entry_at "$C") '.renewal and (.steps | length == 1)'
}

@test "with one server frozen, a release still stops the step, and records that" {
    servers freeze "$C"
    step step job
    release job
    assert job_is_dead step
    assert_history_is job '.[0].outcome == "failed"'
}

@test "a step commits its hold on a server that has only the claim" {
    release job
    put_proxy_before "$C"
    proxy hold_request 1
    acquire job --url "$VIA_PROXY"
    step step job --ttl 1m
    wait_for has_step_at "$C"
    assert_json <(entry_at "$C") '.tentative == null and .expires >= ([.steps[]] | max)'
}

@test "a hold that one server still has after its release starts no step" {
    without "$C" release job
    run -125 without "$A" within job touch ran
    refute test -e ran
    redlock-run job true
}
