#!/usr/bin/env bats
# --retry makes its attempts by itself, and the host that failed goes last.
# shellcheck disable=SC2016 # Quoted scripts are expanded by the job's shell.

load ../../support/helpers
load ../../support/locks
load ../../support/hosts

setup() {
    isolate
    need_nodes
    start_redis
    due_now
}

@test "a lone node makes all attempts, spaced by --retry-delay, and ends with the last status" {
    run redlock-run "${DAILY[@]}" --retry 3 --retry-delay 0.4 --report report.json job \
        -c 'date +%s%3N >>starts; exit $((10 + REDLOCK_ATTEMPT))'
    assert_status 14
    assert_says 'attempt 1 of 4 ended with status 11' 'attempt 3 of 4'
    assert_equal "${#lines[@]}" 3
    assert_json report.json '.attempt == 4 and .exit_code == 14'
    assert_json <(jq -s . starts) '[range(3) as $i | .[$i + 1] - .[$i]] | min >= 400'
}

@test "the default delay is a minute, or the tick's length divided by the number of attempts" {
    for case in '1d 2 1m' '1m 2 20s' '10m 29 20s'; do
        read -r period retries delay <<<"$case"
        spawn lone with_clock "$(printf %+d $((DUE + 1 - EPOCHSECONDS)))" \
            redlock-run --once-per "$period" --retry "$retries" "job$period" false
        wait_for has_said lone "due in $delay,"
    done
}

