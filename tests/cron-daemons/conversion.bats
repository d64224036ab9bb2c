#!/usr/bin/env bats
# A converted crontab on three nodes leaves the files that the original leaves on one. This waits
# for the next minute.

load ../support/helpers
load nodes

setup() {
    prepare_image
    busybox --list | grep -qx crond || fail "busybox has no crond; run make deps-cron"
}

# Gives the nodes a zone, years away from UTC, in which $MINUTE starts a week, a month and a year.
# The jobs' clocks stay true, as Redis demands.
move_to_new_year() {
    BEHIND=$((MINUTE - $(date -ud 2023-01-01 +%s)))
    local offset=$((BEHIND / 60))
    printf 'Zone localtime -%d:%02d - NEW\n' $((offset / 60)) $((offset % 60)) | zic -d image/etc -
}

start_fleet() {
    local daemon=$1 node
    {
        if [[ $daemon == debian ]]; then
            cat "$BATS_TEST_DIRNAME/jobs.crontab"
        else
            # The crond in Debian's busybox crashes on any line that starts with @.
            grep -v -e debian-only -e '^@' "$BATS_TEST_DIRNAME/jobs.crontab"
        fi
        printf '%s\n' SHELL=/bin/sh '# redlock-run: off' '* * * * * touch fired'
        "$SUPPORT/crontabs.py" generate "${SEED:-1}" 40 '* * * * *' "$daemon"
    } >"$daemon.original"
    convert <"$daemon.original" >"$daemon.converted"
    # The two fleets share a Redis, and have jobs of the same names.
    sed -i '/^prefix/d' image/etc/redlock-run.conf
    echo "prefix = $daemon:" >>image/etc/redlock-run.conf
    mkdir "$daemon"-{alone,shared}
    OUT=$daemon-alone start_node "$daemon-0" "$daemon" "$daemon.original"
    for node in "$daemon"-{1..3}; do
        OUT=$daemon-shared start_node "$node" "$daemon" "$daemon.converted"
    done
}

@test "a converted crontab does on three nodes what the original does on one, under both daemons" {
    choose_minute
    move_to_new_year
    # Debian's cron cannot count in such a zone, so the daemon itself gets a false clock.
    CLOCK=-$BEHIND start_fleet debian
    start_fleet busybox
    assert crontab -n debian.converted
    PATIENCE=90 wait_for is_past "$MINUTE"
    for node in {debian,busybox}-{0..3}; do
        wait_for test -e "$node/run/fired"
        wait_for is_idle "$node"
    done

    for daemon in debian busybox; do
        assert diff -r "$daemon-alone" "$daemon-shared"
        assert_between 80 "$(find "$daemon-shared" -type f | wc -l)" 110
        assert ls "$daemon-shared"/{names,bash,background,guarded,dated}
        assert_equal "$(wc -l <"$daemon-shared/twice")" 3
        refute test -e "$daemon-shared/never"
    done
    assert ls debian-shared/{hourly,daily,weekly,monthly,yearly}
    assert_equal "$(<debian-shared/input)" $'first line\nit\'s "second"\n100% third # debian-only'
    # The model in crontabs.py rests on these.
    assert_equal "$(<debian-shared/backslashes)" '[a\b][c\d][e\f][g\h] '
    assert_equal "$(<busybox-shared/backslashes)" '[a\\b][c\\d][e\\f][g\h] '
}
