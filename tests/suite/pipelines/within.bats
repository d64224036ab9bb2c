#!/usr/bin/env bats
# What a step of --within does to its hold, on one server.
# shellcheck disable=SC2016 # Other shells expand these.

load ../../support/helpers
load ../../support/locks
load ../../support/steps

assert_step_refused() {
    run redlock-run --within "$@" job touch ran
    assert_status 125
    assert_one_line
    refute test -e ran
}

@test "steps pass on their status and output, and are one record with their hold" {
    acquire job --note v7
    run -0 within job echo one
    assert_output one
    within job true
    assert_history_is job 'length == 0'
    release job
    assert_record job succeeded 0
    assert_history_is job '.[0].note == "v7"'
}

@test "a token that does not hold the lock starts nothing: unknown, released, expired or revoked" {
    assert_step_refused job
    acquire job
    assert_step_refused wrong
    release job
    assert_step_refused job
    acquire job --ttl 500ms
    wait_for is_unlocked job
    assert_step_refused job
    acquire job
    redlock-run -q --revoke job
    assert_step_refused job
    acquire job --min-hold 1h
    release job
    assert_step_refused job
}

@test "the record has the status of the first step that failed, whatever comes later" {
    acquire job
    run -3 within job -c 'exit 3'
    run -4 within job -c 'exit 4'
    within job true
    release job
    assert_record job failed 3
}

@test "a step that times out, is signalled or cannot be executed fails the record" {
    acquire slow
    run -124 within slow --max-runtime=50ms sleep 60
    acquire signalled
    run -143 within signalled -c 'kill $$'
    acquire missing
    run -127 within missing ./missing
    for pair in slow:124 signalled:143 missing:127; do
        release "${pair%:*}"
        assert_record "${pair%:*}" failed "${pair#*:}"
    done
}

@test "a step gets the variables of its hold" {
    acquire job --limit 2 --token other "${ONE_TICK[@]}" --once-per 3000d
    acquire job --limit 2 "${ONE_TICK[@]}" --report hold.json
    assert prints "job job $(jq -r '"\(.fence) 2 1 \(.tick)"' hold.json)" within job -c \
        'echo $REDLOCK_NAME $REDLOCK_TOKEN $REDLOCK_FENCE $REDLOCK_SLOT $REDLOCK_ATTEMPT $REDLOCK_TICK'
}

@test "after a step the hold has its own full ttl again: longer or shorter, or none" {
    for kind in -x -s --limit=2; do
        stepping=${kind/--limit=2/-x}
        acquire job "$kind" --ttl 10m
        within job "$stepping" --ttl=1h -c "redis-cli -p $PORT TTL redlock:job >during"
        assert_between 3500 "$(<during)" 3600
        assert_between 540 "$(redis TTL redlock:job)" 600
        redis EXPIRE redlock:job 100
        within job "$stepping" true
        assert_between 540 "$(redis TTL redlock:job)" 600
        renew job forever
        within job "$stepping" true
        assert prints -1 redis TTL redlock:job
        release job
    done
}

@test "--renew during a step sets the ttl for afterwards, and cannot cut the step's lease" {
    acquire job
    step step job --ttl 20m
    renew job 1m
    assert_between 1100 "$(redis TTL redlock:job)" 1200
    finish step
    assert_between 30 "$(redis TTL redlock:job)" 60
}

@test "steps run side by side, and the hold lasts as long as the last of them" {
    acquire job
    step first job
    step second job
    renew job 500ms
    finish first
    assert_runs_on second 800
    run -75 redlock-run job true
    finish second
    assert_status 0
    wait_for is_unlocked job
}

@test "--release stops all steps, lets no other begin, and cannot be undone by --renew" {
    acquire job
    step first job --kill-after 1m
    step second job
    spawn releaser release job
    await second
    assert_status 125
    assert_says released
    assert_step_refused job
    run -125 renew job 1h
    assert is_running releaser
    finish first
    await releaser
    assert_status 0
    assert_record job failed 125
}

@test "a --release or --revoke that is itself killed still frees the lock when the step is dead" {
    for mode in '--release --token job' --revoke; do
        acquire job --ttl forever
        step step job --kill-after 1m
        read -ra words <<<"$mode"
        spawn ender redlock-run "${words[@]}" job
        wait_for eval '! within job true'
        signal ender KILL
        finish step
        PATIENCE=10 wait_for is_unlocked job
        rm stamps*
    done
}

