#!/usr/bin/env bats
# Nodes that disagree about when a job is due.

load ../../support/helpers
load ../../support/locks
load ../../support/quorum
load ../../support/fleet

setup() {
    isolate
    need_host_names
}

# fire TIME HOST SCHEDULE: TIME is in March 2030, as '02 03:00'. Sets $output.
fire() {
    travel_to "2030-03-$1:05 UTC"
    run -0 with_host_and_clock "$2" redlock-run --schedule "$3" job true
}

with_host_and_clock() {
    require_preload
    as_host "$1" env FAKETIME_DONT_FAKE_MONOTONIC=1 faketime -f "$CLOCK_OFFSET" "${@:2}"
}

@test "a node that missed an edit is a conflict, until it lets a due time pass" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        fire '01 03:00' web-1 '0 3 * * *'
        fire '01 03:00' web-2 '0 3 * * *'
        fire '01 04:00' web-2 '0 4 * * *'
        fire '02 03:00' web-1 '0 3 * * *'
        assert_silent
        assert_health job ok
        fire '02 04:00' web-2 '0 4 * * *'
        assert_one_line
        assert_health job conflict
        run -2 node --health
        assert_says '1 conflict' "web-1 has '0 3 * * *'" "web-2 has '0 4 * * *'"
        run -0 node --list
        assert_says conflict
        run -0 node --status job
        assert_says conflict 'runs twice'
        run -0 node --metrics
        assert_says 'redlock_healthy{name="job"} 0'
        travel_to '2030-03-03 03:06'
        assert_health job ok
    done
}

@test "a node in another zone is a conflict, which --forget clears" {
    use_with_clocks single
    for day in 01 02; do
        TZ=Europe/Berlin fire "$day 02:00" web-1 '0 3 * * *'
        fire "$day 03:00" web-2 '0 3 * * *'
    done
    assert_health job conflict
    node --forget job
    fire '02 09:00' web-2 '0 3 * * *'
    assert_health job ok
}

@test "a node with old rules for the zone that the schedule names is a conflict" {
    use_with_clocks single
    mkdir -p old/Europe
    cp /usr/share/zoneinfo/Europe/Helsinki old/Europe/Berlin
    for day in 01 02; do
        TZDIR=$PWD/old fire "$day 01:00" web-1 'CRON_TZ=Europe/Berlin 0 3 * * *'
        fire "$day 02:00" web-2 'CRON_TZ=Europe/Berlin 0 3 * * *'
    done
    assert_health job conflict
}

@test "an edit and its rollback are no conflict, even with calls that catch up" {
    use_with_clocks single
    fire '01 03:00' web-1 '0 3 * * *'
    fire '01 10:00' web-2 '0 4 * * *'
    fire '01 10:05' web-1 '0 3 * * *'
    fire '01 13:00' web-2 '0 4 * * *'
    assert_health job ok
    fire '01 14:00' web-1 '0 3 * * *'
    assert_health job ok
}

@test "two lines on each host are no conflict, nor when a host goes away" {
    use_with_clocks single
    for day in 01 02 03 04; do
        for hour in 3 9; do
            ((10#$day > 1)) || fire "$day 0$hour:00" web-1 "0 $hour * * *"
            fire "$day 0$hour:00" web-2 "0 $hour * * *"
            assert_silent
            fire "$day 0$hour:00" web-3 "0 $hour * * *"
            ((10#$day > 2)) || fire "$day 0$hour:00" web-0 "0 $hour * * *"
        done
        assert_health job ok
    done
}

@test "another spelling, a zone with the same due times, and a clock that lags are no conflict" {
    use_with_clocks single
    for time in 03:00 03:20 03:40 04:00 04:20 04:40; do
        TZ=Asia/Tokyo fire "01 $time" web-1 '*/20 * * * *'
        fire "01 $time" web-2 '0,20,40 * * * *'
        printf -v CLOCK_OFFSET %+d $((CLOCK_OFFSET - 2400))
        with_host_and_clock web-3 redlock-run -q --schedule '*/20 * * * *' job true
    done
    travel_to '2030-03-01 04:41'
    assert_health job ok --grace 1h
}
