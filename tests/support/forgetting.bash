# Making Redis forget, on each topology. Load it after helpers.
#
#   start_on single|endpoint|quorum|sentinel|cluster|replicated-cluster
#   crash_masters                they come back from their snapshots, or empty
#   snapshot_masters             flush_masters
#   stop_replicating             promote_replica [dead|alive]     for the lock "job"
#   on NODE COMMAND...           runs it with that node's home, and so its memory
#   memory_of NODE               the folder that has the node's notes
#   suspend_renewals LABEL       resume_renewals LABEL            its job runs on meanwhile
#   fire NAME [OPTION]...        a call for the yearly tick; its job adds a line to NAME.runs
#   assert_runs NAME COUNT

start_on() {
    local slot shard
    TOPOLOGY=$1
    case $1 in
    single) start_redis ;;
    endpoint) start_endpoint ;;
    quorum) start_quorum 3 ;;
    sentinel) start_sentinel ;;
    cluster) start_cluster ;;
    replicated-cluster) start_cluster 1 --cluster-node-timeout 4000 ;;
    esac
    MASTERS=("$PORT") REPLICA=${PORTS[1]-}
    case $1 in
    quorum | cluster) MASTERS=("${PORTS[@]}") ;;
    replicated-cluster)
        slot=$(redis CLUSTER KEYSLOT redlock:job)
        shard=$(((slot >= 5461) + (slot >= 10922)))
        MASTERS=("${PORTS[shard]}") REPLICA=${PORTS[shard + 3]}
        ;;
    esac
}

snapshot_masters() {
    servers snapshot "${MASTERS[@]}"
}

crash_masters() {
    servers crash "${MASTERS[@]}"
}

flush_masters() {
    local port
    for port in "${MASTERS[@]}"; do
        redis_at "$port" FLUSHALL >/dev/null
    done
}

stop_replicating() {
    if [[ $TOPOLOGY == endpoint ]]; then
        endpoint lag
    else
        redis_at "$REPLICA" CONFIG SET masteruser nobody
        redis_at "$REPLICA" CONFIG SET masterauth wrong
        redis_at "${MASTERS[0]}" CLIENT KILL TYPE replica
    fi
}

promote_replica() {
    case $TOPOLOGY in
    endpoint) endpoint fail_over "$1" ;;
    sentinel) servers kill "${MASTERS[0]}" ;;
    *) servers kill "${MASTERS[0]}" && redis_at "$REPLICA" CLUSTER FAILOVER TAKEOVER ;;
    esac
}

on() {
    mkdir -p "$KIT/homes/$1"
    HOME=$KIT/homes/$1 "${@:2}"
}

memory_of() {
    echo "$KIT/homes/$1"/.local/state/redlock-run/*
}

suspend_renewals() {
    kill -STOP "$(keeper_of "$1")"
}

resume_renewals() {
    kill -CONT "$(keeper_of "$1")"
}

# A call for a yearly tick is late, and would say so.
fire() {
    redlock-run -q --schedule @yearly "${@:2}" "$1" -c "echo ran >>$1.runs"
}

assert_runs() {
    assert_equal "$(grep -cs ran "$1.runs")" "$2"
}