@test "another node retries a failure, and only the node that failed says anything" {
    touch a.broken
    for topology in start_redis 'start_quorum 3'; do
        $topology
        rm -rf runs ./*.state
        spawn_on a "${DAILY[@]}" --retry 2 --retry-delay 0.3 job -c "until test -e go; do sleep 0.02; done; ${JOB[1]}"
        wait_for is_locked job
        for host in b c; do
            spawn_on "$host" "${DAILY[@]}" --retry 2 --retry-delay 0.3 job "${JOB[@]}"
        done
        wait_for has_waiting job 2
        touch go
        assert_ends 0 b c
        await a
        assert_status 1
        assert_one_line
        assert_says 'attempt 1 of 3'
        run xargs <runs
        assert_matches '^a:1 [bc]:2$'
        rm go
    done
}

@test "callers stay for the result of the last attempt, unless its node dies" {
    touch a.broken
    spawn_on a "${DAILY[@]}" --retry 1 --retry-delay 0 job "${JOB[@]}"
    wait_for has_said a 'attempt 1 of 2'
    hold last --ttl 2s "${DAILY[@]}" --retry 1 --retry-delay 0 job
    spawn_on b "${DAILY[@]}" --retry 1 job "${JOB[@]}"
    wait_for has_waiting job 2
    crash last
    assert_ends 0 b
    await a
    assert_status 1
    assert_ran a:1
}

@test "a broken node that fails before the others have asked leaves them the retry" {
    touch a.broken
    spawn_on a "${DAILY[@]}" --retry 2 --retry-delay 0 job "${JOB[@]}"
    wait_for has_said a 'attempt 1 of 3'
    sleep 0.3
    on b "${DAILY[@]}" --retry 2 --retry-delay 0 job "${JOB[@]}"
    await a
    assert_ran a:1 b:2
}

@test "the host that failed lets another take the next tick, even if a retry has succeeded since" {
    local last_night=(--schedule "$(daily_at $((DUE - 120)))" --standby 0 --retry-delay 0 --retry 1)
    touch a.broken
    run -1 on a "${last_night[@]}" job "${JOB[@]}"
    on b "${last_night[@]}" job "${JOB[@]}"
    spawn_on a -v "${DAILY[@]}" job "${JOB[@]}"
    wait_for has_said a 'letting the others ask first'
    has_waiting job 1
    on b "${DAILY[@]}" job "${JOB[@]}"
    await a
    assert_status 0
    assert_ran a:1 b:2 b:1
}

@test "a lone node that failed still runs the next tick; it does not hold back in short ticks" {
    start_quorum 3
    run -1 redlock-run --once-per 1ms job false
    run -1 redlock-run -v --once-per 1ms job false
    refute_says 'others ask first'
    run -0 redlock-run -v "${DAILY[@]}" job true
    assert_says 'others ask first'
    run -0 redlock-run -v "${ONE_TICK[@]}" job true
    refute_says 'others ask first'
}

@test "callers stand by until the next tick begins, or for --standby" {
    run -3 timeout 20 redlock-run --once-per 2s --retry 1 --retry-delay 1h short -c 'exit 3'
    run -3 timeout 20 redlock-run "${DAILY[@]}" --retry 1 --standby 0.5 job -c 'exit 3'
    run -0 timeout 20 redlock-run "${DAILY[@]}" --retry 1 --standby 0.2 job -c 'exit 3'
    assert_silent
    assert prints failed outcomes job
}

@test "a caller that is told to end never stands by, and another node reruns the tick" {
    for name in TERM INT QUIT; do
        rm -f began
        spawn_on a "${DAILY[@]}" --retry 1 --retry-delay 0 "$name" \
            -c "trap 'exit 7' $name; touch began; while :; do sleep 0.02; done"
        wait_for test -e began
        spawn_on b "${DAILY[@]}" --retry 1 --retry-delay 0 "$name" "${JOB[@]}"
        wait_for has_waiting "$name" 1
        signal a "$name"
        await a
        assert_status 7
        refute_says attempt
        assert_ends 0 b
    done
    assert_ran b:2 b:2 b:2
}

@test "a signal between two attempts ends the caller, whose report and hook are those of its attempt" {
    spawn lone redlock-run "${DAILY[@]}" --retry 1 --report report.json \
        --on-failure 'echo $REDLOCK_OUTCOME >>runs' job false
    wait_for has_waiting job 1
    signal lone TERM
    await lone
    assert_status 143
    assert_ran failed
    assert_json report.json '.outcome == "failed" and .attempt == 1'
}

@test "a keeper that dies between two attempts leaves the status, report and hook of the first" {
    spawn lone redlock-run "${DAILY[@]}" --retry 1 --report report.json \
        --on-failure 'echo $REDLOCK_OUTCOME >>runs' job -c 'exit 3'
    wait_for has_waiting job 1
    kill -KILL "$(keeper_of lone)"
    await lone
    assert_status 3
    assert_says 'keeper process died'
    assert_ran failed
    assert_json report.json '.outcome == "failed" and .attempt == 1'
}

@test "a second attempt has the terminal, keeps its output, and holds the locks of --lock" {
    spawn_on_terminal hand redlock-run "${DAILY[@]}" --retry 1 --retry-delay 0 --lock db job \
        -c 'echo "ask $REDLOCK_ATTEMPT"; read -r word; redlock-run -q db true || test "$word" = good'
    spawn kept redlock-run "${DAILY[@]}" --retry 1 --retry-delay 0 --keep-output kept \
        -c 'echo "said $REDLOCK_ATTEMPT"; test $REDLOCK_ATTEMPT = 2'
    wait_for has_said hand 'ask 1'
    type_keys hand 'bad\n'
    wait_for has_said hand 'ask 2'
    assert is_locked db
    type_keys hand 'good\n'
    await hand
    assert_status 0
    assert prints 'succeeded failed' outcomes job
    await kept
    assert_status 0
    assert_says 'said 1' 'said 2'
    run redlock-run --log kept
    assert_says 'said 2'
}

@test "a retry waits for a lock of --lock that was taken between the attempts" {
    touch a.broken
    run -1 on a "${DAILY[@]}" --retry 1 --standby 0 --lock db job "${JOB[@]}"
    hold other db
    spawn_on b "${DAILY[@]}" --retry 1 --retry-delay 0 --lock db job "${JOB[@]}"
    wait_for has_waiting db 1
    finish other
    assert_ends 0 b
    assert_ran a:1 b:2
}

@test "a pause that begins between the attempts only puts the retry off" {
    touch a.broken
    spawn_on a "${DAILY[@]}" --retry 1 --standby 0 job -c "until test -e go; do sleep 0.02; done; ${JOB[1]}"
    wait_for is_locked job
    spawn_on b "${DAILY[@]}" --retry 1 --retry-delay 0 job "${JOB[@]}"
    wait_for has_waiting job 1
    redlock-run -q --pause job
    touch go
    wait_for has_waiting job 0
    run -0 on c "${DAILY[@]}" --retry 1 --retry-delay 0 job "${JOB[@]}"
    assert_ran a:1
    redlock-run -q --resume job
    assert_ends 0 b
    assert_ran a:1 b:2
}

@test "a supervisor that restarts a failed job does not see success" {
    for topology in start_redis 'start_quorum 3'; do
        $topology
        run -3 redlock-run "${DAILY[@]}" job sh -c 'exit 3'
        run -75 redlock-run "${DAILY[@]}" job sh -c 'exit 3'
        assert_silent
        run -0 redlock-run "${DAILY[@]}" -E 0 job sh -c 'exit 3'
        run -0 redlock-run "${DAILY[@]}" --cron job sh -c 'exit 3'
        run -9 redlock-run "${DAILY[@]}" -E 9 job sh -c 'exit 3'
        redlock-run job true
        run -0 redlock-run "${DAILY[@]}" job sh -c 'exit 3'
    done
}

@test "a node that was there before the tick failed for good ends with 0" {
    spawn_on a "${DAILY[@]}" job -c 'until test -e go; do sleep 0.02; done; false'
    wait_for is_locked job
    spawn_on b "${DAILY[@]}" --standby 1h job true
    wait_for has_waiting job 1
    touch go
    assert_ends 0 b
}

@test "fifty nodes whose line fires every minute keep one waiting call each" {
    local line=("${DAILY[@]}" --retry 1 job -c 'echo ran >>runs; until test -e go; do sleep 0.1; done')
    spawn_on node1 "${line[@]}"
    wait_for test -e runs
    for host in node{2..50}; do
        spawn_on "$host" "${line[@]}"
    done
    wait_for has_waiting job 49
    for host in node{1..50}; do
        CLOCK=+60 LABEL=$host-later spawn_on "$host" "${line[@]}"
    done
    assert_ends 0 node{1..50}-later
    assert_status_is job '.waiting | length == 49 and (map(.host) | unique | length) == 49'
    touch go
    assert_ends 0 node{1..50}
    assert_ran ran
}

@test "two calls that are seconds apart both stay, though a minute begins between them" {
    local at
    hold winner "${DAILY[@]}" job
    for at in 55 65; do
        CLOCK=+$((60 + at - EPOCHSECONDS % 60)) LABEL=at-$at spawn_on b "${DAILY[@]}" --retry 1 job true
    done
    wait_for has_waiting job 2
    assert_runs_on winner 2500
    assert has_waiting job 2
}

@test "a later call takes the place of one that has left" {
    hold winner "${DAILY[@]}" job
    spawn_on b "${DAILY[@]}" --retry 1 job true
    wait_for has_waiting job 1
    signal b TERM
    await b
    CLOCK=+60 spawn_on b "${DAILY[@]}" --retry 1 job true
    wait_for has_waiting job 1
}
