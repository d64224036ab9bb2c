#!/usr/bin/env bats
# --retry, and the other ways in which a tick outlives a failure.
# shellcheck disable=SC2016 # Quoted scripts are expanded by the job's shell.

load ../../support/helpers
load ../../support/locks
load ../../support/quorum
load ../../support/fleet

FAILING=(-c 'printenv REDLOCK_ATTEMPT >>attempts; exit 1')
# Such a call makes one attempt at most, and leaves the next to a later call.
ONE_CALL=("${ONE_TICK[@]}" --standby 0 --retry-delay 0)

assert_attempts() {
    assert_equal "$(xargs <attempts)" "$*"
}

@test "20 racing nodes make exactly 3 attempts at a job that always fails, one at a time" {
    for topology in single quorum; do
        use "$topology"
        race 20 redlock-run "${ONE_TICK[@]}" --retry 2 --retry-delay 0 job \
            -c 'stamper stamps "attempt$REDLOCK_ATTEMPT" 100; exit 1'
        assert_matches '^(3x1 17|2x1 18|1x1 19)x75$'
        assert_turns attempt1 attempt2 attempt3
        assert_equal "$(outcomes job)" 'failed failed failed'
    done
}

@test "later calls within the tick retry a failure or a timeout, but only with --retry" {
    for topology in single quorum; do
        use "$topology"
        run -1 redlock-run "${ONE_CALL[@]}" --retry 2 job "${FAILING[@]}"
        run -75 redlock-run "${ONE_TICK[@]}" job "${FAILING[@]}"
        run -75 redlock-run "${ONE_CALL[@]}" --retry 0 job "${FAILING[@]}"
        run -124 redlock-run "${ONE_CALL[@]}" --retry 2 --max-runtime 50ms job sleep 30
        run -1 redlock-run "${ONE_CALL[@]}" --retry 2 job "${FAILING[@]}"
        run -75 redlock-run "${ONE_CALL[@]}" --retry 2 job "${FAILING[@]}"
        assert_attempts 1 3
    done
}

@test "a success ends the retries, even one by hand" {
    for topology in single quorum; do
        use "$topology"
        run -1 redlock-run "${ONE_CALL[@]}" --retry 5 job false
        race 5 redlock-run "${ONE_CALL[@]}" --retry 5 job true
        assert_output '1x0 4x75'
        run -75 redlock-run "${ONE_TICK[@]}" --retry 5 job true

        run -1 redlock-run "${ONE_CALL[@]}" --retry 5 other "${FAILING[@]}"
        redlock-run other true
        run -75 redlock-run "${ONE_CALL[@]}" --retry 5 other "${FAILING[@]}"
    done
}

@test "a success also ends a retry whose grant was lost on the way" {
    use single
    run -1 redlock-run "${ONE_CALL[@]}" --retry 1 job "${FAILING[@]}"
    start_proxy
    proxy drop_reply
    spawn late redlock-run --url "$PROXY_URL" --redis-timeout 1m --ttl 1s "${ONE_CALL[@]}" \
        --retry 1 job "${FAILING[@]}"
    wait_for prints 0 proxy pending
    proxy refuse
    redlock-run --wait 30 job true
    before=$(xargs <attempts)
    proxy resume
    await late
    assert_attempts "$before"
}

@test "a success ends the retries though no one server has seen both it and the failure" {
    start_abc
    run -1 without "$B" redlock-run "${ONE_CALL[@]}" --retry 3 job "${FAILING[@]}"
    without "$A" redlock-run job true
    run -75 without "$C" redlock-run "${ONE_CALL[@]}" --retry 3 job "${FAILING[@]}"
    assert_attempts 1
}

@test "a success ends the retries on a server that saw only an attempt that was given back" {
    start_abc
    redlock-run --acquire --ttl 1h taken
    run -1 without "$B" redlock-run "${ONE_CALL[@]}" --retry 3 job "${FAILING[@]}"
    servers freeze "$B"
    run -75 redlock-run "${ONE_CALL[@]}" --retry 3 --lock taken job "${FAILING[@]}"
    servers thaw "$B"
    without "$A" redlock-run --wait 30 job true
    run -75 without "$C" redlock-run "${ONE_CALL[@]}" --retry 3 job "${FAILING[@]}"
    assert_attempts 1
}

