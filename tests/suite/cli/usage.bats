#!/usr/bin/env bats
# The command line: help, durations, and 64 with the cause for every bad input.

load ../../support/helpers

# assert_refused CAUSE ARGUMENT...
assert_refused() {
    run redlock-run "${@:2}"
    assert_status 64
    assert_matches '^redlock-run: '
    assert_says "$1"
    refute test -e ran
    assert prints 0 redis DBSIZE
}

# assert_bad_values OPTION VALUE...
assert_bad_values() {
    local value
    for value in "${@:2}"; do
        assert_refused "$1" "$1" "$value" job touch ran
    done
}

@test "--help and --version go to stdout, and need no Redis" {
    unset REDLOCK_URL
    for option in -h --help; do
        run --separate-stderr redlock-run "$option"
        assert_status 0
        assert_says usage NAME COMMAND --cron --ttl --url
    done
    for option in -V --version; do
        run --separate-stderr redlock-run "$option"
        assert_status 0
        assert_matches '^redlock-run [0-9]+\.[0-9]+\.[0-9]+$'
    done
}

@test "a complaint goes to stderr" {
    assert prints '' redlock-run --bogus job true
}

@test "NAME or COMMAND missing" {
    assert_refused NAME
    assert_refused NAME --cron
    assert_refused COMMAND job
    assert_refused COMMAND job --
}

@test "-c takes exactly one string" {
    assert_refused -c job -c
    assert_refused -c job -c 'touch ran' extra
}

@test "an unknown or abbreviated option" {
    assert_refused --bogus --bogus job touch ran
    assert_refused -Z -Z job touch ran
    assert_refused --verb --verb job touch ran
    assert_refused --tt --tt=5s job touch ran
}

@test "an option without its value, or with one too many" {
    assert_refused --ttl --ttl
    assert_refused -E -E
    assert_refused --cron --cron=yes job touch ran
}

@test "an option after NAME is misplaced, unless -- makes it COMMAND" {
    assert_refused --ttl job --ttl 5s touch ran
    assert_says NAME
    run -127 redlock-run job -- --ttl
}

@test "durations take units, fractions and compounds" {
    for example in 90=90 90s=90 45000ms=45 45.5=45 1.5m=90 2m=120 1h30m=5400 1d=86400 1w=604800; do
        lease=$(redlock-run --ttl "${example%=*}" job redis-cli -p "$PORT" TTL redlock:job)
        assert_between $((${example#*=} - 5)) "$lease" $((${example#*=} + 1))
    done
}

@test "a malformed duration, for each option that takes one" {
    for option in --ttl --max-runtime --kill-after --once-per --min-hold --redis-timeout \
        --min-uptime; do
        assert_bad_values "$option" soon -5s
    done
    assert_bad_values --ttl '' s . 5x 5ss '5 s' 1.2.3 1e3 0x10 nan inf 5s,
}

@test "a duration too large to count" {
    assert_bad_values --ttl 99999999999999999999 9223372036854775807ms 99999999999999w
}

@test "a ttl under 500ms, or without end" {
    for value in 0 0.1 499ms; do
        assert_refused 500ms --ttl "$value" job touch ran
    done
    assert_refused forever --ttl forever job touch ran
}

@test "a tick that neither divides a day nor is whole days" {
    assert_bad_values --once-per 0 7m 5h 36h
    assert_says day
    for period in 1s 90s 8h 1d 3d 1w; do
        assert redlock-run --once-per "$period" "job-$period" true
    done
}

@test "a conflict status that is not 0 to 255" {
    assert_bad_values --conflict-exit-code '' x -1 256 1.5 7x 4294967296
}

@test "a NAME that is empty, too long, or has control characters" {
    assert_refused NAME '' touch ran
    assert_refused 512 "$(printf 'n%.0s' {1..513})" touch ran
    for name in $'two\nlines' $'a\tb' $'\e[31m' $'\x7f'; do
        assert_refused control "$name" touch ran
        refute_says "$name"
    done
}

@test "an empty token" {
    assert_bad_values --token ''
}

@test "no URL: the remedy is given, with --cron too" {
    unset REDLOCK_URL
    assert_refused --url --cron job touch ran
    assert_says REDLOCK_URL
}

@test "a malformed URL" {
    assert_refused scheme --url "http://127.0.0.1:$PORT" job touch ran
    assert_refused host --url redis:// job touch ran
    assert_refused database --url "redis://127.0.0.1:$PORT/x" job touch ran
    for number in 0 65536 x; do
        assert_refused port --url "redis://127.0.0.1:$number" job touch ran
    done
}

@test "a bad value in the environment names the variable" {
    REDLOCK_TTL=soon assert_refused REDLOCK_TTL job touch ran
}

@test "an empty note is no note, and a long one is cut between characters" {
    redlock-run --note '' --report report job true
    assert_json report '.note == null'
    redlock-run --note "x$(printf 'é%.0s' {1..200})" --report report job true
    assert_json report '.note == "x" + "é" * 127'
}

@test "a TZ that cannot be resolved stops only a tick that depends on it" {
    TZ=Europe/Nowhere assert_refused Europe/Nowhere --schedule @daily job touch ran
    TZ=Europe/Nowhere assert_refused tzdata --once-per 1d job touch ran
    TZ=Europe/Nowhere assert redlock-run --cron job true
    TZ=UTC TZDIR=/nonexistent assert redlock-run --schedule @daily other true
}

@test "--acquire of a tick that is taken gives 75, unless -E 0 is given" {
    redlock-run --schedule @yearly job true
    run -75 redlock-run --acquire --ttl 1h --schedule @yearly job
    run -0 redlock-run --acquire --ttl 1h --schedule @yearly -E 0 job
}
