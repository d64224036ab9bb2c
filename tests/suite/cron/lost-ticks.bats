#!/usr/bin/env bats
# The few cases in which a tick has something to say.

load ../../support/helpers
load ../../support/locks

# at TIME SCHEDULE-TIME [OPTION]...: a node whose clock stands at TIME, with a daily schedule.
at() {
    FAKETIME_FMT=%s with_clock "$1" \
        redlock-run --schedule "$(date -d "@$2" '+%-M %-H * * *')" "${@:3}" job true
}

@test "two commands with one name on one host: the one that is dropped says so, even with -q" {
    redlock-run "${ONE_TICK[@]}" db echo vacuum
    run redlock-run -q -E 0 "${ONE_TICK[@]}" db echo dump
    assert_status 0
    assert_one_line
    assert_says 'redlock-run: db: ' 'same name'
    run redlock-run "${ONE_TICK[@]}" db echo vacuum
    assert_silent
    run redis HVALS "$(state_key db)"
    refute_says vacuum
}

@test "the same holds while the first is running, for a standby, and on a quorum" {
    start_quorum 3
    hold first "${ONE_TICK[@]}" db
    for options in --nonblock --standby=100ms; do
        run redlock-run "$options" "${ONE_TICK[@]}" db echo dump
        assert_status 75
        assert_says 'same name'
    done
}

@test "the same command under another user is another job" {
    need_host_names
    redlock-run "${ONE_TICK[@]}" db true
    run unshare --map-user=12345 redlock-run "${ONE_TICK[@]}" db true
    assert_says 'same name'
}

@test "another host's command may differ, as it does during a deploy" {
    need_host_names
    as_host web-1 redlock-run "${ONE_TICK[@]}" db echo old
    run as_host web-2 redlock-run "${ONE_TICK[@]}" db echo new
    assert_status 75
    assert_silent
}

@test "on a terminal, a taken tick says so" {
    redlock-run "${ONE_TICK[@]}" job true
    spawn_on_terminal hand redlock-run "${ONE_TICK[@]}" job true
    await hand
    assert_status 75
    assert_says 'this tick is taken'
}

@test "a first tick that is over 5 minutes late runs, and gives its due time" {
    now=$((EPOCHSECONDS / 60 * 60))
    run at "$now" $((now - 360))
    assert_status 0
    assert_one_line
    assert_says "due at $(date -d "@$((now - 360))" '+%F %R')"
    assert prints succeeded outcomes job
}

@test "a late tick is silent with -q, or within 5 minutes" {
    now=$((EPOCHSECONDS / 60 * 60))
    run at "$now" $((now - 3600)) -q
    assert_silent
    run at "$now" $((now - 300))
    assert_silent
    assert prints 'succeeded succeeded' outcomes job
}