@test "a revoke ends the retries, during an attempt or between two" {
    for topology in single quorum; do
        use "$topology"
        hold winner "${ONE_TICK[@]}" --retry 5 --kill-after 100ms job
        spawn standby redlock-run "${ONE_TICK[@]}" --retry 5 --standby 1m job touch ran
        wait_for status_is job '.waiting | map(.standby) == [true]'
        redlock-run --revoke job
        await standby
        assert_status 75
        refute test -e ran

        run -1 redlock-run "${ONE_CALL[@]}" --retry 5 other "${FAILING[@]}"
        run -0 redlock-run --revoke other
        assert_says 'not be retried'
        run -75 redlock-run "${ONE_TICK[@]}" --retry 5 other "${FAILING[@]}"
    done
}

@test "a line that fires every ten minutes takes over a dead winner's tick, with no standby" {
    local line=(--schedule '0 3 * * *' --retry 1 --standby 0 job -c 'printenv REDLOCK_ATTEMPT >>attempts')
    for topology in single quorum; do
        use_with_clocks "$topology"
        travel_to '2030-03-01 03:00:05'
        spawn winner with_clock "$CLOCK_OFFSET" redlock-run "${line[@]:0:6}" --ttl 15m job stamper stamps winner
        wait_for_job winner
        kill_tree "$(pid_of winner)"
        travel_to '2030-03-01 03:10'
        node -q "${line[@]}"
        refute test -e attempts
        for time in 03:20 03:30; do
            travel_to "2030-03-01 $time"
            node -q "${line[@]}"
        done
        assert_attempts 2
        assert_equal "$(outcomes job)" 'succeeded vanished'
    done
}

@test "steps that release with a bad --exit-code have failed, and may be retried" {
    for topology in single quorum; do
        use "$topology"
        for code in 7 0; do
            token=$(redlock-run --acquire --ttl 1m "${ONE_TICK[@]}" --retry 5 --retry-delay 0.5 job)
            run -75 redlock-run --acquire --ttl 1m "${ONE_TICK[@]}" --retry 5 job
            redlock-run --release --exit-code "$code" --token "$token" job
        done
        assert_history_is job 'map([.outcome, .exit_code, .attempt]) == [["succeeded", 0, 2], ["failed", 7, 1]]'
        run -75 redlock-run --acquire --ttl 1m "${ONE_TICK[@]}" --retry 5 job
    done
}

@test "standbys wait through an outage longer than --redis-timeout, and the tick runs once" {
    for topology in single quorum; do
        use "$topology"
        servers kill "${PORTS[@]}"
        for label in a b; do
            spawn "$label" redlock-run "${ONE_TICK[@]}" -E 0 --standby 2h --redis-timeout 200ms job \
                -c 'printenv REDLOCK_ATTEMPT >>attempts'
        done
        run -69 redlock-run --redis-timeout 1s job true
        servers restart "${PORTS[@]}"
        for label in a b; do
            await "$label"
            assert_status 0
        done
        assert_attempts 1
    done
}

@test "options that make no sense are refused, and nothing is stored" {
    use single
    while IFS='|' read -r cause words; do
        # shellcheck disable=SC2086
        run -64 redlock-run $words
        assert_says "$cause"
    done <<END
needs a tick|--retry 1 job true
needs --retry|--cron --retry-delay 1s job true
needs --schedule|--cron --after other job true
own name|--schedule @daily --after job job true
8|--schedule @daily $(printf -- '--after %s ' {a..i}) job true
0 to 100|--cron --retry 101 job true
0 to 255|--release --token t --exit-code 256 job
does not apply|--exit-code 1 job true
does not apply|--list --grace 1m
does not apply|--resume --ttl 1m job
does not apply|--acquire --ttl 1m --keep-output job
no lock name|--pause
quote the glob|--pause a b
END
    assert prints 0 redis DBSIZE
}
