#!/usr/bin/env bats
# Freezes that hold: a second pause, patterns that cover new locks, and names that are not known.

load ../../support/helpers
load ../../support/locks
load ../../support/quorum
load ../../support/fleet

assert_paused() {
    run -75 redlock-run "$@" touch ran
    assert_says paused
    refute test -e ran
}

@test "a second pause never shortens the first, and one line says which stands" {
    for topology in single quorum; do
        use "$topology"
        redlock-run prod true
        for name in prod 'pro*'; do
            redlock-run --pause --ttl 1h --note first "$name"
            run -0 --separate-stderr redlock-run --pause --ttl 1s --note second "$name"
            # shellcheck disable=SC2154 # `run` sets it.
            assert_equal "$(grep -c 'earlier, longer pause stands.*first' <<<"$stderr")" 1
            assert_status_is prod '.paused | .note == "first" and .expires_in_ms > 3000000'
            run -0 redlock-run --pause --note third "$name"
            assert_says 'this pause stands'
            assert_status_is prod '.paused | .note == "third" and .expires_in_ms == null'
            redlock-run --resume "$name"
        done
    done
}

@test "a server that missed the first pause does not shorten it" {
    start_abc
    without "$A" redlock-run --pause job
    without "$B" redlock-run --pause --ttl 1s job
    without "$C" assert_status_is job '.paused != null and .paused.expires_in_ms == null'
}

@test "a pattern covers locks that are first used during its pause, on every topology" {
    for topology in single quorum sentinel cluster; do
        use "$topology"
        [[ $topology != sentinel ]] || start_sentinel
        run -0 redlock-run --pause --note freeze 'deploy-*'
        assert_says 'no known lock'
        for name in deploy-{a..d}; do
            assert_paused "$name"
            assert_says freeze
            assert_history_is "$name" '. == []'
        done
        assert_paused --lock deploy-extra app
        run -75 redlock-run --acquire --ttl 1h deploy-held
        assert redlock-run other true
        run -0 redlock-run --list
        assert_matches 'deploy-\* +pattern, paused by'
        redlock-run --resume 'deploy-*'
        assert redlock-run deploy-a true
        assert redlock-run deploy-new true
        refute grep pattern <(redlock-run --list)
    done
}

@test "an urgent first use passes the pattern, and leaves the lock paused for the next run" {
    use single
    redlock-run --pause 'deploy-*'
    redlock-run --urgent deploy-new touch hotfix
    assert test -e hotfix
    assert_paused deploy-new
}

@test "only the first tick that a pattern skips for a new lock prints a line" {
    use single
    redlock-run --pause 'job-*'
    run -0 redlock-run --cron "${ONE_TICK[@]}" job-new touch ran
    assert_one_line
    assert_says paused
    run -0 redlock-run --cron "${ONE_TICK[@]}" job-new touch ran
    assert_silent
    refute test -e ran
}

@test "a pattern's pause ends by itself, for a lock that has taken it over too" {
    use single
    redlock-run --pause --ttl 1s 'deploy-*'
    redlock-run -w 30s deploy-a touch waited
    assert test -e waited
    assert redlock-run deploy-b true
}

@test "--resume ends the patterns that it equals or matches as text, and names the others" {
    use single
    for glob in 'deploy-*' 'deploy-eu-*' 'db-?'; do
        redlock-run --pause "$glob"
    done
    run -0 redlock-run --resume 'deploy-*'
    assert_one_line
    assert_says 'still paused' 'db-?'
    assert redlock-run deploy-eu-1 true
    assert_paused db-1
    run -0 redlock-run --resume db-1
    assert_says 'db-?'
    assert redlock-run db-1 true
    assert_paused db-2
}

@test "a pattern survives the loss of each server's data in turn, and a missed end stays ended" {
    start_abc
    redlock-run --pause 'deploy-*'
    for port in "${PORTS[@]}"; do
        servers kill "$port"
        servers restart "$port"
        assert_paused "deploy-$port"
    done
    without "$A" redlock-run --resume 'deploy-*'
    assert without "$B" redlock-run deploy-late true
}

@test "a first use fails closed if the patterns cannot be read, and a known lock never reads them" {
    use single
    redlock-run known true
    redis SET $'redlock:\001p' damaged
    run -69 redlock-run new touch ran
    refute test -e ran
    assert is_unlocked new
    assert redlock-run known true
}

@test "a name that is not known is paused, with one line that gives similar names" {
    use single
    for name in backup-3f9a1c backpu billing; do
        redlock-run "$name" true
    done
    run -0 --separate-stderr redlock-run --pause backup
    assert_output backup
    assert_equal "${stderr#*similar names: }" 'backpu, backup-3f9a1c'
    assert_paused backup
}

@test "many locks are paused and resumed in few round trips" {
    use single
    redis EVAL "for i = 1, 400 do redis.call('SET', 'redlock:job-' .. i, 'x') end" 0
    start_proxy
    proxy delay 0.01
    for mode in --pause --resume; do
        proxy clear
        redlock-run --url "$PROXY_URL" "$mode" '*' >names
        assert_equal "$(wc -l <names)" 400
        assert_between 1 "$(proxy connections)" 3
        assert_between 1 "$(proxy round_trips)" 100
    done
}
