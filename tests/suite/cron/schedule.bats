#!/usr/bin/env bats
# --schedule: the tick is the run that was due, whenever a node starts.

load ../../support/helpers
load ../../support/locks

setup() {
    isolate
    start_redis
    NOW=$((EPOCHSECONDS / 60 * 60))
}

# at TIME OPTION...: a node whose clock stands still at that Unix time runs a job that notes its tick.
at() {
    FAKETIME_FMT=%s with_clock "$1" redlock-run "${@:2}" job -c 'printenv REDLOCK_TICK >>runs'
}

daily_at() {
    date -d "@$1" '+%-M %-H * * *'
}

# A zone in which the Unix time $1 is the hour $2.
zone_where() {
    date -ud "@$(($1 - $2 * 3600))" +LOCAL+%H:%M
}

# let_pass HOURS: ages the lock's ticks. Whoever takes another tick sweeps out a few old ones.
let_pass() {
    backdate job $(($1 * 3600))
    for _ in {1..12}; do
        redlock-run --once-per 1ms job true
    done
}

assert_runs() {
    local time
    assert_equal "$(<runs)" "$(for time; do echo $((time / 60)); done)"
}

@test "nodes that fire 3 seconds early, on time and a minute late run one tick once, in silence" {
    for late in -3 -2 1 65 1800; do
        run at $((NOW + late)) --schedule "$(daily_at "$NOW")"
        assert_status 0
        assert_silent
    done
    assert_runs "$NOW"
}

@test "a node that fires 16 hours late runs the tick if nobody has, and else does not" {
    local due=$((NOW - 16 * 3600))
    at "$NOW" -q --schedule "$(daily_at "$due")"
    at $((NOW + 600)) -q --schedule "$(daily_at "$due")"
    assert_runs "$due"
}

@test "a tick is remembered until after the next is due, and then forgotten" {
    local schedule
    schedule=$(daily_at "$NOW")
    at "$NOW" --schedule "$schedule"
    let_pass 25
    at $((NOW + 120)) --schedule "$schedule"
    assert_runs "$NOW"
    let_pass 2
    assert prints 0 redis HEXISTS "$(state_key job)" "tick:60000:$((NOW / 60))"
}

@test "with Redis down at 03:00, a line that fires every ten minutes runs it once, later" {
    TZ=$(zone_where "$NOW" 3)
    servers kill "$PORT"
    for late in 0 600; do
        run at $((NOW + late)) --redis-timeout 0.2 --schedule '0 3 * * *'
        assert_status 69
    done
    servers restart "$PORT"
    for late in 1200 1200 1800 2400; do
        assert at $((NOW + late)) --schedule '0 3 * * *'
    done
    assert_runs "$NOW"
}

@test "a --cron node and a --schedule node share a tick, whichever comes first" {
    at $((NOW + 1)) --cron
    at $((NOW + 70)) --schedule "$(daily_at "$NOW")"
    at $((NOW + 297)) --schedule "$(daily_at $((NOW + 300)))"
    at $((NOW + 301)) --cron
    assert_runs "$NOW" $((NOW + 300))
}

@test "a 01:30 job that fires in both repeated hours runs once, and an hourly one twice" {
    # Summer time ends now, at 02:00, having begun half a year ago.
    local day offset
    offset=$(date -ud "@$((NOW - 3600))" +%H:%M)
    day=$((10#$(date -ud "@$((NOW - 3600))" +%j) - 1))
    TZ="STD+${offset}DST,$(((day + 180) % 365)),$day/2"
    for time in $((NOW - 1800)) $((NOW + 1800)); do
        assert_equal "$(date -d "@$time" +%R)" 01:30
        at "$time" --schedule '30 1 * * *'
    done
    assert_runs $((NOW - 1800))
    at $((NOW + 1800)) --schedule '30 * * * *'
    assert_runs $((NOW - 1800)) $((NOW + 1800))
}

@test "an hourly job that fires at ten and at forty past the hour in India runs once" {
    local hour=$(((NOW - 1800) / 3600 * 3600 + 1800))
    TZ=Asia/Kolkata at $((hour + 600)) -q --schedule @hourly
    TZ=Asia/Kolkata at $((hour + 2400)) -q --schedule @hourly
    assert_runs "$hour"
}

@test "a monthly job has a tick of its own in each month" {
    for month in 2027-{01..04}-01; do
        run with_clock "@$month 00:00:01" redlock-run --schedule @monthly --report report.json job true
        assert_json report.json ".tick == $(date -d "$month" +%s) / 60"
    done
}

@test "CRON_TZ gives nodes in different zones one tick, and the command keeps its own zone" {
    local schedule
    schedule="CRON_TZ=Asia/Tokyo $(TZ=Asia/Tokyo daily_at "$NOW")"
    TZ=Europe/Paris at "$NOW" --schedule "$schedule"
    TZ=America/Lima at $((NOW + 90)) --schedule "$schedule"
    assert_runs "$NOW"
    assert prints UTC redlock-run -q --schedule "$schedule" one printenv TZ
    run -1 env -u TZ redlock-run -q --schedule "$schedule" two printenv TZ
}

@test "--once-per 1d remembers a date from its start in Tokyo to its end in Los Angeles" {
    at "$NOW" --once-per 1d
    let_pass 41
    run at "$NOW" --once-per 1d
    assert_status 75
    assert_equal "$(wc -l <runs)" 1
}

@test "-E overrides the status of a taken tick, and --acquire takes a schedule's tick too" {
    assert redlock-run -q --acquire --ttl 1m --token t --schedule @yearly job
    redlock-run --release --token t job
    run redlock-run -E 9 --schedule @yearly job true
    assert_status 9
}

@test "a bad schedule gives 64, names the fault, and leaves Redis alone" {
    while IFS='|' read -r schedule cause; do
        run redlock-run --schedule "$schedule" job touch ran
        assert_status 64
        assert_one_line
        assert_says --schedule "$cause"
    done <<'END'
|empty
@reboot|@reboot
@Daily|@Daily
@daily 5|follow
0 3 * *|day of week is missing
0 0 3 * * *|more than five
60 * * * *|minute '60'
0 24 * * *|hour '24'
0 0 0 * *|day of month '0'
0 0 L * *|day of month 'L'
0 0 * 13 *|month '13'
0 0 * * monday|day of week 'monday'
0 0 * * 1#2|day of week '1#2'
0 0 * * fri-sun|Sunday as 7
0 22-2 * * *|backwards
1, * * * *|minute '1,'
*/0 * * * *|step
5/10 * * * *|step
99999999999999999999 * * * *|minute
0 0 30 2 *|never
0 0 31 apr,jun *|never
CRON_TZ=Europe/Berlin * 2 25-31 3 */7|never
CRON_TZ=Mars/Olympus @daily|Mars/Olympus
CRON_TZ=Europe @daily|zone 'Europe'
CRON_TZ=leapseconds @daily|leapseconds
CRON_TZ= @daily|zone
CRON_TZ=UTC|minute is missing
END
    run -64 redlock-run --schedule @daily --once-per=1d job touch ran
    assert_says --schedule --once-per
    refute test -e ran
    assert prints 0 redis DBSIZE
}
