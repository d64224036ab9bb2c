#!/usr/bin/env bats
# --urgent, and the other rules for who goes next in a pipeline.
# shellcheck disable=SC2016 # Other shells expand these.

load ../../support/helpers
load ../../support/locks
load ../../support/steps

@test "urgent runs go to the head of the line in their own order, and stop nobody" {
    hold holder job
    enqueue ordinary job
    enqueue first job --urgent
    enqueue second job --urgent
    assert_status_is job "[.waiting[].pid] == [$(pid_of first), $(pid_of second), $(pid_of ordinary)]"
    run -75 redlock-run --urgent job true
    finish holder
    assert_status 0
    await ordinary
    assert_turns holder first second ordinary
    assert_history_is job 'map(.urgent) == [false, true, true, false]'
}

@test "an urgent run starts despite a pause, past those that wait for its end; the pause stands" {
    redlock-run --pause job
    enqueue ordinary job
    redlock-run --urgent job true
    redlock-run --urgent -w 10s -s job true
    refute has_stamped ordinary
    run -75 redlock-run job true
    redlock-run --resume job
    await ordinary
    assert_status 0
}

@test "an urgent waiter follows the holder during a pause" {
    hold holder job
    enqueue ordinary job
    redlock-run --pause job
    enqueue hotfix job --urgent
    finish holder
    await hotfix
    assert_turns holder hotfix
}

@test "--urgent covers --lock and --acquire, on one server and in a quorum" {
    for start in true 'start_quorum 3'; do
        $start
        redlock-run -q --pause app
        redlock-run -q --pause db
        redlock-run --urgent --lock db app true
        redlock-run --urgent --lock app db true
        acquire app --urgent
        within app true
        release app
        assert_history_is app 'map(.urgent) == [true, true]'
    done
}

@test "an urgent reader passes a waiting writer, and an urgent run takes the next free slot" {
    hold reader -s db
    enqueue writer db
    run -75 redlock-run -s db true
    redlock-run -s --urgent db true
    redlock-run -s --urgent -w 10s db true

    acquire pool --limit 2
    acquire pool --limit 2 --token other
    enqueue ordinary pool --limit 2
    enqueue hotfix pool --limit 2 --urgent
    release pool
    await ordinary
    assert_history_is pool 'map(.urgent) == [false, true, false]'
}

@test "--urgent is refused with a tick, and does not pass a higher sequence" {
    for tick in --cron --once-per=1h --schedule=@daily; do
        run -64 redlock-run --urgent "$tick" job true
        assert_says --urgent
    done
    redlock-run --sequence 2 job true
    run -75 redlock-run --urgent --sequence 1 job true
}

@test "a sequence whose command never started supersedes nobody" {
    for start in true 'start_quorum 3'; do
        $start
        acquire db
        spawn newer redlock-run -w 1h --lock db --sequence 813 app true
        wait_for status_is app .held
        spawn older redlock-run -w 1h --lock db --sequence 812 app touch deployed
        wait_for has_said older waiting
        assert_status_is app '.sequence == null'
        signal newer TERM
        await newer
        release db
        await older
        assert_status 0
        rm deployed
        run -127 redlock-run --sequence 814 app ./missing
        assert_status_is app '.sequence == 812'
    done
}

@test "a waiting --acquire gives up when its caller has ended" {
    acquire job
    # In the second, a subshell lives on as the waiter's parent.
    for line in 'WAIT >token; :' 'token=$(WAIT; :)'; do
        spawn caller sh -c "${line/WAIT/redlock-run --acquire -w 1h --ttl 1h job}"
        wait_for status_is job '.waiters == 1'
        signal caller KILL
        wait_for has_said caller 'gave up'
        wait_for status_is job '.waiters == 0'
    done
    release job
    assert is_unlocked job
}

@test "it does not keep a lock that comes free just as its caller ends" {
    acquire job
    spawn caller sh -c 'redlock-run --acquire -w 1h --ttl 1h job >token; :'
    wait_for status_is job '.waiters == 1'
    waiter=$(pgrep -P "$(pid_of caller)")
    track "$waiter"
    signal caller KILL
    await caller
    release job
    wait_for is_dead "$waiter"
    assert is_unlocked job
    refute test -s token
}
