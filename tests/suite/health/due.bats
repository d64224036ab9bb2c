#!/usr/bin/env bats
# A due run that has not started is never ok, and trouble ends with its cause.

load ../../support/helpers
load ../../support/locks
load ../../support/quorum
load ../../support/fleet

@test "a quarterly job and a sequence are still known after months of silence" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        travel_to '2030-04-01 03:00:05'
        node --schedule '0 3 1 1,4,7,10 *' report true
        node --sequence 812 prod true
        travel_to '2031-09-01'
        assert_health report missed
        assert_output_is '.[0].next_due == "2030-07-01T03:00:00Z"'
        run -75 node --sequence 5 prod true
    done
}

@test "a grant that its caller never heard of is no run" {
    use single
    start_proxy
    redlock-run loads-the-script true
    proxy hold_request
    proxy swallow
    spawn call redlock-run --url "$PROXY_URL" --redis-timeout 1m --ttl 1h --schedule @yearly job touch ran
    wait_for prints 0 proxy pending
    crash call
    proxy deliver
    wait_for health_is job skipped
    run -2 redlock-run --health
    assert_says 'no word of its start'
    refute test -e ran
}

@test "a tick that its caller gave up in a stall is trouble, until a later call runs it" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        night 01 true
        travel_to '2030-03-02 03:00:05'
        servers freeze "${PORTS[@]:0:2}"
        run -69 node --redis-timeout 500ms "${NIGHTLY[@]}" backup true
        servers thaw "${PORTS[@]:0:2}"
        travel_to '2030-03-02 03:06'
        run -2 node --health
        node -q --retry 1 --retry-delay 1ms "${NIGHTLY[@]}" backup true
        assert_health backup ok
    done
}

@test "a tick that waits for another lock has not started, with or without a schedule" {
    for topology in single quorum; do
        use "$topology"
        token=$(redlock-run --acquire --ttl 1h db)
        spawn a redlock-run -q --schedule @yearly -w forever --lock db a true
        spawn b redlock-run "${ONE_TICK[@]}" -w forever --lock db b true
        for name in a b; do
            wait_for status_is "$name" .held
            assert_health "$name" skipped --grace 0
        done
        assert_health b ok
        run -2 redlock-run --health
        assert_says 'has not started' 'waiting for other locks'
        redlock-run --release --token "$token" db
        await a
        await b
        run -0 redlock-run --health --grace 0
    done
}

@test "a server that missed the end of such a wait does not make it a failed run" {
    use quorum
    redlock-run --acquire --ttl 1h volume
    start_proxy
    spawn waiter redlock-run --url "${REDLOCK_URL/:$PORT/:$PROXY_PORT}" --schedule @yearly \
        --ttl 2s -w 1h --lock volume backup true
    wait_for status_is volume '.waiting != []'
    wait_for prints 1 redis EXISTS redlock:backup
    proxy refuse
    signal waiter TERM
    await waiter
    wait_for prints 0 redis EXISTS redlock:backup
    assert_health backup skipped
    assert prints '' outcomes backup
}

@test "a run that had to wait for another lock counts from its real start" {
    use_with_clocks single
    token=$(redlock-run --acquire --ttl forever db)
    redlock-run "${ONE_TICK[@]}" app true
    spawn run redlock-run --ttl 1d -w forever --lock db app stamper stamps run
    wait_for status_is app .held
    travel_to '2 hours'
    assert_health app ok
    node --release --token "$token" db
    wait_for_job run
    assert_health app ok
}

@test "another job that holds the lock by --lock is no run of this one" {
    use_with_clocks single
    night 01 true
    travel_to '2030-03-02 04:00'
    hold other --lock backup other
    assert_health backup missed
}

@test "a pause excuses the nights within it, also an earlier pause, but no night before it" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        night 01 true
        for day in 02 03 04; do
            travel_to "2030-03-$day 02:00"
            node --pause --ttl 2h backup
        done
        travel_to '2030-03-04 12:00'
        assert_health backup ok

        travel_to '2030-03-05 09:00'
        node --pause backup
        node "${NIGHTLY[@]}" backup false
        node --resume backup
        assert_health backup skipped
        run -2 node --health
        assert_says 'a tick was asked for' 'has not started'
        node -q "${NIGHTLY[@]}" backup true
        assert_health backup ok
    done
}

