#!/usr/bin/env bats
# An operator's whole path, with the package on three nodes under Debian's cron. It takes three real
# minutes.

load ../support/helpers
load ../support/locks
load nodes

NODES=(web-1 web-2 web-3)

setup() {
    prepare_image
    use_package
    install /dev/stdin image/usr/local/bin/bill <<'END'
#!/bin/sh
uname -n >>out/billing
[ -e out/ledger ] || { echo 'no ledger today' >&2; exit 3; }
END
    # Cron hands whatever a job prints to this.
    install -D /dev/stdin image/package/usr/sbin/sendmail <<<$'#!/bin/sh\ncat >>/run/out/mail'
    mkdir shared
}

# ask NODE ARGUMENT...: runs the packaged program there.
ask() {
    run on_node "$1" /usr/bin/redlock-run "${@:2}"
}

lines_in() {
    sleep 0.2
    grep -cs "" "shared/$1"
}

health_is() {
    sleep 0.2
    prints "$2" jq -r ".[] | select(.name == \"$1\").health" \
        < <(on_node web-1 /usr/bin/redlock-run --health --json)
}

# shellcheck disable=SC2153 # choose_minute sets it.
@test "convert, run once, fail, look, retry, pause, resume and forget" {
    choose_minute
    convert >converted <<END
PATH=/usr/local/bin:/usr/bin:/bin
# redlock-run: report
* * * * * date +\\%R | tr -d : >>out/report
* * * * * uname -n >>out/unnamed && true
# redlock-run: --schedule '$((MINUTE / 60 % 60)) * * * *' --retry 1 --keep-output billing
* * * * * bill
END
    assert grep -q '^\* \* \* \* \* /usr/bin/redlock-run ' converted
    for node in "${NODES[@]}"; do
        OUT=shared start_node "$node" debian converted
        # Until then its mounts may be missing, and it must not be stopped.
        wait_for grep -qsx cron "/proc/$(pid_of "$node")/comm"
    done

    # The first minute. Only one node fires, so that it is known which one fails.
    signal web-2 STOP
    signal web-3 STOP
    PATIENCE=90 wait_for health_is billing failed
    wait_for prints 1 lines_in report
    ask web-2 --health
    assert_status 2
    assert_says billing failed
    ask web-3 --log billing
    assert_status 0
    assert_says 'no ledger today' web-1

    # The second: the other two catch up with the first, and one of the three retries a minute
    # after the failure.
    touch shared/ledger
    ask web-2 --pause --note 'disk swap' report
    assert_output report
    signal web-2 CONT
    signal web-3 CONT
    PATIENCE=90 wait_for is_past $((MINUTE + 62))
    wait_for health_is billing ok
    wait_for prints 2 lines_in unnamed
    for node in "${NODES[@]}"; do
        wait_for is_idle "$node"
    done
    # Cron sends the mail only when the call that failed has stopped standing by.
    assert grep -q 'no ledger today' shared/mail
    rm shared/mail
    assert prints 2 lines_in billing
    assert prints 1 lines_in report
    assert health_is report paused
    ask web-1 --health
    assert_status 0

    # The third.
    ask web-3 --resume report
    assert_output report
    PATIENCE=90 wait_for prints 2 lines_in report
    wait_for prints 3 lines_in unnamed
    for node in "${NODES[@]}"; do
        wait_for is_idle "$node"
    done
    assert_equal "$(lines_in report) $(lines_in unnamed) $(lines_in billing)" '2 3 2'
    refute test -e shared/mail

    ask web-1 --forget billing
    assert_status 0
    ask web-2 --list
    assert_says report
    refute_says billing
}
