#!/usr/bin/env bats
# Every mode works under the ACL that redlock-run(7) gives, and that ACL grants nothing else.

load ../../support/helpers
load ../../support/topologies

setup() {
    isolate
    read -ra RULES < <(sed -n '/^ACL SETUSER redlock /,/^\.Ed/ { s/\\e$//; /^\./!p }' \
        "$REPOSITORY/man/redlock-run.7" | paste -s)
    assert_equal "${RULES[*]:0:6}" 'ACL SETUSER redlock on >PASSWORD ~redlock:*'
}

# restrict [RULE]...: to the manual's ACL, and these rules besides.
restrict() {
    local server
    for server in "${PORTS[@]}"; do
        assert prints OK redis_at "$server" "${RULES[@]}" "$@"
    done
    REDLOCK_URL=${REDLOCK_URL//:\/\//://redlock:PASSWORD@}
}

# Some denials are survived without a word. Only a plain URL's probe for a cluster may be one.
assert_nothing_was_denied() {
    local server
    for server in "${PORTS[@]}"; do
        assert_equal "$(redis_at "$server" ACL LOG 100 | sed -n '/^object$/ { n; /^cluster/!p }')" ''
    done
}

@test "runs, ticks, waits and slots" {
    start_redis
    restrict
    assert_grants --min-uptime 1s
    assert_grants --cron --min-hold 1ms -w 10s
    exercise_waiting
    exercise_slots
    assert_nothing_was_denied
}

@test "--standby, --acquire, --renew, --release and --reclaim-expired" {
    start_redis
    restrict
    exercise_standby
    exercise_steps
    redis SET redlock:job 1500000000
    assert_grants --reclaim-expired
    assert_nothing_was_denied
}

@test "the operator's modes" {
    start_redis
    restrict
    exercise_operator_modes
    assert_nothing_was_denied
}

@test "a quorum, in another database with +select" {
    start_quorum 3
    restrict +select
    REDLOCK_URL="${REDLOCK_URL// //1 }/1"
    exercise_operator_modes
    assert_nothing_was_denied
}

@test "a cluster, with +asking +cluster|slots" {
    start_cluster
    restrict +asking '+cluster|slots'
    exercise_operator_modes
    assert_nothing_was_denied
}

# Some commands are sent only in races that no test can stage at will.
@test "the ACL has the commands that the scripts call, four more to run, wait and list, and no other" {
    called=$(grep -rohP "call\)?\('\K[A-Z]+" "$REPOSITORY/src/script")
    assert_equal "$(printf '%s\n' "${RULES[@]:6}" | tr -d + | sort)" \
        "$(printf '%s\n' "${called,,}" eval evalsha blpop scan | sort -u)"
}