@test "a paused tick stays excused after many more pauses" {
    use_with_clocks single
    night 01 true
    node --pause backup
    night 02 true
    for minute in {10..28}; do
        node --resume backup
        travel_to "2030-03-02 04:$minute"
        node --pause backup
    done
    node --resume backup
    assert_health backup ok
}

@test "a command that cannot be executed is a failure until a run starts" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        touch script
        run -126 night 01 ./script
        run -127 node --cron other ./missing
        travel_to '2030-03-01 09:00'
        run -2 node --health
        assert_says '2 failed' 'not-started (126)' 'could not start'
        run -0 node --list
        assert_matches $'backup[^\n]*failed'
        travel_to '2030-03-02 09:00'
        assert_health backup missed
        node -q "${NIGHTLY[@]}" backup true
        run -126 node "${NIGHTLY[@]}" backup ./script
        assert_health backup ok
    done
}

@test "a late call that finds a rerun by hand at work is no trouble" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        night 01 true
        travel_to '2030-03-02 09:00'
        hold rerun backup
        node -q "${NIGHTLY[@]}" backup true
        finish rerun
        assert_health backup ok
    done
}

@test "a tick that was given up behind a rerun by hand is not held against the next" {
    use_with_clocks single
    night 01 true
    travel_to '2030-03-03 02:50'
    node --acquire --ttl 9d --cron backup
    node -q "${NIGHTLY[@]}" backup true
    travel_to '2030-03-03 03:00:05'
    spawn next node -w forever "${NIGHTLY[@]}" backup true
    wait_for status_is backup '.waiters == 1'
    assert_health backup ok
    assert_health backup skipped --grace 0
}

@test "where runs overlap, the last to start covers the schedule, and the last to end can fail" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        travel_to '2030-03-01 03:00:05'
        spawn long node -s --ttl 9d "${NIGHTLY[@]}" backup sh -c \
            'touch started; until [ -e stop ]; do sleep 0.05; done; exit 3'
        wait_for test -e started
        travel_to '2030-03-02 03:00:05'
        node -s "${NIGHTLY[@]}" backup true
        travel_to '2030-03-02 03:30'
        touch stop
        await long
        run -2 node --health --json
        assert_output_is '.[0].next_due == "2030-03-03T03:00:00Z"'
        assert_output_is '.[0].health == "failed"'
    done
}

@test "a node's memory brings back the run that started, and not the tick that it kept out" {
    use_with_clocks single
    travel_to '2030-03-01 03:00:05'
    spawn long node --ttl 9d --schedule '0 * * * *' backup stamper stamps long
    wait_for_job long
    travel_to '2030-03-01 04:00:05'
    node -q --state-dir none --schedule '0 * * * *' backup true
    finish long
    node --cron other true
    redis FLUSHALL
    travel_to '2030-03-01 04:30'
    node --cron other true
    assert_health backup missed
    assert_output_is '.[0].next_due == "2030-03-01T04:00:00Z"'
}

@test "a hundred holds do not hide the last run" {
    use single
    run -1 redlock-run -q --schedule @yearly job false
    for _ in {1..101}; do
        redlock-run --release --token "$(redlock-run --acquire --ttl 1m job)" job
    done
    assert_health job failed
}

