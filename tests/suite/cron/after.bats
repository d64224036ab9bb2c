#!/usr/bin/env bats
# --after: a job starts once others have succeeded.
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

assert_chain() {
    for host in a b c; do
        spawn_on "$host" "${DAILY[@]}" --after dump --after clean report -c 'echo report >>runs'
    done
    wait_for has_waiting report 3
    redlock-run "${DAILY[@]}" dump -c 'echo dump >>runs'
    assert_status_is report '.holders == []'
    hold clean "${DAILY[@]}" clean
    assert_runs_on clean 300
    assert_ran dump
    finish clean
    assert_ends 0 a b c
    assert_ran dump report
}

@test "it waits in silence for all its jobs, holding nothing, and then runs once" {
    assert_chain
}

@test "the same on a quorum" {
    start_quorum 3
    assert_chain
}

@test "the same across the shards of a cluster" {
    start_cluster
    assert_chain
    for server in "${PORTS[@]}"; do
        redis_at "$server" KEYS $'*\001s[dcr]*' | grep -c . || true
    done >jobs-of-shards
    refute grep -q 3 jobs-of-shards
}

@test "a failure keeps it waiting, and a rerun by hand lets it start" {
    run -1 redlock-run "${DAILY[@]}" dump false
    spawn_on a "${DAILY[@]}" --after dump report "${JOB[@]}"
    wait_for has_waiting report 1
    redlock-run --release --token "$(redlock-run --acquire --ttl 1m dump)" dump
    run -0 on b "${DAILY[@]}" -w 0 --after dump other "${JOB[@]}"
    assert_ran
    redlock-run dump true
    assert_ends 0 a
    assert_ran a:1
}

@test "the other job's latest due time counts that is not after ours" {
    redlock-run -q --schedule "$(daily_at $((DUE - 3600)))" earlier true
    on a "${DAILY[@]}" --after earlier report "${JOB[@]}"

    # This job has run once, ten minutes ago, and has been due again since.
    with_clock -600 redlock-run --schedule '* * * * *' stale true
    backdate stale 600
    run -0 on b "${DAILY[@]}" -w 0.1 --after stale other "${JOB[@]}"
    assert_says skipped stale
    assert_ran a:1
}

@test "when the next run is due, the tick is skipped, and one node says so" {
    for topology in start_redis 'start_quorum 3'; do
        $topology
        for host in a b c; do
            printf -v offset %+d $((DUE + 57 - EPOCHSECONDS))
            CLOCK=$offset LABEL=$host${#PORTS[@]} spawn_on "$host" --schedule '* * * * *' --after dump report "${JOB[@]}"
        done
    done
    for servers in 1 3; do
        for host in a b c; do
            await "$host$servers"
            assert_status 0
        done
        run cat {a,b,c}"$servers".out
        assert_one_line
        assert_says 'skipped this tick' dump
    done
    assert_ran
}

@test "a line that fires every minute keeps one waiting call on each node" {
    for host in a b; do
        spawn_on "$host" "${DAILY[@]}" --after dump report "${JOB[@]}"
    done
    wait_for has_waiting report 2
    CLOCK=+60 LABEL=later spawn_on a "${DAILY[@]}" --after dump report "${JOB[@]}"
    assert_ends 0 later
    assert has_waiting report 2
}

@test "a pause that begins during the wait does not drop the run" {
    spawn_on a "${DAILY[@]}" --after dump report "${JOB[@]}"
    wait_for has_waiting report 1
    redlock-run -q --pause report
    redlock-run "${DAILY[@]}" dump true
    wait_for has_waiting report 0
    assert_ran
    redlock-run -q --resume report
    assert_ends 0 a
    assert_ran a:1
}

@test "an outage is not taken for a job that has not succeeded" {
    servers kill "$PORT"
    run -69 timeout 20 redlock-run "${DAILY[@]}" --redis-timeout 0.3 --after dump report true
    assert_one_line
    start_redis
    spawn_on a "${DAILY[@]}" --redis-timeout 0.3 --after dump report "${JOB[@]}"
    wait_for has_waiting report 1
    servers kill "$PORT"
    wait_for has_said a 'waiting for Redis'
    servers restart "$PORT"
    redlock-run "${DAILY[@]}" dump true
    await a
    assert_status 0
    assert_one_line
    assert_ran a:1
}

@test "a job that is still unknown after a minute gets one line" {
    spawn waiter with_speed 60 redlock-run --redis-timeout 1h -w 3m "${DAILY[@]}" --after dumb report true
    await waiter
    assert_status 0
    assert_equal "${#lines[@]}" 2
    assert_matches 'dumb, but Redis knows no job.*skipped this tick'
}

@test "--acquire waits for it too" {
    spawn_on a --acquire --ttl 1m --token mine "${DAILY[@]}" --after dump report
    wait_for has_waiting report 1
    redlock-run "${DAILY[@]}" dump true
    await a
    assert_status 0
    assert_output mine
}

@test "a night on which all goes well prints nothing, with --retry, --splay and --after" {
    local usual=("${DAILY[@]}" --retry 2 --splay 0.5 --on-failure 'echo hook')
    for topology in start_redis 'start_quorum 3'; do
        $topology
        rm -f runs
        for host in a b c d; do
            LABEL=report-$host spawn_on "$host" "${usual[@]}" --after dump report -c 'echo report >>runs'
            LABEL=dump-$host spawn_on "$host" "${usual[@]}" dump -c 'sleep 2.2; echo dump >>runs'
        done
        assert_ends 0 {dump,report}-{a..d}
        assert_ran dump report
    done
}
