#!/usr/bin/env bats
# --standby: the losers of a tick stay, and run it if the winner vanishes.

load ../../support/helpers
load ../../support/locks

# node LABEL [OPTION]...: its job leaves REDLOCK_ATTEMPT in ./attempts, then stamps.
node() {
    spawn "$1" redlock-run -v "${ONE_TICK[@]}" --standby 10m --kill-after 100ms "${@:2}" job \
        -c "printenv REDLOCK_ATTEMPT >>attempts; stamper stamps $1; exit ${JOB_STATUS:-0}"
}

win() {
    node "$@"
    wait_for_job "$1"
    track "$(keeper_of "$1")"
}

stand_by() {
    node "$@"
    wait_for has_said "$1" 'standing by'
}

assert_leave() {
    local label
    for label; do
        await "$label"
        assert_status 75
        refute has_stamped "$label"
    done
}

assert_attempts() {
    assert_equal "$(xargs <attempts)" "$*"
}

someone_stamps() {
    local label
    for label; do
        ! has_stamped "$label" grandchild || { SUCCESSOR=$label && return; }
    done
    return 1
}

@test "standbys leave once the winner has succeeded, without waiting out its lease" {
    win winner --ttl 1h
    for label in a b c; do
        stand_by "$label"
    done
    finish winner
    assert_status 0
    assert_leave a b c
    assert_attempts 1
}

@test "a standby that comes after the result leaves at once: silently, and with 0 under --cron" {
    redlock-run "${ONE_TICK[@]}" job true
    run timeout 20 redlock-run --cron "${ONE_TICK[@]}" --standby 10m --report report.json job true
    assert_status 0
    assert_silent
    assert_json report.json '.outcome == "already-ran"'
}

@test "when the winner's node dies, exactly one standby runs the tick again" {
    win winner --ttl 2s
    for label in {a..h}; do
        stand_by "$label"
    done
    crash winner
    wait_for someone_stamps {a..h}
    finish "$SUCCESSOR"
    assert_status 0
    for label in {a..h}; do
        [[ $label == "$SUCCESSOR" ]] || assert_leave "$label"
    done
    assert_turns winner "$SUCCESSOR"
    assert_attempts 1 2
    assert_history_is job '[.[] | .outcome, .attempt] == ["succeeded", 2, "vanished", 1]
        and .[0].tick == .[1].tick and .[0].fence > .[1].fence'
}

@test "when the winner's wrapper is killed, the rerun does not wait out the lease" {
    win winner --ttl 1h
    stand_by standby
    signal winner KILL
    wait_for_job standby
    finish standby
    assert_status 0
    assert_turns winner standby
    assert_attempts 1 2
}

@test "when the winner's keeper is killed, the tick is run again" {
    win winner --ttl 2s
    stand_by standby
    kill -KILL "$(keeper_of winner)"
    wait_for_job standby
    assert_turns winner standby
}

@test "a winner cut off from Redis is dead before the rerun starts" {
    start_proxy
    win winner --ttl 2s --url "$PROXY_URL"
    stand_by standby
    proxy silence
    wait_for_job standby
    proxy resume
    await winner
    assert_status 125
    finish standby
    assert_status 0
    assert_turns winner standby
}

@test "a winner whose key was deleted is dead before the rerun starts" {
    win winner --kill-after 2500ms
    stand_by standby
    redis DEL redlock:job
    wait_for_job standby
    await winner
    assert_status 125
    assert_turns winner standby
    assert_attempts 1 2
}

@test "a job that outlasts its ttl is not run again" {
    win winner --ttl 2s
    stand_by standby
    assert_runs_on winner 3000
    finish winner
    assert_status 0
    assert_leave standby
}

@test "a restart of Redis under a live winner causes no rerun" {
    win winner
    stand_by standby --min-uptime 2s
    servers restart "$PORT"
    wait_for is_locked job
    finish winner
    assert_status 0
    assert_leave standby
}

@test "a job that failed is not run again" {
    JOB_STATUS=3 win winner
    stand_by standby
    finish winner
    assert_status 3
    assert_leave standby
}

@test "a job that timed out is not run again" {
    win winner --max-runtime 1s
    node standby
    await winner
    assert_status 124
    assert_leave standby
}

@test "a job that was revoked is not run again" {
    win winner
    stand_by standby
    redlock-run --revoke job
    assert_leave standby
}

@test "a job that was revoked is not run again, even if its node then dies" {
    win winner --ttl 3s --kill-after 1h
    stand_by standby
    spawn revoker redlock-run --revoke job
    wait_for has_said winner SIGTERM
    crash winner
    assert_leave standby
}

@test "a job that a shutdown's SIGTERM has ended is run again" {
    win winner
    stand_by standby
    signal winner TERM
    wait_for_job standby
    finish standby
    assert_status 0
    assert_turns winner standby
    assert_attempts 1 2
}

@test "a job that SIGINT has ended, or that succeeds after SIGTERM, is not run again" {
    win winner
    stand_by standby
    signal winner INT
    assert_leave standby

    redis FLUSHALL
    spawn tidy redlock-run --state-dir none "${ONE_TICK[@]}" job \
        -c 'trap "exit 0" TERM; sh -c "touch began; exec sleep 30" & wait'
    wait_for test -e began
    stand_by second --state-dir none
    signal tidy TERM
    assert_leave second
}

@test "there are three attempts in all" {
    win first
    current=first
    for next in second third; do
        stand_by "$next"
        signal "$current" KILL
        wait_for_job "$next"
        track "$(keeper_of "$next")"
        current=$next
    done
    node fourth
    signal third KILL
    assert_leave fourth
    assert_attempts 1 2 3
}

@test "only a standby runs a vanished tick again, even one that comes late" {
    win winner
    signal winner KILL
    wait_for is_unlocked job
    run redlock-run "${ONE_TICK[@]}" job true
    assert_status 75
    win late
    assert_attempts 1 2
}

@test "a standby stays no longer than it was told, and leaves in silence" {
    hold winner "${ONE_TICK[@]}" job
    started=$(now_ms)
    run redlock-run "${ONE_TICK[@]}" --standby 500ms job stamper stamps winner
    assert_between 490 $(($(now_ms) - started)) 5000
    assert_status 75
    assert_silent
}

@test "a signal ends a standby with 128+N" {
    win winner
    stand_by standby -E 0
    signal standby TERM
    await standby
    assert_status 143
}

@test "--standby needs a tick" {
    run redlock-run --standby 1m job true
    assert_status 64
    assert_says --standby tick
}

@test "a standby waits for a Redis that is down, and the tick then runs once" {
    servers kill "$PORT"
    for label in a b; do
        spawn "$label" redlock-run -E 0 "${ONE_TICK[@]}" --standby 1h --redis-timeout 500ms job \
            -c 'echo ran >>runs'
        wait_for has_said "$label" 'waiting for Redis'
    done
    servers restart "$PORT"
    for label in a b; do
        await "$label"
        assert_status 0
    done
    assert_equal "$(<runs)" ran
}
