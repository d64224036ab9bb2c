#!/usr/bin/env bats
# A Redlock quorum: a majority decides, and a minority costs nothing.

load ../../support/helpers
load ../../support/locks
load ../../support/names
load ../../support/topologies

setup() {
    isolate
}

# assert_minority_is_harmless kill|freeze
assert_minority_is_harmless() {
    local started server
    start_quorum 5
    hold holder --ttl 3s job
    servers "$1" "${PORTS[@]:0:2}"
    assert_runs_on holder 3500
    run redlock-run job true
    assert_status 75
    finish holder
    assert_status 0
    assert_silent
    for server in "${PORTS[@]:2}"; do
        refute holds_at "$server" job
    done

    started=$(now_ms)
    assert_grants --redis-timeout 1m
    assert_between 0 $(($(now_ms) - started)) 15000
}

# assert_majority_is_needed kill|freeze
assert_majority_is_needed() {
    start_quorum 5
    hold holder --ttl 3s job
    servers "$1" "${PORTS[@]:0:3}"
    # No majority has renewed the lease since.
    local lapses_by=$(($(now_ms) + 3000))
    await holder
    assert_status 125
    assert_says lost
    assert job_is_dead holder
    refute has_stamped_since holder "$lapses_by"
    refute has_stamped_since holder "$lapses_by" grandchild

    assert_refuses 69 --redis-timeout 1s --cron
    assert_says majority '3 of 5'
}

# The one live server must not pass for a majority of three, under these two URLs.
assert_one_vote() {
    assert_refuses 69 --redis-timeout 700ms --url "$1" --url "$2" --url "127.0.0.1:$DEAD_PORT"
}

lists_a_waiter() {
    [[ $(redis HKEYS "$(state_key job)") == *waiter:* ]]
}

lists_no_waiter() {
    ! lists_a_waiter
}

@test "the lock is on every server while it is held, and on none afterwards" {
    start_quorum 3
    hold holder --token mine job
    for server in "${PORTS[@]}"; do
        wait_for prints mine redis_at "$server" GET redlock:job
    done
    run redlock-run job true
    assert_status 75
    assert_says "$(pid_of holder)"
    finish holder
    assert_status 0
    for server in "${PORTS[@]}"; do
        wait_for prints 0 redis_at "$server" EXISTS redlock:job
    done
}

@test "2 of 5 dead: the job is undisturbed, and new ones run" {
    assert_minority_is_harmless kill
}

@test "2 of 5 frozen: the job is undisturbed, and new ones run" {
    assert_minority_is_harmless freeze
}

@test "3 of 5 dead: the job is stopped within its lease, and new ones get 69" {
    assert_majority_is_needed kill
}

@test "3 of 5 frozen: the job is stopped within its lease, and new ones get 69" {
    assert_majority_is_needed freeze
}

@test "a name that never resolves does not hold the others up" {
    start_quorum 3
    name_host slow.test never
    spawn node redlock-run --redis-timeout 1h \
        --url "slow.test:$PORT 127.0.0.1:${PORTS[1]} 127.0.0.1:${PORTS[2]}" job echo ran
    await node
    assert_status 0
    assert_output ran
}

@test "a minority that refuses the password, or is not Redis, is outvoted" {
    start_quorum 4
    redis CONFIG SET requirepass other
    start_impostor answer 'HTTP/1.1 400 Bad Request\r\n\r\n'
    assert_grants --url "127.0.0.1:$IMPOSTOR_PORT $REDLOCK_URL"
}

@test "a majority that refuses the password gives 77" {
    start_quorum 3 --requirepass right
    REDLOCK_PASSWORD=right assert_grants
    REDLOCK_PASSWORD=wrong assert_refuses 77
}

@test "another program's key on a minority is outvoted and left alone; on a majority it is busy" {
    start_quorum 3
    redis SET redlock:job theirs
    assert_grants
    assert prints theirs redis GET redlock:job
    redis_at "${PORTS[1]}" SET redlock:job theirs
    assert_refuses 75
    wait_for prints 0 redis_at "${PORTS[2]}" EXISTS redlock:job
}

@test "a holder outlives the loss of its key on a minority, but not on a majority" {
    start_quorum 3
    hold holder --kill-after 100ms job
    wait_for_renewal_at "$PORT" job
    redis SET redlock:job theirs
    wait_for_renewal_at "${PORTS[1]}" job
    assert_runs_on holder 1200
    redis_at "${PORTS[1]}" SET redlock:job theirs
    await holder
    assert_status 125
}

@test "a holder lives through a rolling restart of every server" {
    start_quorum 3
    hold holder job
    for server in "${PORTS[@]}"; do
        servers restart "$server"
        wait_for holds_at "$server" job
    done
    assert_refuses 75
    finish holder
    assert_status 0
}

knows_all_servers() {
    redlock-run job sleep 0.05
    [[ $(find "$HOME" -name "s-*" | wc -l) == 3 ]]
}

@test "restarted servers sit out one ttl, if the node has reached them before" {
    start_quorum 3
    wait_for knows_all_servers
    unset REDLOCK_MIN_UPTIME
    restarted=$(now_ms)
    servers restart "${PORTS[@]:0:2}"
    assert_grants -q --ttl 3s
    assert test $(($(now_ms) - restarted)) -ge 3000
}

