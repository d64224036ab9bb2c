#!/usr/bin/env bats
# The comments that steer --crontab.
# shellcheck disable=SC2016 # The crontabs are not for this shell.

load ../../support/helpers
load ../../support/converting

@test "a comment above a line turns it off, or gives its options and name" {
    assert_kept '# redlock-run: off' '@daily clean' ' #Redlock-Run : OFF ' '@daily b | c' \
        $'#\xc2\xa0redlock-run:\xc2\xa0off' '@daily pasted'
    assert_becomes '# redlock-run: off' '@daily a' '@daily b' '@daily RR --schedule @daily b b'
    assert_becomes '# redlock-run: -w 1h "my job"' '@daily a' "@daily RR --schedule @daily -w 1h 'my job' a"
    assert_becomes '# redlock-run: --standby=1h x' '@daily a' '@daily RR --schedule @daily --standby=1h x a'
    assert_becomes "# redlock-run: --schedule '0 3 * * *' x" '*/10 3-5 * * * a' \
        "*/10 3-5 * * * RR --schedule '0 3 * * *' x a"
    assert_becomes '# redlock-run: --once-per 1d x' '@hourly a' '@hourly RR --once-per 1d x a'
}

@test "a wrong comment is reported, and its line is left alone" {
    while IFS='|' read -r cause words; do
        assert_fault 1 "$cause" "# redlock-run: $words" '@daily job'
    done <<'END'
--bogus|--bogus x
soon|--ttl soon x
forever|--ttl forever x
no lock name|-w 1h
no lock name|
after the name|of course
not run a command|--status x
not run a command|--help
quote|--schedule 0 3 * * * x
quote|'x
END
    assert_fault 2 'does not fire' '# redlock-run: --schedule @hourly x' '@daily job'
}

@test "a comment reaches its job across other comments, and works at the end of the line" {
    assert_kept '# redlock-run: off' '#Ansible: clean' '# 5 times a day' '#' '@daily a'
    assert_kept '@daily a # redlock-run: off' '@daily a | b # local # redlock-run: off' \
        '@daily touch $(date +%F) # redlock-run: off' '# redlock-run: off' '@daily a # redlock-run: off'
    assert_becomes '# redlock-run: x' '# Puppet Name: a' '@daily a' '@daily RR --schedule @daily x a'
    assert_becomes '@daily a | b # redlock-run: -w 1h x' \
        "@daily RR --schedule @daily -w 1h x -c 'a | b' # redlock-run: -w 1h x"
    assert_becomes '@daily a # redlock-run: off' '#@daily a # redlock-run: off' '@daily b' '@daily RR --schedule @daily b b'
    assert_becomes '@daily a "# redlock-run: off"' '@daily RR --schedule @daily a a "# redlock-run: off"'
}

@test "a comment that may or may not be for a job leaves that job alone, with 65" {
    assert_fault 1 'commented out' '# redlock-run: off' '#0 3 * * * old' '@daily a'
    assert_fault 1 'commented out' '# redlock-run: x' '#Ansible: old' '# @daily old' '#Ansible: a' '@daily a'
    assert_fault 1 'line 2 is blank' '# redlock-run: off' '' '@daily a'
    assert_fault 1 'line 2 is a variable' '# redlock-run: off' A=b '@daily a'
    assert_fault 2 'line 1 steers' '# redlock-run: off' '# redlock-run: x' '@daily a'
    assert_fault 2 'line 1 steers' '# redlock-run: off' '@daily a # redlock-run: x'
    assert_fault 1 input '@daily mail ops%hello # redlock-run: off'
    assert_fault 1 'plain space' $'@daily a\xc2\xa0# redlock-run: off'
    assert_fault 1 'line of its own' '@daily a # redlock-run: defaults -q'
}

@test "a comment that steers nothing gets a note" {
    convert '# redlock-run: off' '#@daily old' '# redlock-run: off' '@daily redlock-run --cron x job' '# redlock-run: x'
    assert_status 0
    assert_equal "${#lines[@]}" 3
    assert_says 'tab:1: note' 'tab:3: note' 'tab:5: note'
}

@test "a comment that nearly steers leaves its job alone, and the message spells it" {
    for comment in 'redlock-run off' 'redlock_run: off' 'redlock run: off' 'RedlockRun OFF' 'redlock: off' \
        'redlok-run: off' 'redlock-run=off' 'redlock-run - off' 'redlock–run: off' 'no redlock-run' \
        'redlock-run skip this one' 'redlock-run: skip' 'redlock-run: No' 'redlock-run: “off”' \
        'redlock-run: off.' 'redlock-run: disabled' 'redlock-run: -w 1h off'; do
        assert_fault 1 "'# redlock-run: off'" "# $comment" '@daily job'
    done
    assert_fault 1 "'# redlock-run: off'" '@daily job # redlock-run off'
    assert_fault 1 "'# redlock-run: nightly'" '# redlock-run nightly' '@daily job'
    assert_fault 1 "'# redlock-run: --retry 2 x'" '# redlock-run --retry 2 x' '@daily job'
    assert_fault 1 "'# redlock-run: zone UTC'" '# redlock-run zone UTC' '@daily a' '@daily b'
    assert_fault 1 OPTION '# redlock-run --url redis://:secret@host x' '@daily job'
    refute_says secret
    assert_fault 1 switch '# redlock-run: zone=UTC' '@daily job'
}

@test "prose about redlock-run steers nothing" {
    assert_becomes '# redlock-run locks these jobs' '# redlock-run --crontab wrote this' '# see redlock-run(1)' \
        '# redlock-run(1)' '# redlock-run' '# redlock-run.conf has the URL' '# reload on' '@daily a' \
        '@daily RR --schedule @daily a a'
}

@test "defaults go to the lines below that are converted, until the next defaults" {
    convert '@daily a' '# redlock-run: defaults --retry 2 --note "a b"' '@daily b' '# redlock-run: --retry 0 x' \
        '@daily c' '@daily d # redlock-run: off' '@daily redlock-run --cron y e' \
        '# redlock-run: defaults --once-per 1d' '@daily f' '# redlock-run: defaults' '@daily g'
    assert_status 0
    assert_silent
    assert diff <(converted | grep -oP '^@daily \K.*') - <<'END'
RR --schedule @daily a a
RR --schedule @daily --retry 2 --note 'a b' b b
RR --schedule @daily --retry 2 --note 'a b' --retry 0 x c
d # redlock-run: off
redlock-run --cron y e
RR --once-per 1d f f
RR --schedule @daily g g
END
}

@test "wrong defaults are reported once, and the lines below are left alone" {
    assert_fault 1 --bogus '# redlock-run: defaults --bogus' '@daily a' '# redlock-run: x' '@daily b'
    assert_fault 1 'too long' "# redlock-run: defaults --note $(printf '%0300d' 0)" '@daily a'
    assert_fault 1 'no name' '# redlock-run: defaults --retry 1 x' '@daily a'
    assert_fault 1 'needs a value' '# redlock-run: defaults --note' '@daily a'
    assert_fault 2 exclude '# redlock-run: defaults --once-per 1d' '# redlock-run: --schedule @daily x' '@daily a'
}
