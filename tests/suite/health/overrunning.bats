#!/usr/bin/env bats
# Runs that last far longer than the job usually does.

load ../../support/helpers
load ../../support/locks
load ../../support/quorum
load ../../support/fleet

MONTHLY=(--schedule '0 3 1 * *')

# hang [OPTION]...: starts a run of "job" that goes on until `finish hung`.
hang() {
    spawn hung node --ttl 30d "${MONTHLY[@]}" "$@" job stamper stamps hung
    wait_for_job hung
}

# succeed_in MONTH TIME: the run of that month lasts until that time of day.
succeed_in() {
    local token
    travel_to "2030-$1-01 03:00:05"
    token=$(node --acquire --ttl 1d "${MONTHLY[@]}" job)
    travel_to "2030-$1-01 $2"
    node --release --token "$token" job
}

@test "without a success, a run is overrunning after a day, in every listing" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        travel_to '2030-03-01 03:00:05'
        hang
        travel_to '2030-03-02 02:55'
        wait_for health_is job ok
        travel_to '2030-03-02 03:05'
        assert_health job overrunning
        run -2 node --health
        assert_says '1 overrunning' 'held by' 'no success'
        run -0 node --list
        assert_says overrunning
        run -75 node --status job
        assert_says overrunning 'no success'
        run -0 node --metrics
        assert_says 'redlock_healthy{name="job"} 0'
        finish hung
        assert_health job ok
    done
}

@test "the limit is four times the longest success, and an hour at least" {
    for topology in single quorum; do
        use_with_clocks "$topology"
        succeed_in 01 03:01
        travel_to '2030-02-01 03:00:05'
        token=$(node --acquire --ttl 1d "${MONTHLY[@]}" job)
        travel_to '2030-02-01 03:58'
        assert_health job ok
        travel_to '2030-02-01 05:00'
        assert_health job overrunning
        node --release --token "$token" job

        succeed_in 03 03:01
        travel_to '2030-04-01 03:00:05'
        node --acquire --ttl 1d "${MONTHLY[@]}" job
        travel_to '2030-04-01 10:50'
        assert_health job ok
        travel_to '2030-04-01 11:10'
        run -2 node --health
        assert_says overrunning 'longest success took 1h59m'
    done
}

@test "a run with --max-runtime, and what is left of --min-hold, are never overrunning" {
    use_with_clocks single
    travel_to '2030-03-01 03:00:05'
    node --min-hold 20d "${MONTHLY[@]}" kept true
    hang --max-runtime 20d
    travel_to '2030-03-10'
    wait_for health_is job ok
    assert_health kept ok
}
