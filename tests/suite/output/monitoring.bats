#!/usr/bin/env bats
# What Nagios and Prometheus read.

load ../../support/helpers

@test "a bar in a name or a note does not start performance data" {
    run -1 redlock-run --cron 'a|b' false
    redlock-run --cron other true
    redlock-run --pause --note 'x|y=1' other
    run -2 redlock-run --health
    assert_says 'a\x7cb' 'x\x7cy=1'
    refute_says '|'
    run -3 redlock-run --health 'no|ne'
    refute_says '|'
    run -2 redlock-run --status --max-age 1h 'a|b'
    refute_says '|'
    run -0 redlock-run --list
    assert_says 'a|b'
}

@test "with --health, a bad configuration gives 3 and a line on stdout" {
    for line in 'ttl = so|on' 'nonsense' 'password-file = absent'; do
        echo "$line" >"$REDLOCK_CONFIG"
        run -3 --separate-stderr redlock-run --health
        assert_one_line
        assert_matches '^UNKNOWN: [^|]*conf:1[^|]*$'
    done
}

@test "--metrics takes --grace" {
    redlock-run --schedule '* * * * *' job true
    run -0 with_clock +600 redlock-run --metrics
    assert_says 'redlock_healthy{name="job"} 0'
    run -0 with_clock +600 redlock-run --metrics --grace 1h
    assert_says 'redlock_healthy{name="job"} 1'
}
