#!/usr/bin/env bats
# No rival runs beside a step of --within: for each kind of hold, on each topology.

load ../../support/helpers
load ../../support/locks
load ../../support/steps
load ../../support/kinds
load ../../support/topologies

KINDS=(plain shared slot)

setup() {
    isolate
}

# begin CASE [OPTION]...: each kind gets the lock CASE-KIND, a step of that name, and a rival.
begin() {
    local kind name
    CASE=$1
    for kind in "${KINDS[@]}"; do
        local holding=() stepping=() contending=()
        name=$CASE-$kind
        if [[ $kind == shared ]]; then
            holding=(-s) stepping=(-s)
        elif [[ $kind == slot ]]; then
            holding=(--limit 2) contending=(--limit 2)
            acquire "$name" --limit 2 --token other
            # --revoke frees the other slot at once, so this rival waits for the whole pool.
            [[ $CASE != *revoked ]] || contending=(-s)
        fi
        acquire "$name" "${holding[@]}"
        step "$name" "$name" "${stepping[@]}" "${@:2}"
        spawn "$name-rival" redlock-run -q -w 5m "${contending[@]}" "$name" \
            stamper stamps "$name-rival" 30
    done
}

# for_each COMMAND [ARGUMENT]...: with the name of each lock of $CASE as the first argument.
for_each() {
    local kind
    for kind in "${KINDS[@]}"; do
        "$1" "$CASE-$kind" "${@:2}"
    done
}

# assert_ends NAME STATUS OUTCOME: of the step and of its hold. The rival then runs, and not before.
assert_ends() {
    await "$1"
    assert_status "$2"
    await "$1-rival"
    assert_status 0
    assert job_is_dead "$1"
    assert_apart "$1" "$1-rival"
    assert_history_is "$1" "map(select(.program == null).outcome) | unique == [\"$3\"]"
}

end_from_elsewhere() {
    spawn "$1-ender" sh -c "redlock-run -q ${*:2} $1 && echo '$1-ended job' >>stamps"
}

release_from_elsewhere() {
    end_from_elsewhere "$1" --release --token "$1"
}

assert_returned_after_step() {
    await "$1-ender"
    assert_status 0
    assert job_is_dead "$1"
    assert_apart "$1" "$1-ended"
}

let_finish() {
    refute has_stamped "$1-rival"
    : >"stamps.$1.finish"
}

outlast_the_hold() {
    begin outlasting
    for_each renew 500ms
    assert_runs_on outlasting-plain 1200
    for_each let_finish
    for_each assert_ends 0 vanished
}

release_and_revoke() {
    begin released
    for_each release_from_elsewhere
    for_each assert_returned_after_step
    for_each assert_ends 125 failed
    begin revoked
    for_each end_from_elsewhere --revoke
    for_each assert_returned_after_step
    for_each assert_ends 125 revoked
}

kill_the_wrapper() {
    begin killed
    for_each signal KILL
    for_each release_from_elsewhere
    for_each assert_returned_after_step
    for_each assert_ends 137 failed
}

# Nobody can reach these steps, so a rival, a release and a revocation must outwait their leases.
cut_off() {
    start_network
    # A quorum has several URLs.
    RACK_URL=$(sed 's/ [0-9]*$//' network.out)
    # shellcheck disable=SC2034 # `network` reads it.
    PROXY_CONTROL_PORTS[0]=$(sed 's/.* //' network.out)
    begin lapsing --ttl 3s --url "$RACK_URL"
    for_each renew 500ms
    begin cut-released --ttl 3s --url "$RACK_URL"
    begin cut-revoked --ttl 3s --url "$RACK_URL"
    network silence "${PORTS[@]}"
    for_each end_from_elsewhere --revoke
    CASE=cut-released for_each release_from_elsewhere

    for_each assert_returned_after_step
    for_each assert_ends 125 revoked
    CASE=cut-released for_each assert_returned_after_step
    CASE=cut-released for_each assert_ends 125 failed
    CASE=lapsing for_each assert_ends 125 vanished
}

exercise_all() {
    local case
    for case in outlast_the_hold release_and_revoke kill_the_wrapper cut_off; do
        "$case"
        rm stamps
    done
}

@test "one server" {
    start_redis
    exercise_all
}

@test "a quorum" {
    start_quorum 3
    KINDS=(plain shared)
    exercise_all
}

@test "Sentinel" {
    start_sentinel
    exercise_all
}

@test "a step carries on through a failover, and then ends its hold as a success" {
    start_sentinel
    acquire job
    step step job
    servers kill "$PORT"
    wait_for redlock-run -q --renew --token job --ttl 1h job
    run -75 redlock-run job true
    finish step
    assert_status 0
    release job
    assert_record job succeeded 0
}

@test "a cluster" {
    start_cluster
    exercise_all
}
