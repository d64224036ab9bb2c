#!/usr/bin/env bats
# What --crontab makes of TZ and CRON_TZ. No machine is expected to be in Chatham or Kathmandu.
# shellcheck disable=SC2016 # The crontabs are not for this shell.

load ../../support/helpers
load ../../support/converting

# convert_in ZONE LINE...: as `convert`, on a machine whose own zone is ZONE.
convert_in() {
    unshare --map-root-user --mount true || skip "no user namespaces here"
    mkdir -p etc
    ln -sf "/usr/share/zoneinfo/$1" etc/localtime
    printf '%s\n' "${@:2}" >tab
    convert_with_etc
}

convert_with_etc() {
    run unshare --map-root-user --mount sh -c 'mount -n --bind etc /etc && "$0" --crontab tab >out' "$US"
}

@test "a zone line that agrees with the system's zone changes nothing" {
    for line in TZ=Europe/Berlin CRON_TZ=Europe/Paris 'TZ=":/usr/share/zoneinfo/Europe/Berlin"' \
        TZ=CET-1CEST,M3.5.0,M10.5.0/3 TZ=:/etc/localtime CRON_TZ=; do
        convert_in Europe/Berlin "$line" RANDOM_DELAY=30 '@daily a'
        assert_status 0
        assert_silent
        assert_equal "$(converted | tail -n 1)" '@daily RR --schedule @daily a a'
    done
    # Lagos agrees only in winter.
    for line in TZ=Africa/Lagos TZ=UTC TZ= CRON_TZ=Europe/Berlim TZ=/dev/stdin; do
        convert_in Europe/Berlin "$line" '@daily a'
        assert_status 65
        assert_says "'# redlock-run: zone Europe/Berlin'"
    done
}

@test "the doubt names the system's zone also where /etc/localtime is no link" {
    convert_in UTC
    cp --remove-destination /usr/share/zoneinfo/Europe/Berlin etc/localtime
    printf '%s\n' TZ=Asia/Tokyo '@daily a' >tab
    for name in Europe/Berlin:Europe/Berlin Etc/UTC:Area/City; do
        echo "${name%:*}" >etc/timezone
        convert_with_etc
        assert_equal "$(offered_comments | head -n 1)" "# redlock-run: zone ${name#*:}"
    done
}

@test "below another zone each job is in doubt, until a comment says where this cron fires" {
    for variable in TZ CRON_TZ; do
        convert '@daily a' "$variable=Pacific/Chatham" '@daily b' '# redlock-run: x' '@daily c' '@daily d # redlock-run: off'
        assert_status 65
        assert_equal "${#lines[@]}" 2
        assert_says tab:3: tab:5: "'# redlock-run: zone Pacific/Chatham'"
        assert diff <(tail -n +2 tab) <(tail -n +2 out)

        assert_becomes "$variable=Pacific/Chatham" '# redlock-run: zone UTC' '0 3 * * * b' \
            "0 3 * * * RR --schedule 'CRON_TZ=UTC 0 3 * * *' b b"
        assert_becomes '# redlock-run: zone Asia/Tokyo' "$variable=Pacific/Chatham" '@daily b' \
            "@daily RR --schedule 'CRON_TZ=Asia/Tokyo @daily' b b"
    done
}

@test "a later zone line renews the doubt, and one that returns to the system's zone ends it" {
    local chatham=(CRON_TZ=Pacific/Chatham '# redlock-run: zone Pacific/Chatham' '@daily a # redlock-run: off')
    assert_fault 5 Kathmandu "${chatham[@]}" CRON_TZ=Asia/Kathmandu '@daily b'
    assert_becomes "${chatham[@]}" TZ=NZ-CHAT '@daily b' "@daily RR --schedule 'CRON_TZ=Pacific/Chatham @daily' b b"
    assert_becomes "${chatham[@]}" CRON_TZ= '@daily b' '@daily RR --schedule @daily b b'
    assert_becomes TZ=Pacific/Chatham TZ=:/etc/localtime '@daily b' '@daily RR --schedule @daily b b'
}

@test "a schedule in a comment gets the declared zone, and a tick without a zone needs none" {
    assert_becomes '# redlock-run: zone Pacific/Chatham' '# redlock-run: --schedule=@daily x' '@hourly a' \
        "@hourly RR --schedule 'CRON_TZ=Pacific/Chatham @daily' x a"
    assert_becomes TZ=Pacific/Chatham '# redlock-run: --cron x' '@daily a' '@daily RR --cron x a'
}

@test "a written schedule is checked in the declared zone" {
    assert_kept TZ=Pacific/Chatham '@daily redlock-run --cron x a' '@daily redlock-run --schedule @daily y a'
    assert_fault 2 CRON_TZ= '# redlock-run: zone Pacific/Chatham' '@daily redlock-run --schedule @daily x a'
    assert_fault 3 CRON_TZ= TZ=Pacific/Chatham '# redlock-run: zone UTC' '@daily redlock-run --schedule @daily x a'
}

@test "a wrong zone comment is reported once, and the lines below are left alone" {
    assert_fault 1 "'Mars/Olympus'" '# redlock-run: zone Mars/Olympus' '@daily a' '@daily b'
    assert_fault 1 'one zone' '# redlock-run: zone' '@daily a'
}

@test "a TZ in the converter's environment gets a note if it differs from the system's zone" {
    TZ=Pacific/Chatham convert '@daily a' '@daily b'
    assert_status 0
    assert_one_line
    assert_says note "'# redlock-run: zone Pacific/Chatham'"
    TZ=Mars/Olympus convert '@daily a'
    assert_status 0
    assert_says note
    TZ=:/etc/localtime assert_becomes '@daily a' '@daily RR --schedule @daily a a'
    TZ=Pacific/Chatham assert_becomes '# redlock-run: zone UTC' '@daily a' "@daily RR --schedule 'CRON_TZ=UTC @daily' a a"
}
