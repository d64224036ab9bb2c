#!/usr/bin/env bats
# Redis Cluster: redirections, names in any slot, migration and failover.

load ../../support/helpers
load ../../support/topologies

setup() {
    isolate
}

# Sets SLOT, and SHARD, the index in PORTS of the master that starts out with it.
locate() {
    SLOT=$(redis CLUSTER KEYSLOT "$1")
    SHARD=$(((SLOT >= 5461) + (SLOT >= 10922)))
}

begin_migration() {
    locate redlock:job
    SOURCE=${PORTS[SHARD]} TARGET=${PORTS[(SHARD + 1) % 3]}
    assert prints OK redis_at "$TARGET" CLUSTER SETSLOT "$SLOT" IMPORTING "$(redis_at "$SOURCE" CLUSTER MYID)"
    assert prints OK redis_at "$SOURCE" CLUSTER SETSLOT "$SLOT" MIGRATING "$(redis_at "$TARGET" CLUSTER MYID)"
}

migrate() {
    assert prints OK redis_at "$SOURCE" MIGRATE 127.0.0.1 "$TARGET" '' 0 30000 KEYS "$@"
}

migrate_all() {
    local keys
    mapfile -t keys < <(redis_at "$SOURCE" CLUSTER GETKEYSINSLOT "$SLOT" 100)
    migrate "${keys[@]}"
}

end_migration() {
    local server
    for server in "$TARGET" "$SOURCE"; do
        assert prints OK redis_at "$server" CLUSTER SETSLOT "$SLOT" NODE "$(redis_at "$TARGET" CLUSTER MYID)"
    done
}

was_told_to_try_again() {
    has_replied "$SOURCE" TRYAGAIN || has_replied "$TARGET" TRYAGAIN
}

@test "MOVED is followed, from a plain URL too, and past dead or frozen seeds" {
    start_cluster 0 --cluster-require-full-coverage no --cluster-node-timeout 60000
    locate redlock:job
    owner=${PORTS[SHARD]} other=${PORTS[(SHARD + 1) % 3]} third=${PORTS[(SHARD + 2) % 3]}
    hold holder --url "redis://127.0.0.1:$other" job
    assert has_replied "$other" MOVED
    assert holds_at "$owner" job
    assert_refuses 75
    finish holder
    assert_status 0

    servers freeze "$third"
    assert_grants --url "redis+cluster://127.0.0.1:$(servers unused-port),127.0.0.1:$third,127.0.0.1:$other"
}

@test "MOVED without a host means the same host" {
    start_redis
    for host in '' '?'; do
        start_impostor answer "-MOVED 1 $host:$PORT\r\n"
        assert_grants --url "127.0.0.1:$IMPOSTOR_PORT"
    done
}

@test "any name works with any prefix, and is the plain key" {
    start_cluster
    for prefix in redlock: '' '{app}:' 'a{' 'b}' '{}' 'é[*'; do
        for name in plain '{tag}' 'x{tag}y' '{}' '}{' '{' 'a}b' '{{a}}' 'größe 日本 🔒'; do
            # The wait and the tick bring in every companion key.
            run redlock-run --prefix "$prefix" -w 1s --once-per 1w --token mine "$name" \
                redis-cli -c -p "$PORT" GET "$prefix$name"
            assert_equal "$prefix $name: $status $output" "$prefix $name: 0 mine"
        done
        assert_reports 'map(.name) | index("größe 日本 🔒") and index("}{")' --prefix "$prefix" --list
    done
}

@test "a job lives through its slot's migration: TRYAGAIN, then ASK, then MOVED" {
    start_cluster
    hold holder job
    begin_migration
    migrate redlock:job
    wait_for was_told_to_try_again

    redis_at "$TARGET" CONFIG RESETSTAT
    migrate_all
    # Only a script that was let in by ASKING gets as far as reading the time.
    wait_for eval "redis_at $TARGET INFO commandstats | grep -q cmdstat_time"
    assert has_replied "$SOURCE" ASK
    assert_refuses 75

    end_migration
    wait_for_renewal_at "$TARGET" job
    finish holder
    assert_status 0
    assert_silent
    refute holds_at "$TARGET" job
}

@test "a new run waits for a migration to end, or gives 69 with the cause" {
    start_cluster
    begin_migration
    spawn node redlock-run --redis-timeout 1m job echo ran
    wait_for was_told_to_try_again
    assert_refuses 69 --redis-timeout 1s
    assert_says TRYAGAIN
    end_migration
    await node
    assert_status 0
    assert_output ran
}

@test "a job lives through its shard's failover, even if that was its only seed" {
    start_cluster 1
    locate redlock:job
    master=${PORTS[SHARD]} replica=${PORTS[SHARD + 3]}
    hold holder --url "redis+cluster://127.0.0.1:$master" --ttl 1m job
    assert prints 1 redis_at "$master" WAIT 1 30000
    wait_for prints 2 redis_at "$replica" CLUSTER COUNTKEYSINSLOT "$SLOT"
    servers kill "$master"
    wait_for is_master "$replica"
    wait_for_renewal_at "$replica" job
    assert_refuses 75 --redis-timeout 30s
    finish holder
    assert_status 0
    assert_silent
    refute holds_at "$replica" job
}

@test "a cluster URL's database is used, or refused in the server's words" {
    start_cluster 0
    run redlock-run --url "$REDLOCK_URL/1" job true
    assert_status 69
    assert_matches 'SELECT is not allowed|out of range'
    redis CONFIG GET cluster-databases | grep -q . || return 0

    start_cluster 0 --cluster-databases 2
    locate redlock:job
    hold holder --url "$REDLOCK_URL/1" job
    assert prints 1 redis_at "${PORTS[SHARD]}" -n 1 EXISTS redlock:job
}

@test "-w and --limit on a cluster" {
    start_cluster
    exercise_waiting
    exercise_slots
}

@test "--acquire, --renew, --release and --standby on a cluster with a password" {
    start_cluster 0 --requirepass secret
    export REDLOCK_PASSWORD=secret
    exercise_steps
    exercise_standby
}

@test "the operator's modes cover all shards, and do not pass off some for all" {
    start_cluster
    exercise_operator_modes
    for server in "${PORTS[@]}"; do
        refute prints 0 redis_at "$server" DBSIZE
    done
    assert_reports '.servers | length == 3' --check
    assert_reports 'length == 6' --list --url "127.0.0.1:$PORT"

    servers kill "${PORTS[2]}"
    run redlock-run --list --redis-timeout 1s
    assert_status 69
}

cluster_is_down_at() {
    [[ $(redis_at "$1" CLUSTER INFO) == *cluster_state:fail* ]]
}

@test "a cluster that allows reads while it is down is tried again until it is up" {
    start_redis --cluster-enabled yes --cluster-allow-reads-when-down yes
    redis CLUSTER ADDSLOTS {1..16383}
    assert cluster_is_down_at "$PORT"
    spawn patient redlock-run -w forever job true
    assert_refuses 69 --redis-timeout 1s
    assert_says 'cluster is down'
    redis CLUSTER ADDSLOTS 0
    await patient
    assert_status 0
}
