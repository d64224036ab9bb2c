#!/usr/bin/env bats
# --forget, and locks whose state is not what it should be.

load ../../support/helpers
load ../../support/manual
load ../../support/locks
load ../../support/quorum
load ../../support/fleet

# set_state NAME FIELD VALUE: on all servers.
set_state() {
    redis_everywhere HSET "$(state_key "$1")" "$2" "$3"
}

@test "a forgotten lock leaves every listing, but its tick stays taken and its fence grows" {
    for topology in single quorum; do
        use "$topology"
        run -1 redlock-run --schedule @yearly -q --keep-output job -c 'echo why; false'
        fence=$(redlock-run --status --json job | jq .last_run.fence)
        run -0 redlock-run --forget job
        assert_silent
        assert prints '[]' redlock-run --list --json
        refute grep '"job"' <(redlock-run --metrics)
        run -3 redlock-run --health
        run -1 redlock-run --log job
        assert_history_is job '. == []'
        run -75 redlock-run --schedule @yearly -q job touch ran
        refute test -e ran
        redlock-run job true
        assert_history_is job "length == 1 and .[0].fence > $fence"
    done
}

@test "a held lock is not forgotten, and a paused one stays paused and listed" {
    for topology in single quorum; do
        use "$topology"
        hold holder job
        run -75 redlock-run --forget job
        assert_says 'held by'
        finish holder
        redlock-run --pause job
        run -0 redlock-run --forget job
        assert_says 'stays paused'
        run -0 redlock-run --list --json
        assert_output_is 'map([.name, .paused != null, .last_run]) == [["job", true, null]]'
        run -75 redlock-run job true
    done
}

@test "a server that missed --forget does not bring the lock back" {
    start_abc
    without "$A" redlock-run --forget job
    assert prints '[]' without "$B" redlock-run --list --json
    without "$B" assert_history_is job '. == []'
}

@test "what a server learns after a --forget that it missed still counts" {
    start_abc
    without "$A" redlock-run --sequence 99 --cron job true
    without "$C" redlock-run --forget job
    run -1 without "$A" redlock-run --sequence 10 "${ONE_TICK[@]}" job false
    # That run may have repaired C, which must stay unaware for this test.
    redis_at "$C" HDEL "$(state_key job)" forgotten
    without "$B" assert_health job failed
    assert_output_is '.[0].sequence == 10'
    without "$B" assert_history_is job 'map(.sequence) == [10]'
    run -75 without "$B" redlock-run --sequence 5 job touch ran
    refute test -e ran
    assert without "$B" redlock-run --sequence 11 job true
}

@test "a command that cannot start after a --forget is seen through the server that missed that" {
    start_abc
    without "$C" redlock-run --forget job
    run -127 without "$A" redlock-run --schedule @yearly job ./missing
    without "$B" assert_health job failed
}

@test "a schedule that a server kept through a --forget is not watched again" {
    start_abc
    without "$A" redlock-run -q --schedule @yearly job true
    without "$C" redlock-run --forget job
    without "$A" redlock-run job true
    without "$B" assert_status_is job '.schedule == null'
    without "$B" redlock-run job true
    without "$B" assert_status_is job '.schedule == null'
}

@test "a hold that was shortened and forgotten does not come back from a server that missed both" {
    start_abc
    token=$(without "$A" redlock-run --acquire --ttl 1h job)
    without "$C" redlock-run --renew --token "$token" --ttl 1s job
    wait_for without "$C" redlock-run -q --forget job
    without "$B" assert_status_is job '.held == false'
    assert without "$B" redlock-run job true
    assert without "$A" redlock-run job true
}

@test "--forget leaves the state of a newer release as it is" {
    for topology in single quorum; do
        use "$topology"
        redlock-run "${ONE_TICK[@]}" job true
        redlock-run --pause job
        set_state job layout 99
        before=$(snapshot)
        run -69 redlock-run --forget job
        assert_says 'a newer redlock-run'
        assert_equal "$(snapshot)" "$before"
    done
}

@test "a tick that ran before a --forget is not owed when a late call lists the job again" {
    for topology in single quorum; do
        use "$topology"
        redlock-run -q --schedule @yearly job true
        redlock-run --forget job
        redlock-run -q --schedule @yearly job true
        assert_health job ok
    done
}

@test "an unreadable lock has its own row and fails alone; --forget clears damage, but no newer layout" {
    for topology in single quorum; do
        use "$topology"
        for name in good corrupt huge-fence newer no-hash; do
            redlock-run --cron "$name" true
        done
        set_state corrupt holder:1 '{nonsense'
        set_state huge-fence fence 1e30
        set_state newer layout 99
        redis_everywhere SET "$(state_key no-hash)" text

        run -0 redlock-run --list
        assert_matches $'corrupt +[^\n]*--forget.*good +free.*newer +[^\n]*upgrade'
        run -0 redlock-run --metrics
        assert_says 'redlock_healthy{name="corrupt"} 0' 'redlock_healthy{name="good"} 1'
        refute_says 'redlock_held{name="corrupt"}'
        run -2 redlock-run --health
        assert_says '4 unreadable, 1 ok'
        run -69 redlock-run --pause '*'
        assert_status_is good '.paused != null'
        run redlock-run --resume '*'
        for name in corrupt huge-fence newer no-hash; do
            assert_health "$name" unreadable
            for mode in --status --history --revoke --log; do
                run -69 redlock-run "$mode" "$name"
                assert_matches "^redlock-run: $name: .*(is corrupt|a newer redlock-run)"
            done
            run -69 redlock-run "$name" touch ran
            assert_says "$name"
            refute test -e ran
            [[ $name != newer ]] || continue
            assert redlock-run --forget "$name"
            assert redlock-run "$name" true
        done
        run -69 redlock-run --forget newer
        assert_says 'a newer redlock-run'
        assert prints 99 redis HGET "$(state_key newer)" layout
    done
}

@test "a lock that only a minority cannot read is readable" {
    start_abc
    redis_at "$A" HSET "$(state_key job)" holder:1 '{nonsense'
    assert_status_is job '.health == null and .last_run.outcome == "succeeded"'
}

@test "a huge foreign value is never read whole" {
    use single
    redis SETRANGE redlock:job 100000000 x
    redis CONFIG RESETSTAT
    run -75 redlock-run --status job
    assert_says 'another program'
    run -75 redlock-run job true
    assert_equal "$(calls get)" 0
}

@test "a read-only user can look" {
    use single
    read -ra rules < <(manual_example redlock-run.7 viewer-acl)
    redis "${rules[@]}" | grep -q OK || skip 'read-only key patterns need Redis 7'
    redlock-run --cron --keep-output job echo hello
    for words in '--status job' '--history job' '--log job' --list --metrics --health; do
        # shellcheck disable=SC2086
        assert redlock-run --url "redis://viewer:PASSWORD@127.0.0.1:$PORT" $words
    done
    run -77 redlock-run --url "redis://viewer:PASSWORD@127.0.0.1:$PORT" --pause job
}
