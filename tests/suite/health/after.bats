#!/usr/bin/env bats
# When a wait for --after is excused. The ticks are yearly, so every wait is past the grace.

load ../../support/helpers
load ../../support/locks
load ../../support/quorum
load ../../support/fleet

YEARLY=(-q --schedule @yearly)

# follow NAME OPTION...: starts a job that waits because of its --after.
follow() {
    spawn "$1" redlock-run "${YEARLY[@]}" "${@:2}" "$1" true
    wait_for status_is "$1" '.waiting != []'
}

@test "a chain is excused while its first job runs, whichever jobs are asked for" {
    for topology in single quorum cluster; do
        use "$topology"
        hold dump "${YEARLY[@]}" dump
        follow report --after dump
        follow mail --after report
        [[ $topology != cluster ]] || for port in "${PORTS[@]}"; do
            refute prints 3 grep -c $'\001s' <(redis_at "$port" KEYS '*')
        done
        run -0 redlock-run --health
        assert_health mail ok
        assert_health 'm*' ok
        assert_status_is mail '.health == "ok"'
        finish dump
        assert_health mail ok
        await mail
        run -0 redlock-run --health
        assert_output 'OK: 3 jobs: 3 ok'
    done
}

@test "a pause of the other job excuses the wait, but no failure or unknown job does" {
    for topology in single quorum; do
        use "$topology"
        follow report --after dump
        assert_health report skipped
        run -2 redlock-run --health
        assert_says '1 job' 'needs a success of dump'
        run -1 redlock-run "${YEARLY[@]}" dump false
        assert_health report skipped
        redlock-run --pause dump
        assert_health report ok
        follow mail --after dump --after unknown
        assert_health mail skipped
        crash report
        wait_for health_is report skipped
    done
}

@test "a wait is excused between the other job's attempts" {
    for topology in single quorum; do
        use "$topology"
        spawn dump redlock-run "${YEARLY[@]}" --retry 1 --retry-delay 1h dump false
        wait_for status_is dump 'any(.waiting[]; .standby)'
        follow report --after dump
        assert_health report ok
        run -1 redlock-run dump false
        assert_health report ok
        crash dump
        wait_for health_is report skipped
    done
}

@test "the other job's success excuses nothing once the waiter is dead" {
    use single
    hold dump "${YEARLY[@]}" dump
    follow report --after dump
    crash report
    # Nor does a holder that has no tick.
    redlock-run --acquire --ttl 1h report
    wait_for health_is report skipped
    finish dump
    assert_health report skipped
}

@test "nor does the other job's pause, once it has succeeded and a young server is in the way" {
    use single
    hold dump "${YEARLY[@]}" dump
    follow report --min-uptime 1h --after dump
    finish dump
    redlock-run --pause dump
    wait_for health_is report skipped
    is_running report
}

@test "one call that gives up does not end the excuse of the others" {
    for topology in single quorum; do
        use "$topology"
        redlock-run --pause dump
        follow report --after dump
        spawn leaver redlock-run "${YEARLY[@]}" --after dump report true
        wait_for status_is report '.waiting | length == 2'
        signal leaver TERM
        await leaver
        assert_health report ok
        signal report TERM
        await report
        wait_for health_is report skipped
    done
}

@test "a cycle is skipped, and so is a job behind it" {
    use single
    follow a --after b
    follow b --after a
    follow c --after a
    run -2 redlock-run --health
    assert_says '3 skipped'
    assert_status_is c '.health == "skipped"'
}

@test "a tick that has given up, or an earlier one that never ran, is not excused" {
    use_with_clocks single
    node --pause dump
    run node "${YEARLY[@]}" -w 100ms --after dump report true
    assert_health report skipped

    night 01 true
    travel_to '2030-03-03 03:10'
    spawn late node "${NIGHTLY[@]}" --after dump backup true
    wait_for status_is backup '.waiting != []'
    assert_health backup skipped
}
