#!/usr/bin/env bats
# Crontabs as distributions and tools write them, converted by a user who only follows the messages.
# shellcheck disable=SC2016 # The crontabs are not for this shell.

load ../../support/helpers
load ../../support/converting

# settle SAMPLE: pastes the first comment that each message offers above the line that it names.
settle() {
    local round
    cp "$BATS_TEST_DIRNAME/samples/$1.crontab" tab
    for ((round = 0; round < 2; round++)); do
        convert_file
        sed -nE "/: note: /d; s/^redlock-run: tab:([0-9]+): [^#]*'(# redlock-run: [^']+)'.*/\1i \2/p" <<<"$output" >edits
        sed -i -f edits tab
    done
    assert_status 0
}

# assert_jobs LEFT LOCKED: how many of each the result has.
assert_jobs() {
    assert_equal "$(grep -E '^[0-9*@]' out | grep -cvF "$US") $(grep -cF "$US" out)" "$1 $2"
}

@test "Debian's /etc/crontab and the files of its packages stay on every host" {
    SYSTEM=1 settle debian
    assert_silent
    assert_jobs 11 0
}

@test "so does Alpine's crontab for root" {
    settle alpine
    assert_silent
    assert_jobs 5 0
}

@test "a crontab from Ansible" {
    settle ansible
    assert_jobs 3 3
}

@test "a crontab from Puppet" {
    settle puppet
    assert_jobs 2 2
}

@test "a crontab from whenever, whose names outlast a deploy" {
    settle whenever
    assert_jobs 1 3
    names >before
    sed -i s/20261230120000/20270104093000/ tab
    convert_file
    assert_equal "$(names)" "$(<before)"
}
