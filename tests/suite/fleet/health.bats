#!/usr/bin/env bats
# --health, with the clocks of the nodes and of Redis moved through several nights.

load ../../support/helpers
load ../../support/locks
load ../../support/quorum
load ../../support/fleet

@test "a night on which no node fires is missed after the grace, until a run starts" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        night 01 true
        assert_health backup ok
        assert_output_is '.[0] | .schedule == "0 3 * * *" and .next_due == "2030-03-02T03:00:00Z"'
        travel_to '2030-03-02 03:04'
        assert_health backup ok
        assert_health backup missed --grace 1m
        travel_to '2030-03-02 03:06'
        assert_health backup missed
        run -2 node --health
        assert_matches $'^CRITICAL: 1 job: 1 missed\nbackup +missed +no node asked .*2030-03-02 03:00'

        token=$(node --acquire --ttl 1m backup)
        node --release --token "$token" backup
        assert_health backup missed
        node backup true
        assert_health backup ok
        assert_output_is '.[0].next_due == "2030-03-03T03:00:00Z"'
        travel_to '2030-03-03 09:00'
        assert_health backup missed
        night 04 true
        run -0 node --health
        assert_output 'OK: 1 job: 1 ok'
    done
}

@test "a failure is red until a run succeeds, which a hold without a tick is not" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        run -3 night 01 -c 'exit 3'
        assert_health backup failed
        run -2 node --health
        assert_says 'failed (3)'
        token=$(node --acquire --ttl 1m backup)
        node --release --token "$token" backup
        assert_health backup failed
        night 02 true
        assert_health backup ok
        run -124 node --max-runtime 50ms backup sleep 30
        assert_health backup failed
        node backup true
        assert_health backup ok

        travel_to '2030-03-03 03:00:05'
        node --acquire --ttl 1m "${NIGHTLY[@]}" backup
        travel_to '2030-03-03 04:00'
        assert_health backup failed
        assert_output_is '.[0].last_run.outcome == "vanished"'
    done
}

@test "a tick that finds the job hanging is skipped, until a run starts" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        travel_to '2030-03-01 03:00:05'
        token=$(node --acquire --ttl forever "${NIGHTLY[@]}" backup)
        assert_health backup ok
        night 02 true
        night 02 true
        assert_health backup skipped
        run -2 node --health
        assert_says 'given up' 'held by'
        run -0 node --metrics
        assert_says 'redlock_healthy{name="backup"} 0' 'redlock_skipped_ticks_total{name="backup"} 1' \
            'redlock_oldest_holder_age_seconds{name="backup"} 86' '_total counter'
        node --release --token "$token" backup
        assert_health backup skipped
        night 03 true
        assert_health backup ok
    done
}

@test "a tick that waits is skipped after the grace, or once it gives up" {
    for topology in single quorum; do
        use "$topology"
        hold holder job
        spawn waiter redlock-run "${ONE_TICK[@]}" -w forever job true
        wait_for status_is job '.waiters == 1'
        assert_health job ok
        assert_health job skipped --grace 0
        finish holder
        await waiter
        assert_health job ok --grace 0

        hold second job
        run -75 redlock-run --once-per 3649d -w 100ms job true
        assert_health job skipped
        finish second
    done
}

@test "a pause is no trouble, nor are its nights afterwards, but the night after it is" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        night 01 true
        node --pause --note 'new disks' backup
        night 02 false
        travel_to '2030-03-04 12:00'
        assert_health backup paused
        run -0 node --health
        assert_matches $'^OK: 1 job: 1 paused\nbackup +paused .*new disks'
        run -0 node --metrics
        assert_says 'redlock_healthy{name="backup"} 1' 'redlock_paused{name="backup"} 1' \
            'redlock_skipped_ticks_total{name="backup"} 0'
        node --resume backup
        assert_health backup ok
        travel_to '2030-03-05 03:06'
        assert_health backup missed
        node --pause --ttl 1h backup
        assert_health backup paused
        travel_to '2030-03-05 05:00'
        assert_health backup missed
    done
}

@test "a checker in another zone follows the nodes' zone, through a change of the clocks" {
    use_with_clocks single
    travel_to '2030-03-29 02:00:05 UTC'
    TZ=Europe/Berlin node "${NIGHTLY[@]}" backup true
    travel_to '2030-03-31 12:00 UTC'
    node backup true
    TZ=Asia/Tokyo TZDIR=/nonexistent assert_health backup ok
    assert_output_is '.[0].next_due == "2030-04-01T01:00:00Z"'
    run -0 node --metrics
    assert_says "redlock_next_due_timestamp_seconds{name=\"backup\"} $(date -d '2030-04-01 01:00' +%s)"
    run -0 node --list
    assert_matches 'ok +2030-04-01 01:00:00 UTC \(in 1[23]h\)'
    assert_aligned HEALTH 'NEXT RUN'
}

@test "a node that asks for an earlier tick does not make the latest look missed" {
    use_with_clocks single
    travel_to '2030-03-01 03:30'
    node --acquire --ttl forever backup
    node --schedule '*/10 * * * *' backup true
    CLOCK_OFFSET=+$((CLOCK_OFFSET - 1200)) node --schedule '*/10 * * * *' backup true
    assert_health backup skipped
}

@test "only jobs with ticks are checked, on every shard, and without any the status is 3" {
    for topology in single quorum cluster; do
        use "$topology"
        run --separate-stderr -3 redlock-run --health
        assert_matches '^UNKNOWN: '
        redlock-run plain true
        run -3 redlock-run --health
        assert_status_is plain '[.health, .schedule, .next_due, .paused, .waiting] == [null, null, null, null, []]'
        for name in job-{a..f}; do
            redlock-run --cron "$name" true
        done
        run -1 redlock-run --cron other false
        run -2 redlock-run --health
        assert_matches $'^CRITICAL: 7 jobs: 1 failed, 6 ok\nother +failed[^\n]*$'
        run -0 redlock-run --health 'job-*'
        run -3 redlock-run --health 'nothing-*'
        run -0 with_clock +9d redlock-run --health 'job-*'
        redlock-run --schedule @daily job-g true
        run -2 with_clock +2d redlock-run --health 'job-*'
        assert_says '1 missed'
    done
}

@test "it asks Redis exactly what --list asks, and writes nothing" {
    use single
    for name in a b c; do
        redlock-run "${NIGHTLY[@]}" -q "$name" true
    done
    before=$(snapshot)
    # The first look loads the script, and only the table of --list asks for paused patterns.
    redlock-run --health
    for mode in list health; do
        redis CONFIG RESETSTAT
        redlock-run --json "--$mode"
        redis INFO commandstats | cut -d, -f1 | sort >"$mode.calls"
    done
    assert grep -q eval list.calls
    assert diff list.calls health.calls
    assert_equal "$(snapshot)" "$before"
}

@test "while Redis is down, both checks print a line on stdout" {
    for topology in single quorum; do
        use "$topology"
        servers kill "${PORTS[@]:0:2}"
        run --separate-stderr -3 redlock-run --redis-timeout 300ms --health
        assert_one_line
        assert_says UNKNOWN refused
        run --separate-stderr -69 redlock-run --redis-timeout 300ms --status --max-age 1h job
        assert_one_line
        assert_says UNKNOWN job refused
    done
}