@test "--splay extends the grace, by half a tick at most" {
    use_with_clocks single
    travel_to '2030-03-01 03:00:05'
    for name in short long; do
        node --schedule '0 * * * *' "$name" true
    done
    # A real call would sleep for up to this long, so the stored value is edited.
    for pair in short:600000 long:86400000; do
        key=$(state_key "${pair%:*}")
        redis HSET "$key" schedule "$(redis HGET "$key" schedule | jq -c ".splay = ${pair#*:}")"
    done
    travel_to '2030-03-01 04:14'
    assert_health short ok
    travel_to '2030-03-01 04:16'
    assert_health short missed
    assert_health long ok
    travel_to '2030-03-01 04:36'
    assert_health long missed

    node --splay 200ms --schedule '0 * * * *' short true
    assert prints 200 jq .splay <(redis HGET "$(state_key short)" schedule)
}

@test "the marks of release 1.1.0 read as they did" {
    use_with_clocks single
    night 01 true
    key=$(state_key backup) second=$(date -d '2030-03-02 03:00' +%s)000
    redis HSET "$key" schedule \
        "{\"expression\":\"0 3 * * *\",\"zone\":\"UTC0\",\"next_due\":$second,\"at\":1}"
    assert_health backup ok
    travel_to '2030-03-02 03:06'
    assert_health backup missed
    redis HSET "$key" unrun "{\"tick\":$((second / 60000)),\"since\":$second}" schedule \
        "{\"expression\":\"0 3 * * *\",\"zone\":\"UTC0\",\"next_due\":$((second + 86400000)),\"at\":$second}"
    assert_health backup skipped
    night 03 true
    assert_health backup ok
}

@test "an edit of the schedule hides no missed run, nor does a node that lacks the edit" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        night 01 true
        travel_to '2030-03-03 01:00'
        node --pause backup
        night 03 false
        travel_to '2030-03-05 02:00:05'
        node --schedule '0 2 * * *' backup false
        night 05 false
        node --resume backup
        assert_health backup missed
        run -2 node --health
        assert_says 'the run of 2030-03-02 03:00:00 UTC'
        travel_to '2030-03-06 02:00:05'
        node --schedule '0 2 * * *' backup true
        assert_health backup ok
    done
}

@test "nor does a late call of a rarer schedule, which has nothing to run" {
    use_with_clocks single
    night 04 true
    travel_to '2030-03-06 10:00'
    node --schedule '0 3 * * 0' backup true
    assert_health backup missed
    node backup true
    assert_health backup ok
}

@test "a late call of an edited schedule clears the old one's miss, if it runs" {
    use_with_clocks single
    night 04 true
    travel_to '2030-03-05 10:00'
    assert_health backup missed
    node --schedule '0 2 * * *' backup true
    assert_health backup ok
}

# edit_in_pause TIME SCHEDULE: stores a schedule, and starts no run.
edit_in_pause() {
    travel_to "$1:00"
    node --pause backup
    travel_to "$1:01:05"
    node --schedule "$2" backup false
    node --resume backup
}

@test "after two edits with no run between them, each schedule is watched for its own time" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        night 02 true
        edit_in_pause '2030-03-03 02' '1 2 * * 0'
        edit_in_pause '2030-03-10 01' '1 1 * * *'
        assert_health backup ok
        edit_in_pause '2030-03-17 00' '1 0 * * 0'
        assert_health backup missed
        run -2 node --health
        assert_says 'the run of 2030-03-11 01:01:00 UTC'
    done
}

@test "a run that was due before a pause was asked for, and stays owed" {
    use_with_clocks single
    night 01 true
    travel_to '2030-03-01 06:02'
    node --pause backup
    node -q --schedule '0 6 * * *' backup false
    node -q "${NIGHTLY[@]}" backup false
    node --resume backup
    travel_to '2030-03-01 07:00'
    assert_health backup skipped
}

@test "a stale node's late run of an older tick does not make a later tick owed again" {
    use_with_clocks single
    travel_to '2030-03-01 03:01'
    node --pause backup
    node -q "${NIGHTLY[@]}" backup false
    node -q --schedule '0 2 * * *' backup false
    node --resume backup
    node -q --schedule '0 2 * * *' backup true
    travel_to '2030-03-01 12:00'
    assert_health backup ok
}

@test "schedules that take turns and owe nothing do not crowd out one that does" {
    use_with_clocks single
    travel_to '2030-03-01 04:00'
    for hour in 2 3 2 3 2 3; do
        node -q --schedule "0 $hour * * *" backup true
    done
    travel_to '2030-03-02 03:30'
    node --pause backup
    for hour in 4 5; do
        travel_to "2030-03-02 0$hour:00:05"
        node --schedule "0 $hour * * *" backup false
    done
    node --resume backup
    assert_health backup missed
}

@test "nor do those that a run by hand has settled" {
    use_with_clocks single
    travel_to '2030-03-01 01:00'
    node --pause backup
    for hour in 2 3 4 5; do
        travel_to "2030-03-01 0$hour:00:05"
        node -q --schedule "0 $hour * * *" backup false
    done
    node --resume backup
    node backup true
    travel_to '2030-03-02 05:30'
    node --pause backup
    for hour in 6 7; do
        travel_to "2030-03-02 0$hour:00:05"
        node -q --schedule "0 $hour * * *" backup false
    done
    node --resume backup
    assert_health backup missed
}

