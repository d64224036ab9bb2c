#!/usr/bin/env bats
# A tick outwaits an outage.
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

@test "a tick outwaits a dead server, a stalled one, and a quorum without a majority, and says so once" {
    local -A urls
    local dead=$PORT stalled
    urls[dead]=$REDLOCK_URL
    start_redis
    urls[stalled]=$REDLOCK_URL stalled=$PORT
    start_quorum 3
    urls[quorum]=$REDLOCK_URL
    for kind in "${!urls[@]}"; do
        redlock-run --url "${urls[$kind]}" job true
    done
    servers kill "$dead" "${PORTS[@]:1}"
    servers freeze "$stalled"
    for label in {dead,stalled,quorum}-{a,b}; do
        spawn_on "$label" --url "${urls[${label%-?}]}" "${DAILY[@]}" job -c "echo ${label%-?} >>runs"
    done
    spawn plain redlock-run --url "${urls[dead]}" job true
    spawn_on_terminal hand redlock-run --url "${urls[dead]}" "${DAILY[@]}" job true
    spawn ending redlock-run --url "${urls[dead]}" --once-per 2s job true
    for label in plain hand ending; do
        await "$label"
        assert_status 69
    done
    for label in {dead,stalled,quorum}-{a,b}; do
        wait_for has_said "$label" 'waiting for Redis'
    done

    servers restart "$dead" "${PORTS[@]:1}"
    servers thaw "$stalled"
    for label in {dead,stalled,quorum}-{a,b}; do
        await "$label"
        assert_status 0
        assert_one_line
    done
    assert_equal "$(sort runs | xargs)" 'dead quorum stalled'
}

@test "it gives up after 15 minutes, or after a longer -w" {
    servers kill "$PORT"
    spawn usual with_speed 600 redlock-run "${DAILY[@]}" --report usual.json job true
    spawn waiting with_speed 600 redlock-run "${DAILY[@]}" -w 20m --report waiting.json job true
    for label in usual waiting; do
        await "$label"
        assert_status 69
        assert_equal "${#lines[@]}" 2
    done
    assert_json usual.json '.waited_ms >= 900000'
    assert_json waiting.json '.waited_ms >= 1200000'
}

@test "--redis-timeout, from any source, still ends the call, even with --retry" {
    servers kill "$PORT"
    run -69 timeout 20 redlock-run "${DAILY[@]}" --retry 2 --redis-timeout 0.2 job true
    REDLOCK_REDIS_TIMEOUT=0.2 run -69 timeout 20 redlock-run "${DAILY[@]}" job true
    assert_one_line
}

@test "an error that is final ends the call at once" {
    redis CONFIG SET requirepass secret
    run -77 timeout 20 redlock-run "${DAILY[@]}" --retry 2 job true
    assert_one_line
    run -77 timeout 20 redlock-run "${DAILY[@]}" --after other job true
    assert_one_line
}

@test "a standby outwaits an outage that begins between two attempts" {
    touch a.broken
    run -1 on a "${DAILY[@]}" --retry 1 --standby 0 job "${JOB[@]}"
    start_proxy
    spawn_on b --url "$PROXY_URL" --redis-timeout 0.3 "${DAILY[@]}" --retry 1 --retry-delay 2s job "${JOB[@]}"
    wait_for has_waiting job 1
    proxy refuse
    wait_for has_said b 'waiting for Redis'
    proxy resume
    await b
    assert_status 0
    assert_ran a:1 b:2
}

@test "with -w forever, the notice names no limit" {
    servers kill "$PORT"
    spawn call redlock-run "${DAILY[@]}" -w forever --redis-timeout 0.2 job true
    wait_for has_said call 'waiting for Redis: '
}
