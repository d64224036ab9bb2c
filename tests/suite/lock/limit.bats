#!/usr/bin/env bats
# --limit: up to N holders, each with a numbered slot.

load ../../support/helpers
load ../../support/locks

next_slot() {
    redlock-run --limit "$1" job printenv REDLOCK_SLOT
}

@test "N hold at once, each in a slot of its own, and one more is busy" {
    for label in a b c; do
        hold "$label" --limit 3 job
    done
    run redlock-run --limit 3 job touch ran
    assert_status 75
    assert_one_line
    refute test -e ran
    assert_status_is job "[.holders[] | .slot, .pid] ==
        [1, $(pid_of a), 2, $(pid_of b), 3, $(pid_of c)]"
}

@test "a newcomer gets the lowest free slot" {
    assert prints 1 next_slot 3
    for label in a b c; do
        hold "$label" --limit 3 job
    done
    finish b
    assert prints 2 next_slot 3
    finish a
    assert prints 1 next_slot 3
}

@test "of 30 that wait for 3 slots, no two ever share one, and each slot's fence grows" {
    cat >use-slot <<'END'
mkdir "slot$REDLOCK_SLOT" || exit
echo "$REDLOCK_FENCE" >>"fences$REDLOCK_SLOT"
until [ -e fences3 ]; do sleep 0.02; done
sleep 0.03
rmdir "slot$REDLOCK_SLOT"
END
    race 30 redlock-run -w forever --limit 3 job sh use-slot
    assert_output 30x0
    assert_equal "$(echo fences*)" 'fences1 fences2 fences3'
    for file in fences*; do
        assert sort --check --unique --numeric-sort "$file"
    done
    assert is_unlocked job
}

@test "of 20 that race for 5 slots, 5 win" {
    race 20 redlock-run --acquire --ttl 1h --limit 5 job
    assert_output '5x0 15x75'
}

@test "waiters get a freed slot in order" {
    hold a --limit 2 job
    token=$(redlock-run --acquire --ttl 1h --limit 2 job)
    enqueue first job --limit 2
    enqueue second job --limit 2
    redlock-run --release --token "$token" job
    await second
    assert_status 0
    assert_history_is job "[.[:2][] | .pid, .slot] == [$(pid_of second), 2, $(pid_of first), 2]"
}

@test "a crashed holder's slot comes back, while the others keep theirs" {
    hold crashed --limit 2 --ttl 2s job
    hold survivor --limit 2 job
    crash crashed
    assert prints 1 redlock-run -w 20s --limit 2 job printenv REDLOCK_SLOT
    assert prints 'succeeded vanished' outcomes job
    finish survivor
    assert_status 0
}

@test "a holder with a short ttl does not shorten the others' leases" {
    redlock-run --acquire --ttl 1h --limit 2 job
    hold brief --limit 2 --ttl 2s job
    assert_between 3000 "$(redis TTL redlock:job)" 3600
    finish brief
    assert_between 3000 "$(redis TTL redlock:job)" 3600
}

@test "the plain key is taken until the last holder leaves, so other programs stay out" {
    hold a --limit 2 job
    hold b --limit 2 job
    finish a
    assert prints '' redis SET redlock:job outsider NX
    finish b
    assert prints OK redis SET redlock:job outsider NX
    run next_slot 2
    assert_status 75
}

@test "holders keep their slots through a restart of Redis" {
    hold a --limit 2 job
    hold b --limit 2 job
    servers restart "$PORT"
    wait_for status_is job "[.holders[].pid] == [$(pid_of a), $(pid_of b)]"
    for label in a b; do
        finish "$label"
        assert_status 0
    done
    assert is_unlocked job
}

@test "a limit that differs from the holders' is refused, until they have left" {
    hold holder --limit 2 job
    for limit in 1 3; do
        run redlock-run -w 20s --limit "$limit" job touch ran
        assert_status 64
        assert_says '--limit 2'
    done
    finish holder
    hold plain job
    run redlock-run --limit 2 job touch ran
    assert_status 64
    refute test -e ran
    finish plain
    assert prints 1 next_slot 3
}

@test "the limit is 1 to 1024, and does not go with a quorum" {
    assert prints 1 next_slot 1024
    for limit in 0 1025 -1 two 1.5; do
        run next_slot "$limit"
        assert_status 64
        assert_says 1024
    done
    run redlock-run --limit 2 --url "$REDLOCK_URL/1 $REDLOCK_URL/2 $REDLOCK_URL/3" job true
    assert_status 64
    assert_says --limit quorum
}

@test "a run nested in a slot keeps that REDLOCK_SLOT, unless it has a --limit of its own" {
    hold one --limit 2 pool
    assert prints 2 redlock-run --limit 2 pool redlock-run db printenv REDLOCK_SLOT
    assert prints 1 redlock-run --limit 2 pool redlock-run --limit 3 db printenv REDLOCK_SLOT
    assert prints 1 env REDLOCK_SLOT=7 redlock-run db printenv REDLOCK_SLOT
}
