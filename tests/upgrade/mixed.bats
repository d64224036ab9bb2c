#!/usr/bin/env bats
# Two releases on one lock, as in a fleet that is halfway through an upgrade. `run` in this folder
# runs this file twice, with $BINARY and $OTHER_BINARY exchanged.

load ../support/helpers
load ../support/locks
load ../support/quorum
load other

assert_all_succeed() {
    local label
    for label; do
        await "$label"
        assert_status 0
    done
}

# Returns once the wrapper stands by for a job that leaves REDLOCK_ATTEMPT in ./attempt.
stand_by() {
    spawn "$1" redlock-run -v "${ONE_TICK[@]}" --standby 10m job \
        -c "printenv REDLOCK_ATTEMPT >attempt; stamper stamps $1 30"
    wait_for has_said "$1" 'standing by'
}

# A waiter also polls, so its getting the lock does not show that it was woken. This does.
has_woken_a_waiter() {
    local key
    key=$(grep -oP '"[LR]PUSH" \K"[^"]*"' monitor.out) &&
        grep -F '"BLPOP"' monitor.out | grep -qF "$key"
}

watch_commands() {
    spawn monitor redis MONITOR
    wait_for has_said monitor OK
}

exercise_exclusion() {
    hold holder --ttl 2s job
    run other redlock-run job touch ran
    assert_status 75
    assert_says "pid $(pid_of holder)"
    other contend rival job
    assert_runs_on holder 2500
    finish holder
    assert_status 0
    assert_all_succeed rival
    assert_turns holder rival
}

exercise_tick() {
    redlock-run "${ONE_TICK[@]}" nightly true
    run other redlock-run "${ONE_TICK[@]}" --report report.json nightly touch ran
    assert_status 75
    assert_json report.json '.outcome == "already-ran"'
    refute test -e ran
}

exercise_queue() {
    hold holder job
    other enqueue a job
    enqueue b job
    other enqueue c job
    other enqueue d job
    enqueue e job
    finish holder
    assert_all_succeed a b c d e
    assert_turns holder a b c d e
    assert_status_is job '.waiters == 0 and .held == false'
}

exercise_revoke() {
    hold victim --kill-after 100ms doomed
    assert other redlock-run --revoke doomed
    assert job_is_dead victim
    await victim
    assert_status 125
    assert prints revoked other outcomes doomed
}

@test "the two programs differ" {
    refute cmp -s "$(command -v redlock-run)" "$(other command -v redlock-run)"
}

@test "--help has every option of the old release, with its letter and argument" {
    synopses() {
        "$1" --help | grep -oP '^ +\K(-., )?--[a-z-]+( [A-Z]+(?=  ))?' | sort
    }
    synopses "$RELEASE/build/redlock-run" >old
    assert grep -qx -- '-w, --wait D' old
    assert prints '' comm -23 old <(synopses redlock-run)
}

@test "a holder keeps the other out, through its renewals" {
    exercise_exclusion
}

@test "the other takes over from a holder that died, and records that it vanished" {
    hold holder --ttl 2s job
    other enqueue waiter job
    crash holder
    assert_all_succeed waiter
    assert_turns holder waiter
    assert prints 'succeeded vanished' outcomes job
}

@test "a tick that one has run is done for the other" {
    exercise_tick
}

@test "under --cron, each minute runs once, whoever comes first" {
    local this next
    this=$(date '+%F %H:%M:00')
    next=$(date -d "$this 1 minute" '+%F %H:%M:00')
    with_clock "@$this" redlock-run --cron job -c 'echo first >>runs'
    other with_clock "@$this" redlock-run --cron job -c 'echo again >>runs'
    other with_clock "@$next" redlock-run --cron job -c 'echo second >>runs'
    with_clock "@$next" redlock-run --cron job -c 'echo again >>runs'
    assert_equal "$(xargs <runs)" 'first second'
}

@test "of ten racers for a tick, five of each, one runs" {
    for racer in {1..5}; do
        spawn "one$racer" redlock-run -E 0 "${ONE_TICK[@]}" job -c 'echo ran >>runs'
        other spawn "other$racer" redlock-run -E 0 "${ONE_TICK[@]}" job -c 'echo ran >>runs'
    done
    assert_all_succeed {one,other}{1..5}
    assert_equal "$(<runs)" ran
}

@test "waiters of both stand in one queue, and run in the order they came" {
    exercise_queue
}

@test "a release wakes the other's waiter" {
    watch_commands
    hold holder job
    other enqueue waiter job
    wait_for has_said monitor BLPOP
    refute has_woken_a_waiter
    finish holder
    wait_for has_woken_a_waiter
    assert_all_succeed waiter
}

@test "the other's standby is woken by the winner's success, and leaves" {
    watch_commands
    hold winner --ttl 1h "${ONE_TICK[@]}" job
    other stand_by standby
    wait_for has_said monitor BLPOP
    # A standby that leaves wakes the next one, which must not be taken for the winner's doing.
    kill -STOP -- "-$(pid_of standby)"
    finish winner
    wait_for has_woken_a_waiter
    kill -CONT -- "-$(pid_of standby)"
    await standby
    assert_status 75
    assert_turns winner
}

@test "the other's standby runs the tick again when the winner's node dies" {
    hold winner --ttl 2s "${ONE_TICK[@]}" job
    other stand_by standby
    crash winner
    assert_all_succeed standby
    assert_turns winner standby
    assert_equal "$(<attempt)" 2
}

