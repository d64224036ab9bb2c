#!/usr/bin/env bats
# Redis behind Sentinel: finding the master, and following it.

load ../../support/helpers
load ../../support/topologies

setup() {
    isolate
}

assert_follows_to_replica() {
    local replica=${PORTS[1]}
    wait_for is_master "$replica"
    wait_for_renewal_at "$replica" job
    assert_refuses 75 --url "127.0.0.1:$replica"
    finish holder
    assert_status 0
    assert_silent
    refute holds_at "$replica" job
}

hold_and_replicate() {
    hold holder --ttl 1m job
    wait_for holds_at "${PORTS[1]}" job
}

@test "the master is found past a dead and a frozen sentinel; with none left, 69" {
    start_sentinel
    servers kill "${SENTINEL_PORTS[0]}"
    assert_grants
    servers freeze "${SENTINEL_PORTS[1]}"
    hold holder job
    assert holds_at "$PORT" job

    servers kill "${SENTINEL_PORTS[@]}"
    assert_refuses 69 --redis-timeout 1s
    assert_says sentinel
    # A holder needs no sentinel while its master stands.
    wait_for_renewal_at "$PORT" job
    finish holder
    assert_status 0
    refute holds_at "$PORT" job
}

@test "the URL's path names the master, and then the database" {
    start_sentinel
    run redlock-run --url "$REDLOCK_URL/3" job redis-cli -p "$PORT" -n 3 EXISTS redlock:job
    assert_output 1
    assert_refuses 69 --url "${REDLOCK_URL%/main}/mistyped"
    assert_says master mistyped
    assert_refuses 64 --url "${REDLOCK_URL%/main}"
    assert_says master
}

@test "the sentinels have a password of their own" {
    SENTINEL_PASSWORD=watch-word start_sentinel --requirepass data-word
    echo watch-word >sentinel.password
    echo data-word >data.password
    assert_grants --password-file data.password --sentinel-password-file sentinel.password
    REDLOCK_SENTINEL_PASSWORD_FILE=sentinel.password assert_grants \
        --url "${REDLOCK_URL/:\/\//://:data-word@}"

    assert_refuses 77 --password-file data.password
    assert_says --sentinel-password-file
    refute_says ' --password-file'
    assert_refuses 77 --password-file data.password --sentinel-password-file data.password
    assert_says --sentinel-password-file
    refute_says data-word
    assert_refuses 77 --sentinel-password-file sentinel.password
    refute_says sentinel
}

@test "the master's password is not sent to sentinels that have none" {
    start_sentinel --requirepass data-word
    REDLOCK_PASSWORD=data-word assert_grants
}

@test "a job lives through its master's death, and releases on the new master" {
    start_sentinel
    hold_and_replicate
    servers kill "$PORT"
    assert_follows_to_replica
}

@test "a job lives through its master's freeze" {
    start_sentinel
    hold_and_replicate
    servers freeze "$PORT"
    assert_follows_to_replica
}

@test "a job follows a planned failover, though the old master still answers" {
    start_sentinel
    hold_and_replicate
    wait_for prints OK redis_at "${SENTINEL_PORTS[0]}" SENTINEL FAILOVER main
    assert_follows_to_replica
}

@test "a run that starts during a failover gets the new master" {
    start_sentinel
    servers kill "$PORT"
    assert_grants --redis-timeout 1m
}

@test "a sentinel given as a plain server is 69, and the message says what it is" {
    start_sentinel
    assert_refuses 69 --url "127.0.0.1:${SENTINEL_PORTS[0]}"
    assert_says sentinel
}

@test "-w and --limit through Sentinel" {
    start_sentinel
    exercise_waiting
    exercise_slots
}

@test "--acquire, --renew, --release and --standby through Sentinel" {
    start_sentinel
    exercise_steps
    exercise_standby
}

@test "the operator's modes through Sentinel" {
    start_sentinel
    exercise_operator_modes
}

@test "--sentinel-user names a user of the sentinels, who needs only to find the master" {
    start_sentinel
    for sentinel in "${SENTINEL_PORTS[@]}"; do
        redis_at "$sentinel" ACL SETUSER finder on '>word' '+sentinel|get-master-addr-by-name'
    done
    echo word >password
    assert_grants --sentinel-user finder --sentinel-password-file password
    REDLOCK_SENTINEL_USER=finder assert_grants --sentinel-password-file password --once-per 1w
    assert_refuses 77 --sentinel-user nobody --sentinel-password-file password
    assert_says --sentinel-user
}

counts_as_down() {
    (($(redis_at "${SENTINEL_PORTS[0]}" SENTINEL SENTINELS main | grep -c s_down) == $1))
}

@test "dead servers that the sentinels still count are named, with the remedy" {
    start_sentinel
    servers kill "${SENTINEL_PORTS[2]}" "${PORTS[1]}"
    wait_for counts_as_down 1
    run redlock-run --check
    assert_status 0
    assert_says warning '2 of 3 sentinels' '0 of 1 replicas' 'SENTINEL RESET'

    servers kill "${SENTINEL_PORTS[1]}"
    assert_refuses 69 --redis-timeout 2s
    assert_says '1 of 3 sentinels' '0 of 1 replicas' 'SENTINEL RESET'
    redis_at "${SENTINEL_PORTS[0]}" SENTINEL RESET main
    # The refused run had only a moment to take back its grant, so its lock may still be held.
    assert_grants --prefix other:
}

@test "one sentinel that knows no master does not make an outage of the others final" {
    start_sentinel
    redis_at "${SENTINEL_PORTS[0]}" SENTINEL REMOVE main
    servers kill "${SENTINEL_PORTS[@]:1}"
    spawn patient redlock-run -w forever job true
    assert_refuses 69 --redis-timeout 1s
    assert_says 'knows no master'
    servers restart "${SENTINEL_PORTS[@]:1}"
    await patient
    assert_status 0
}