@test "a hold that is being revoked is neither renewed nor released with success" {
    acquire job
    step step job --kill-after 1m
    spawn revoker redlock-run --revoke job
    wait_for eval '! within job true'
    signal revoker KILL
    run -125 renew job 1h
    spawn releaser release job
    finish step
    await releaser
    assert_status 125
    assert_says revoked
    assert_record job revoked 125
}

@test "--revoke waits only for a dead step's lease, and says so" {
    acquire job --min-hold 1h
    step step job --ttl 5s
    crash step
    run -0 redlock-run --revoke job
    assert_matches 'waiting [0-9.]+m?s for'
    refute_says 'stopped nothing'
    assert is_unlocked job
    assert_record job revoked 125
}

@test "--revoke of a hold without steps says that it stopped nothing" {
    acquire job
    within job true
    run -0 redlock-run --revoke job
    assert_says 'stopped nothing'
}

@test "--release from inside a step is a usage error, and changes nothing" {
    acquire job
    run -0 within job -c 'redlock-run --release --token "$REDLOCK_TOKEN" job; echo status $?'
    assert_says 'status 64' inside
    release job
    assert_record job succeeded 0
}

@test "inside a step, a further step runs, and a run of the same lock is refused at once" {
    acquire job
    within job redlock-run --within job job true
    run -64 within job redlock-run -w 1h job true
}

@test "a step is stopped when its key is deleted, and nobody starts until the hold lets go" {
    acquire job
    step step job --ttl 2s
    redis DEL redlock:job
    run -75 redlock-run job true
    await step
    assert_status 125
    run -125 release job
    assert_record job lost 125
    redlock-run job true
}

@test "with the token of a running wrapper, it only checks, and leaves the record to that wrapper" {
    run -0 redlock-run job -c 'redlock-run --within "$REDLOCK_TOKEN" job -c "exit 3"; echo $?
        echo "$REDLOCK_TOKEN" >token'
    assert_output 3
    assert_record job succeeded 0
    assert_step_refused "$(<token)"
}

@test "the token of a shared holder needs -s" {
    acquire job -s
    assert_step_refused job
    assert_says shared
    within job -s true
    run -125 redlock-run -s job -c 'redlock-run --within "$REDLOCK_TOKEN" job true'
}

@test "options that concern taking a lock are refused" {
    acquire job
    before=$(snapshot)
    for option in -n -w1 -E0 --cron --once-per=1h --schedule=@daily --min-hold=1 --limit=2 \
        --lock=db --sequence=1 --urgent --note=x --token=job --reclaim-expired --splay=1; do
        run -64 within job "$option" true
        assert_says --within
    done
    assert_equal "$(snapshot)" "$before"
}

@test "a pause that begins under a hold does not stop its steps" {
    acquire job
    redlock-run --pause job
    within job true
}

@test "--min-hold outlasts the steps and the release" {
    acquire job --ttl 1m --min-hold 1h
    within job true
    release job
    assert_between 3500 "$(redis TTL redlock:job)" 3600
}

@test "a failed step fails the tick of its hold, so that --retry runs it again" {
    tick=("${ONE_TICK[@]}" --retry 1 --retry-delay 0)
    acquire job "${tick[@]}"
    run -1 within job false
    release job
    acquire job "${tick[@]}"
    assert prints 2 within job printenv REDLOCK_ATTEMPT
    release job
    run -75 acquire job "${tick[@]}"
}

@test "--keep-output keeps what the last step wrote, or the first that failed" {
    acquire job
    run -0 within job --keep-output echo built
    run -0 redlock-run --log job
    assert_says built
    run -3 within job --keep-output -c 'echo no space; exit 3'
    run -0 within job --keep-output echo rolled back
    run -0 redlock-run --log job
    assert_says 'no space'
}

@test "a lost reply or a late copy neither repeats a step nor revives a hold" {
    start_proxy
    acquire job
    within job true
    for skip in 0 1; do
        proxy cut_reply "$skip"
        within job --url="$PROXY_URL" -c 'echo ran >>runs'
        proxy copy_request "$skip"
        within job --url="$PROXY_URL" true
        proxy deliver
    done
    assert prints 2 grep -c ran runs
    step step job --url "$PROXY_URL" --ttl 2s
    proxy copy_request
    wait_for prints 0 proxy pending
    finish step
    release job
    proxy deliver
    assert is_unlocked job
    assert_record job succeeded 0
}