@test "both share the slots of a --limit" {
    hold one --limit 3 pool
    other hold two --limit 3 pool
    assert prints 3 redlock-run --limit 3 pool printenv REDLOCK_SLOT
    hold three --limit 3 pool
    run redlock-run --limit 3 pool true
    assert_status 75
    run other redlock-run --limit 3 pool true
    assert_status 75
    other assert_status_is pool '[.holders[].slot] == [1, 2, 3]'
    finish one
    assert prints 1 other redlock-run --limit 3 pool printenv REDLOCK_SLOT
}

@test "the other renews and releases with the token, and not without it" {
    token=$(redlock-run --acquire --ttl 1m deploy)
    run other redlock-run --release --token wrong deploy
    assert_status 125
    assert other redlock-run --renew --token "$token" --ttl 1h deploy
    assert_status_is deploy '.holders[0].expires_in_ms > 60000'
    assert other redlock-run --renew --token "$token" --ttl forever deploy
    run redlock-run deploy true
    assert_status 75
    assert other redlock-run --release --token "$token" deploy
    run redlock-run --renew --token "$token" --ttl 1h deploy
    assert_status 125
    assert redlock-run deploy true
}

@test "a --min-hold keeps the other out, until the other revokes it" {
    redlock-run --min-hold 1h --ttl 2s job true
    run other redlock-run job touch ran
    assert_status 75
    other assert_status_is job '.held and .holders[0].expires_in_ms > 3500000'
    assert other redlock-run --revoke job
    assert redlock-run job true
}

@test "the other's --revoke stops a job" {
    exercise_revoke
}

@test "both write one history, with fences that grow, and read it alike" {
    redlock-run job true
    run other redlock-run job -c 'exit 3'
    run redlock-run --max-runtime 100ms job sleep 30
    other redlock-run job true
    assert prints 'succeeded timed-out failed succeeded' outcomes job
    assert_history_is job 'map(.fence) | . == (unique | reverse)'
    assert_both_show --history job
    assert_json <(other redlock-run --list --json) 'map(.name) == ["job"]'
}

@test "shared holders of both run together, and take turns with a writer" {
    hold reader -s db
    assert other redlock-run -s db true
    other spawn writer redlock-run -q -w 1m db stamper stamps writer
    wait_for status_is db '.waiters == 1'
    run -75 redlock-run -s db true
    finish reader
    wait_for_job writer
    run -75 redlock-run -s db true
    finish writer
    assert_turns reader writer
}

@test "a lock of --lock keeps the other out" {
    hold holder --lock db job
    run -75 other redlock-run db true
}

@test "a due time that one has run is done for the other, and healthy for both" {
    redlock-run --schedule @yearly job -c 'echo ran >>runs'
    other redlock-run --schedule @yearly job -c 'echo ran >>runs'
    assert_equal "$(<runs)" ran
    assert redlock-run --health job
    assert other redlock-run --health job
}

@test "the other obeys a pause, and can end it" {
    redlock-run job true
    redlock-run --pause job
    run -75 other redlock-run job true
    other redlock-run --resume job
    assert redlock-run job true
}

@test "the other starts no sequence below one that has run" {
    redlock-run --sequence 7 job true
    run other redlock-run --sequence 6 --report report.json job true
    assert_json report.json '.outcome == "superseded"'
    assert other redlock-run --sequence 8 job true
}

@test "in a large pool, each sees the slots that the other takes and frees" {
    for number in {1..20}; do
        redlock-run --acquire --limit 22 --ttl 1h --token "t$number" pool
    done
    other redlock-run --acquire --limit 22 --ttl 1h --token other pool
    assert prints 22 redlock-run --limit 22 pool printenv REDLOCK_SLOT
    other redlock-run --release --token t5 pool
    assert prints 5 redlock-run --limit 22 pool printenv REDLOCK_SLOT
}

@test "on a quorum: the other's hold outlives a loss of data" {
    start_abc
    without "$C" other redlock-run --acquire --ttl forever --token freeze job
    servers restart "$B"
    run -75 redlock-run job true
}

@test "on a quorum: a hold that the other has ended does not come back" {
    start_abc
    for ending in '--release --token freeze' --revoke; do
        other redlock-run --acquire --ttl forever --token freeze job
        wait_for prints freeze redis_at "$C" GET redlock:job
        read -ra words <<<"$ending"
        without "$C" other redlock-run "${words[@]}" job
        assert without "$A" redlock-run --status job
        assert without "$A" redlock-run job true
    done
}

@test "on a quorum: exclusion and ticks, also with a server down" {
    start_quorum 3
    exercise_tick
    servers kill "$PORT"
    exercise_exclusion
}

@test "on a quorum: waiting and --revoke" {
    start_quorum 3
    hold holder job
    other spawn waiter redlock-run -w forever job stamper stamps waiter 30
    wait_for has_said waiter waiting
    finish holder
    assert_all_succeed waiter
    assert_turns holder waiter
    exercise_revoke
}

@test "under the ACL of the old manual, both work together and nothing is denied" {
    read -ra rules < <(sed -n '/^ACL SETUSER redlock /,/^\.Ed/ { s/\\e$//; /^\./!p }' \
        "$RELEASE/man/redlock-run.7" | paste -s)
    assert prints OK redis "${rules[@]}"
    export REDLOCK_URL=redis://redlock:PASSWORD@127.0.0.1:$PORT
    exercise_tick
    exercise_queue
    exercise_revoke
    assert_equal "$(redis ACL LOG 100 | sed -n '/^object$/ { n; /^cluster/!p }')" ''
}
