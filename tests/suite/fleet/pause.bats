#!/usr/bin/env bats
# --pause, --resume and --note.

load ../../support/helpers
load ../../support/locks
load ../../support/quorum
load ../../support/fleet

@test "a paused lock refuses a run, saying who and why, while its running job goes on" {
    for topology in single quorum; do
        use "$topology"
        hold holder job
        run -0 redlock-run --pause --note 'disk swap' job
        assert_output job
        assert_runs_on holder 300
        finish holder
        assert_status 0
        run -9 redlock-run -E 9 --report report.json job touch ran
        assert_one_line
        assert_says "paused by $(id -un)" 'disk swap'
        assert_json report.json '.outcome == "paused"'
        run -75 redlock-run --acquire --ttl 1m job
        assert_status_is job '.paused | .note == "disk swap" and .expires_in_ms == null'
        run -0 redlock-run --status job
        assert_says 'disk swap'
        refute test -e ran
        run -0 redlock-run --resume job
        assert_output job
        assert_status_is job '.paused == null'
        assert redlock-run job true
    done
}

@test "a paused tick sends no mail, is no run, and stays skipped" {
    for topology in single quorum; do
        use "$topology"
        redlock-run --pause job
        for options in '' '-w 1m' '--standby 1m --retry 2'; do
            # shellcheck disable=SC2086
            run -0 redlock-run --cron "${ONE_TICK[@]}" $options job touch ran
            assert_silent
        done
        redlock-run --resume job
        run -0 redlock-run --cron "${ONE_TICK[@]}" --retry 2 job touch ran
        assert_silent
        refute test -e ran
        assert_history_is job '. == []'
    done
}

@test "a waiter keeps waiting until the pause is resumed, or ends by itself" {
    for topology in single quorum; do
        use "$topology"
        redlock-run --pause job
        spawn waiter redlock-run -w forever job touch ran
        wait_for status_is job '.waiters == 1'
        refute test -e ran
        redlock-run --resume job
        await waiter
        assert_status 0

        before=$(now_ms)
        redlock-run --pause --ttl 1s job
        redlock-run -w 30s job true
        assert test $(($(now_ms) - before)) -ge 990
        assert_status_is job '.paused == null'
    done
}

@test "only a --ttl on the command line ends a pause, which outlasts 90 idle days" {
    use_with_clocks single
    echo 'ttl = 1s' >"$REDLOCK_CONFIG"
    REDLOCK_TTL=1s redlock-run --pause a
    redlock-run --pause b
    redlock-run --pause --ttl 200d c
    redlock-run --pause --ttl 1h d
    travel_to '+150 days'
    run -0 node --list --json
    assert_output_is 'map(select(.paused).name) == ["a", "b", "c"]'
}

@test "a glob pauses and resumes the locks that match, on every shard" {
    for topology in single quorum cluster; do
        use "$topology"
        for name in db-{a..f} web; do
            redlock-run "$name" true
        done
        run -0 redlock-run --pause 'db-*'
        assert_output "$(printf 'db-%s\n' {a..f})"
        for name in db-{a..f}; do
            run -75 redlock-run "$name" true
        done
        assert redlock-run web true
        run -0 redlock-run --resume '*'
        assert_output "$(printf 'db-%s\n' {a..f})"
        assert redlock-run db-c true
        run -0 redlock-run --resume typo
        assert_says 'not paused'
        refute grep typo <(redlock-run --list)
    done
}

assert_paused() {
    run -75 redlock-run job true
    assert_says paused
}

@test "a pause survives the loss of each server's data in turn" {
    start_abc
    redlock-run --pause job
    for port in "${PORTS[@]}"; do
        servers kill "$port"
        servers restart "$port"
        assert_status_is job '.paused != null'
        repeat_until assert_paused is_sure "$port"
    done
}

@test "a server that missed the pause, or its end, does not undo it" {
    start_abc
    without "$A" redlock-run --pause job
    without "$B" assert_status_is job '.paused != null'
    run -75 without "$B" redlock-run job true
    without "$C" redlock-run --resume job
    without "$A" assert_status_is job '.paused == null'
    assert without "$A" redlock-run job true
}

@test "a note is shown wherever its holder or waiter is, as inert text" {
    local note=$'v1.2 "x" \e[2J'
    for topology in single quorum; do
        use "$topology"
        hold holder --note "$note" job
        enqueue first job --note one
        # A quorum orders waiters by age, and a slow server makes one look younger.
        wait_for status_is job '.waiting[0].waited_ms > 1000'
        enqueue second job --note two
        assert_status_is job '.holders[0].note == "v1.2 \"x\" \u001b[2J" and .waiters == 2 and
            (.waiting | map(.note)) == ["one", "two"]'
        for words in 'job true' '--status job' --list; do
            # shellcheck disable=SC2086
            run redlock-run $words
            assert_says 'v1.2 "x" \x1b[2J'
        done
        run -75 redlock-run --status job
        assert_matches '"one".*"two"'
        # An outvoted server lists the winner as waiting for a moment more. Of two, none is outvoted.
        [[ $topology == single ]] || servers kill "${PORTS[2]}"
        finish holder
        await first
        await second
        run -0 redlock-run --history job
        assert_says NOTE 'v1.2 "x" \x1b[2J'
        assert_status_is job '.waiting == []'
    done
}
