#!/usr/bin/env bats
# A night with a failure, on three nodes under real cron daemons. It takes up to a real minute.

load ../support/helpers
load ../support/locks
load nodes

NODES=(web-1 web-2 web-3)

setup() {
    prepare_image
    # The node that makes the first attempt is broken from then on.
    install /dev/stdin image/usr/local/bin/dump <<'END'
#!/bin/sh
[ "$REDLOCK_ATTEMPT" != 1 ] || touch broken
echo "dump $(uname -n)" >>out/runs
[ ! -e broken ] || { echo 'disk full' >&2; exit 3; }
END
    mkdir shared
}

# shellcheck disable=SC2153 # choose_minute sets it.
@test "a failure on one node, its retry on another, and the job that comes after it" {
    choose_minute
    local due="$((MINUTE / 60 % 60)) * * * *" failed retried
    cat >jobs.crontab <<END
PATH=/usr/local/bin:/usr/bin:/bin
$due redlock-run --schedule '$due' --retry 2 --retry-delay 2s --splay 1s dump dump >>said 2>&1
$due redlock-run --schedule '$due' --after dump report -c 'echo report >>out/runs' >>said 2>&1
END
    OUT=shared start_node web-1 debian jobs.crontab
    OUT=shared start_node web-2 debian jobs.crontab
    OUT=shared start_node web-3 busybox jobs.crontab
    PATIENCE=90 wait_for is_past "$MINUTE"
    wait_for grep -qsx report shared/runs
    for node in "${NODES[@]}"; do
        wait_for is_idle "$node"
    done

    read -r _ failed _ retried _ < <(xargs <shared/runs)
    assert_equal "$(xargs <shared/runs)" "dump $failed dump $retried report"
    refute test "$failed" = "$retried"
    run on_node web-1 /usr/local/bin/redlock-run --health
    assert_status 0
    for node in "${NODES[@]}"; do
        run cat "$node/run/said"
        if [[ $node == "$failed" ]]; then
            assert_says 'disk full' 'attempt 1 of 3'
        else
            assert_silent
        fi
        # Each node keeps its memory in a home of its own.
        assert test -d "$node/run/.local/state/redlock-run"
    done
}
