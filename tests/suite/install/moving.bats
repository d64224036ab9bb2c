#!/usr/bin/env bats
# The recipes of redlock-run-servers(7) for moving a fleet, with one node moved and one not yet.

load ../../support/helpers
load ../../support/locks
load ../../support/manual

setup() {
    isolate
    # Noon, so that no tick turns meanwhile.
    TZ=$(date -ud '12 hours ago' +LOCAL+%H:%M)
    # These tests are about what Redis knows, so no node may remember a tick.
    export REDLOCK_STATE_DIR=none
    start_quorum 3
    unset REDLOCK_URL
    echo "url = redis://127.0.0.1:${PORTS[0]}" >unmoved.conf
}

# on NODE ARG...
on() {
    redlock-run --config "$1.conf" "${@:2}"
}

# fire NODE NAME
fire() {
    on "$1" --schedule @daily --redis-timeout "${TIMEOUT:-5s}" "$2" -c "echo $2 on $1 >>runs"
}

@test "on the way to a quorum, moved and unmoved nodes share ticks and locks" {
    any_example moving-to-quorum | sed -e "s/old/127.0.0.1:${PORTS[0]}/" \
        -e "s/second/127.0.0.1:${PORTS[1]}/" -e "s/third/127.0.0.1:${PORTS[2]}/" >moved.conf
    assert prints 3 jq '.servers | length' < <(on moved --check --json)
    fire unmoved early
    fire moved early
    assert prints 'early on unmoved' cat runs

    token=$(on unmoved --acquire --ttl 1h deploy)
    run -75 on moved deploy true
    on unmoved --release --token "$token" deploy
    on moved --acquire --ttl 1h deploy
    wait_for prints 1 redis_at "${PORTS[0]}" EXISTS redlock:deploy
    run -75 on unmoved deploy true
}

@test "another server takes over ticks, holds and pauses, and an unmoved node starts nothing" {
    echo "url = redis://127.0.0.1:${PORTS[1]}" >moved.conf
    fire unmoved early
    token=$(on unmoved --acquire --ttl 1h deploy)
    on unmoved --pause frozen

    redis_at "${PORTS[0]}" CONFIG SET repl-diskless-sync-delay 0
    any_example moving-to-server | sed -e "s/-h old/-p ${PORTS[0]}/" -e "s/-h new/-p ${PORTS[1]}/" \
        -e "s/old 6379/127.0.0.1 ${PORTS[0]}/" >move
    assert timeout "$PATIENCE" sh move

    TIMEOUT=200ms run -69 fire unmoved late
    fire moved early
    fire moved late
    assert prints $'early on unmoved\nlate on moved' cat runs
    run -75 on moved frozen true
    run -75 on moved deploy true
    assert on moved --release --token "$token" deploy
}