# take_turns DAY...: in a pause, two schedules ask on each of those days of March 2030.
take_turns() {
    local day hour
    travel_to "2030-03-$1 01:00"
    node --pause backup
    for day; do
        for hour in 2 3; do
            travel_to "2030-03-$day 0$hour:00:05"
            node -q --schedule "0 $hour * * *" backup false
        done
    done
    node --resume backup
}

@test "nor do two pauses in which they take turns hide a miss between them" {
    use_with_clocks single
    take_turns 01 02 03
    assert_health backup ok
    take_turns 05 06 07
    assert_health backup missed
}

@test "nor does a server that was away while they took turns" {
    use_with_clocks quorum
    partial=${REDLOCK_URL/:${PORTS[2]}/:$(servers unused-port)}
    take_turns 01 02 03
    node --pause backup
    travel_to '2030-03-04 02:00:05'
    node --url "$partial" -q --schedule '0 2 * * *' backup false
    travel_to '2030-03-04 04:00'
    node --resume backup
    travel_to '2030-03-05 02:30'
    node --pause backup
    travel_to '2030-03-05 03:00:05'
    node --url "$partial" -q --schedule '0 3 * * *' backup false
    node --resume backup
    assert_health backup missed
}

@test "a run by hand settles no later due time, though the checker's clock is ahead" {
    use_with_clocks single
    night 01 true
    travel_to '2030-03-02 02:40'
    node backup true
    travel_to '2030-03-02 12:00'
    CLOCK_OFFSET=+$((CLOCK_OFFSET + 1800)) assert_health backup missed
}

@test "a server that hears of an edit late does not make the old schedule owe more" {
    use_with_clocks quorum
    night 02 true
    travel_to '2030-03-03 02:00:05'
    node --url "${REDLOCK_URL/:$PORT/:$(servers unused-port)}" --schedule '0 2 * * 0' backup true
    travel_to '2030-03-06 10:00'
    node --schedule '0 2 * * 0' backup true
    assert_health backup ok
}

@test "a node's memory brings back an edit that a snapshot lacks" {
    use_with_clocks single
    travel_to '2030-03-03 02:00:05'
    node --schedule '0 2 * * 0' backup true
    travel_to '2030-03-04 02:50'
    servers snapshot "$PORT"
    night 04 true
    node "${NIGHTLY[@]}" other true
    LD_PRELOAD=$BATS_FILE_TMPDIR/skew.so SKEW_FILE=$KIT/skew.$PORT servers crash "$PORT"
    travel_to '2030-03-04 03:10'
    node --min-uptime 0 "${NIGHTLY[@]}" other true
    travel_to '2030-03-06 10:00'
    assert_health backup missed
}

@test "a run on a fast clock still counts once the next is due, after a run by hand in between" {
    use_with_clocks single
    travel_to '2030-03-01 02:50:05'
    with_clock "$(printf %+d $((CLOCK_OFFSET + 600)))" redlock-run "${NIGHTLY[@]}" backup true
    node backup true
    travel_to '2030-03-02 03:00:05'
    node --acquire --ttl 1h backup
    spawn call node -w 1h "${NIGHTLY[@]}" backup true
    wait_for status_is backup '.waiters == 1'
    assert_health backup ok
}

@test "an edit during a pause is no trouble where nothing was missed" {
    use_with_clocks single
    night 01 true
    node --pause backup
    night 02 false
    travel_to '2030-03-03 04:00:05'
    node --schedule '0 4 * * *' backup false
    node --resume backup
    assert_health backup ok
}

@test "a tick whose caller died while the server was young has been asked for" {
    use single
    spawn call redlock-run --min-uptime 1h --schedule @yearly job true
    wait_for grep -q 'just started' call.out
    crash call
    assert_health job skipped --grace 0
}

@test "a call that has waited since before an edit does not bring the old schedule back" {
    use single
    token=$(redlock-run --acquire --ttl 1h job)
    spawn old redlock-run -q -w forever --schedule @yearly job true
    wait_for status_is job '.waiters == 1'
    redlock-run -q --schedule '* * * * *' job true
    redlock-run --release --token "$token" job
    await old
    assert_status_is job '.schedule == "* * * * *"'
}
