#!/usr/bin/env bats
# What --crontab checks in the lines that call redlock-run.
# shellcheck disable=SC2016 # The crontabs are not for this shell.

load ../../support/helpers
load ../../support/converting

@test "a line that only mentions redlock-run is converted" {
    for command in 'grep redlock-run log' 'journalctl -t redlock-run --since today' \
        'flock /run/redlock-run job' 'job # redlock-run --cron x y'; do
        convert "@daily $command"
        assert_status 0
        assert grep -q "^@daily $US --schedule" out
    done
}

@test "part of a job outside the lock is reported" {
    for rest in '| gzip' '&& upload' '|| alert' '; more' '& more' '>out' '2> errors' '&>out' '>|out' \
        '| logger; more'; do
        assert_fault 1 'outside the lock' "@daily redlock-run --cron x dump $rest"
    done
    assert_fault 1 "'&&'" '@daily prepare && redlock-run --cron x dump'
    assert_fault 1 "'|'" "@daily sh -c 'redlock-run --cron x dump | gzip'"
}

@test "one name for two commands is reported if they can fire in the same minute" {
    assert_fault 2 "line 1 has the name 'db'" '0 3 * * mon redlock-run --cron db vacuum' \
        '*/30 * 13 * * redlock-run --cron db dump'
    SYSTEM=1 assert_fault 2 "'db'" '@daily a redlock-run --cron db dump' '@daily b redlock-run --cron db dump'
    assert_fault 3 "'db'" '@daily redlock-run --cron db vacuum' '# redlock-run: db' '@hourly dump'
    convert '@daily redlock-run --cron db vacuum >log' '@daily redlock-run --cron db dump'
    assert_says tab:1: tab:2:
    assert_kept '0 3 * * 1-5 redlock-run --cron db vacuum' '0 3 * * 6,7 redlock-run --cron db dump'
    assert_kept '@daily redlock-run --cron db dump' '@hourly redlock-run --cron db -- "dump" >>log'
}

@test "a --schedule is reported if it is wrong, or due when its line does not fire" {
    assert_fault 1 'does not fire' "0 4 * * * redlock-run --schedule '0 3 * * *' x job"
    assert_fault 1 'does not fire' '0 0 * * 1-5 redlock-run --schedule=@daily x job'
    assert_fault 1 "minute '61'" "@daily redlock-run --schedule '61 * * * *' x job"
    assert_kept "*/10 3-5 * * * redlock-run --schedule '0 3 * * *' x job"

    assert_kept '# redlock-run: zone UTC' "0 18 * * * redlock-run --schedule 'CRON_TZ=Asia/Tokyo 0 3 * * *' x job"
    assert_kept '# redlock-run: zone UTC' "0 1,2 * * * redlock-run --schedule 'CRON_TZ=Europe/Paris 0 3 * * *' x job"
    assert_fault 1 'time zone' "0 2 * * * redlock-run --schedule 'CRON_TZ=Pacific/Chatham 0 3 * * *' x job"
}

@test "a --schedule in another zone is compared with the line by minute, hour and date, all year" {
    while IFS='|' read -r wanted fields schedule; do
        convert '# redlock-run: zone UTC' "$fields redlock-run --schedule 'CRON_TZ=$schedule' x job"
        assert_status "$wanted"
    done <<'END'
65|0 2 * * *|Europe/Paris 0 3 * * *
0|0 2 * * *|Europe/Paris 0 3 * jan *
0|15 21 * * *|Asia/Kathmandu 0 3 * * *
65|15 21 * * *|Asia/Kathmandu 0,50 3 * * *
0|5,15 21,22 * * *|Asia/Kathmandu 0,50 3 * * *
0|0 18 * * sun|Asia/Tokyo 0 3 * * mon
65|0 18 * * mon|Asia/Tokyo 0 3 * * mon
0|0 9 1 1 *|Pacific/Honolulu 0 23 31 12 *
0|0 18 28 2 *|Asia/Tokyo 0 3 29 2 *
65|0 18 29 2 *|Asia/Tokyo 0 3 29 2 *
END
}

@test "a call may follow a leading test, and any other guard under off" {
    local call='redlock-run --cron x job'
    assert_kept "@daily [ -f a ] && $call" "@daily test -f a || [ -f b ] || $call >>log" \
        "@daily [[ -f a && -f b ]] || exit 0; $call"
    assert_fault 1 "'||'" "@daily [ -f a ] && $call || alert"
    for line in "is-leader && $call" "if is-leader; then $call; fi" "ip a | grep -q x || exit; $call" \
        "case \$(hostname) in a) $call ;; esac"; do
        assert_fault 1 "'# redlock-run: off'" "@daily $line"
        assert_kept '# redlock-run: off' "@daily $line"
    done
    assert_fault 2 "'|'" '# redlock-run: off' "@daily is-leader && $call | gzip"
    assert_fault 2 "'|'" '# redlock-run: off' "@daily dump | $call"
}
