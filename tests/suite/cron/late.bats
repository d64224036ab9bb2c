#!/usr/bin/env bats
# Calls that come over five minutes after the due time.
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

# late MINUTES ARG...: a call for a run that was due so long ago.
late() {
    redlock-run --schedule "$(daily_at $((DUE - $1 * 60)))" "${@:2}"
}

@test "a catch-up call does not repeat a rerun by hand" {
    for topology in start_redis 'start_quorum 3'; do
        $topology
        rm -f runs
        redlock-run job -c 'echo ran >>runs'
        run -0 late 30 job -c 'echo ran >>runs'
        assert_silent
        assert_ran ran
    done
}

@test "nor the run of the schedule as it was before an edit" {
    late 1 job sh -c 'echo ran >>runs'
    late 30 job sh -c 'echo ran >>runs'
    assert_ran ran
}

@test "it runs after another program, another string, a failure, a hold, or a success before the due time" {
    redlock-run program true
    redlock-run string -c true
    run -1 on elsewhere failure -c 'test -e runs && echo ran >>runs'
    redlock-run before -c 'echo ran >>runs'
    backdate before 3600
    redlock-run --release --token "$(redlock-run --acquire --ttl 1m hold)" hold
    for name in program string before; do
        late 30 -q "$name" -c 'echo ran >>runs'
    done
    late 30 -q failure -c 'test -e runs && echo ran >>runs'
    assert_ran ran ran ran ran ran
    assert late 30 -q --acquire --ttl 1m hold
}

@test "a call within five minutes runs, whatever has run by hand" {
    redlock-run job -c 'echo ran >>runs'
    late 3 job -c 'echo ran >>runs'
    assert_ran ran ran
}

@test "each late run gives its due time in the zone of the schedule" {
    for minutes in 30 20; do
        run -0 late "$minutes" job -c "true $minutes"
        assert_one_line
        assert_says "$(date -d "@$((DUE - minutes * 60))" '+%F %T UTC')"
    done
    local tokyo
    tokyo=$(TZ=Asia/Tokyo daily_at $((DUE - 600)))
    run -0 redlock-run --schedule "CRON_TZ=Asia/Tokyo $tokyo" one true
    assert_says "$(TZ=Asia/Tokyo date -d "@$((DUE - 600))" '+%F %T') JST (Asia/Tokyo)"
    TZ=Asia/Tokyo run -0 redlock-run --schedule "$tokyo" two true
    assert_says 'JST (Asia/Tokyo)'
}

@test "a pause does not skip a tick that was due before it" {
    redlock-run -q --pause job
    run -0 late 30 -w 1h job -c 'echo ran >>runs'
    assert_ran
    redlock-run -q --resume job
    late 30 -q job -c 'echo ran >>runs'
    assert_ran ran
}

@test "nor does it when a waiter's request is long on its way" {
    start_proxy
    hold rival job
    spawn waiter with_clock "$(printf %+d $((DUE - EPOCHSECONDS)))" \
        redlock-run -v --url "$PROXY_URL" "${DAILY[@]}" -w 1h job touch ran
    wait_for status_is job '.waiters == 1'
    proxy silence
    redlock-run -q --pause job
    # The next bid comes within two seconds, and must then grow old.
    sleep 4
    proxy resume
    wait_for has_said waiter paused
    redlock-run -q --resume job
    finish rival
    await waiter
    assert test -e ran
}

@test "a waiter leaves once another call has had its tick skipped for a pause" {
    hold rival job
    spawn waiter redlock-run "${DAILY[@]}" -w 1h job touch ran
    wait_for status_is job '.waiters == 1'
    redlock-run -q --pause job
    # A tick without a due time is always skipped, and --cron shares the minute.
    with_clock "$(printf %+d $((DUE + 1 - EPOCHSECONDS)))" redlock-run -q --cron job touch ran
    await waiter
    refute test -e ran
}