@test "20 nodes racing for each of 100 ticks on 3 servers: exactly 100 runs" {
    start_quorum 3
    local first=$EPOCHSECONDS tick clock
    for ((tick = first; tick < first + 100; tick++)); do
        printf -v clock '%(%F %T)T' "$tick"
        # A time without @ stands still, so that even the slowest node is in this tick.
        seq 20 | with_clock "$clock" xargs -P 20 -I{} \
            redlock-run --once-per 1s -E 0 --redis-timeout 30s job printenv REDLOCK_TICK \
            >>runs 2>>said || fail "a node failed" "$(<said)"
    done
    assert_equal "$(<runs)" "$(seq "$first" $((first + 99)))"
    assert_equal "$(<said)" ''
}

@test "fences grow while the majority changes, even from a server whose fence is far ahead" {
    start_quorum 3
    dead=$(servers unused-port)
    redlock-run --url "127.0.0.1:$PORT" job true
    # As if this server's clock had once been years fast. Otherwise time alone would do the work.
    previous=$(((EPOCHSECONDS + 100000000) * 1000000))
    assert prints 0 redis HSET "$(redis KEYS 'redlock:{*sjob')" fence "$previous"
    for absent in 2 0 1 2 0 1; do
        majority=("${PORTS[@]}")
        majority[absent]=$dead
        fence=$(redlock-run --url "${majority[*]/#/127.0.0.1:}" job printenv REDLOCK_FENCE)
        assert test "$fence" -gt "$previous"
        previous=$fence
    done
}

@test "a tick stays taken when the majority changes" {
    start_quorum 3
    servers kill "$PORT"
    assert_grants --once-per 1w
    servers restart "$PORT"
    servers kill "${PORTS[1]}"
    run redlock-run --once-per 1w job echo ran
    assert_status 75
    assert_silent
}

@test "one server is one vote, under any spelling or database" {
    start_redis
    start_proxy
    name_host alias.test 127.0.0.1
    DEAD_PORT=$(servers unused-port)
    assert_one_vote "$REDLOCK_URL" "$REDLOCK_URL"
    assert_one_vote "$REDLOCK_URL" "$REDLOCK_URL/1"
    assert_one_vote "$REDLOCK_URL" "alias.test:$PORT"
    assert_one_vote "$REDLOCK_URL" "unix://$(socket_of "$PORT")?db=2"
    assert_one_vote "$REDLOCK_URL" "$PROXY_URL/3"
}

@test "one server is one vote where INFO is denied, too" {
    start_redis
    redis ACL SETUSER default -info
    DEAD_PORT=$(servers unused-port)
    assert_one_vote "$REDLOCK_URL" "$REDLOCK_URL/1"
    assert_one_vote "$REDLOCK_URL" "unix://$(socket_of "$PORT")"
}

@test "a server listed twice does not block itself, and --check points it out" {
    start_quorum 3
    urls="$REDLOCK_URL unix://$(socket_of "$PORT")"
    assert_grants --url "$urls"
    run redlock-run --url "$urls" --check
    assert_status 0
    assert_says 'same server'
}

@test "nine servers are the limit, and --limit is refused" {
    start_quorum 9
    assert_grants
    assert_refuses 64 --url "$REDLOCK_URL 127.0.0.1:$(servers unused-port)"
    assert_says limit 9
    assert_refuses 64 --limit 2
    assert_says quorum
}

@test "-w on a quorum" {
    start_quorum 3
    exercise_waiting
}

@test "a server that refused a waiter stops listing it once the others have let it in" {
    start_quorum 3
    redis SET redlock:job foreign
    redis_at "${PORTS[1]}" SET redlock:job foreign
    spawn waiter redlock-run -w forever job stamper stamps waiter
    wait_for lists_a_waiter
    redis_at "${PORTS[1]}" DEL redlock:job
    wait_for_job waiter
    wait_for lists_no_waiter
    finish waiter
    assert_status 0
}

@test "--acquire, --renew and --release on a quorum with a server down" {
    start_quorum 3
    servers kill "$PORT"
    exercise_steps
}

@test "--standby on a quorum" {
    start_quorum 3
    exercise_standby
}

@test "the operator's modes on a quorum" {
    start_quorum 3
    exercise_operator_modes
}

@test "history and list merge what each server saw" {
    start_quorum 3
    dead=$(servers unused-port)
    for absent in 0 1 2; do
        majority=("${PORTS[@]}")
        majority[absent]=$dead
        run redlock-run --url "${majority[*]/#/127.0.0.1:}" job -c "exit $absent"
        redlock-run --url "${majority[*]/#/127.0.0.1:}" "without-$absent" true
    done
    servers freeze "$PORT"
    assert_reports 'map(.exit_code) == [2, 1, 0]' --history job
    assert_reports 'map(.name) == ["job", "without-0", "without-1", "without-2"]' --list
    assert_reports '.ok and (.servers | map(.reachable)) == [false, true, true]' \
        --check --redis-timeout 2s
}
