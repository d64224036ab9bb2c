#!/usr/bin/env bats
# A server that cannot grant: retried where that can help, then 69 with the cause. Never "busy".

load ../../support/helpers
load ../../support/topologies

setup() {
    isolate
}

# assert_unavailable WORDS...: --cron would turn a false "busy" into 0.
assert_unavailable() {
    spawn node redlock-run --cron --redis-timeout 1s job touch ran
    await node
    assert_status 69
    assert_one_line
    assert_says "$@"
    refute test -e ran
}

has_retried() {
    (($(proxy requests) >= 2))
}

# assert_runs_after COMMAND...: a run keeps trying until that has cured the server.
assert_runs_after() {
    start_proxy
    spawn patient redlock-run --url "$PROXY_URL" --redis-timeout 1m job echo ran
    wait_for has_retried
    "$@"
    await patient
    assert_status 0
    assert_equal "${lines[-1]}" ran
}

answers_with() {
    [[ $(redis EXISTS key 2>&1) == *"$1"* ]]
}

# assert_impostor_fails BEHAVIOUR [ARG]...: in a mode of each kind, since each reads its own replies.
assert_impostor_fails() {
    local mode
    start_impostor "$@"
    export REDLOCK_URL=127.0.0.1:$IMPOSTOR_PORT
    for mode in '--status job' --list --check '--release --token t job' '--cron job touch ran'; do
        # shellcheck disable=SC2086
        spawn node redlock-run --redis-timeout 500ms $mode
        await node
        assert_status 69 || fail "for $mode, against: $*"
        assert_says "127.0.0.1:$IMPOSTOR_PORT"
    done
    assert_one_line
    refute test -e ran
    signal impostor TERM
}

@test "a replica is unavailable, even when it holds a copy of the lock" {
    start_redis
    hold holder job
    assert redlock-run --once-per 1w other true
    start_redis --replicaof 127.0.0.1 "$PORT"
    wait_for is_locked job
    assert_unavailable READONLY master
    run redlock-run --once-per 1w --redis-timeout 500ms other true
    assert_status 69
}

@test "a replica is retried until it is promoted" {
    start_redis --replicaof 127.0.0.1 "$(servers unused-port)" --replica-serve-stale-data no
    assert_unavailable MASTERDOWN
    assert_runs_after redis REPLICAOF NO ONE
}

@test "a master that lacks its replicas" {
    need_redis_7 'to hold scripts to min-replicas-to-write'
    start_redis --min-replicas-to-write 1
    assert_unavailable NOREPLICAS
    assert_runs_after redis CONFIG SET min-replicas-to-write 0
}

@test "a server that is loading its data" {
    need_redis_7 'to answer during a slow load'
    start_redis --dbfilename kept.rdb --key-load-delay 20000 --rdbcompression no \
        --loading-process-events-interval-bytes 1024
    redis EVAL "for i = 1, 5000 do redis.call('SET', i, string.rep('x', 1024)) end" 0
    redis SAVE
    servers restart "$PORT"
    assert_unavailable LOADING
    assert_runs_after redis CONFIG SET key-load-delay 0
}

@test "a server that is stuck in somebody's script" {
    start_redis --lua-time-limit 10
    spawn hog redis EVAL 'while true do end' 0
    wait_for answers_with BUSY
    assert_unavailable script
    assert_runs_after redis SCRIPT KILL
}

@test "a server out of memory grants nothing, but its holder renews and releases" {
    start_redis
    hold holder job
    redis CONFIG SET maxmemory 1
    assert_unavailable OOM
    wait_for_renewal_at "$PORT" job
    finish holder
    assert_status 0
    assert_silent
    assert is_unlocked job
    assert_runs_after redis CONFIG SET maxmemory 0
}

@test "a cluster that is down" {
    start_redis --cluster-enabled yes
    assert_unavailable CLUSTERDOWN
    assert_runs_after redis CLUSTER ADDSLOTS {0..16383}
}

@test "a server with no room for another client" {
    start_redis --maxclients 1
    exec {only_client}<>"/dev/tcp/127.0.0.1/$PORT"
    wait_for answers_with 'max number'
    assert_unavailable clients
    REDLOCK_PASSWORD=unheard assert_unavailable clients
    exec {only_client}>&-
}

@test "a server without scripting" {
    start_redis --rename-command EVAL ''
    assert_unavailable EVAL
}

@test "a web server, an SSH server and a mail server are not Redis" {
    assert_impostor_fails hang_up 'HTTP/1.1 400 Bad Request\r\n\r\n'
    assert_says 'a Redis server'
    assert_impostor_fails greet 'SSH-2.0-OpenSSH_9.2\r\n'
    assert_says 'a Redis server'
    assert_impostor_fails greet '+OK POP3 ready\r\n'
}

@test "a server that hangs up, at once or halfway through a reply" {
    assert_impostor_fails hang_up
    assert_says closed
    assert_impostor_fails hang_up '*2\r\n+verdict\r\n'
}

# shellcheck disable=SC2016 # These dollars are the protocol's.
@test "malformed replies" {
    for reply in '\x00\xff\xfe' '$abc\r\n' '$-7\r\n' '*-7\r\n' '$3\r\ntoo long\r\n' ':1x\r\n' '+OK\n' \
        '%1\r\n+a\r\n+b\r\n' '$99999999999999999999999\r\n'; do
        assert_impostor_fails answer "$reply"
        assert_says reply
    done
}

# shellcheck disable=SC2016
@test "well-formed replies that answer nothing" {
    for reply in '+OK\r\n' ':1\r\n' '$-1\r\n' '*0\r\n' '*1\r\n+verdict\r\n' '*2\r\n+verdict\r\n*0\r\n'; do
        assert_impostor_fails answer "$reply"
        assert_says reply
    done
}

# shellcheck disable=SC2016
@test "endless replies: a line, a string, an array, nesting" {
    assert_impostor_fails flood + x
    assert_impostor_fails flood '$9000000000\r\n' x
    assert_impostor_fails flood '*2000000000\r\n' ':1\r\n'
    assert_impostor_fails flood '*1000\r\n' "\$9999\r\n$(printf %9999s '')\r\n"
    assert_impostor_fails flood '' '*1\r\n'
    assert_says endless
}

@test "a reply that trickles for ever does not outlast the timeout" {
    assert_impostor_fails drip + x
    assert_says 'timed out'
}

@test "redirections that go in a circle" {
    assert_impostor_fails answer '-MOVED 1 127.0.0.1:PORT\r\n'
    assert_says MOVED
}

@test "escape sequences in a server's error do not reach the terminal" {
    assert_impostor_fails answer '-ERR \x1b[2Jwiped\x07\r\n'
    assert_says wiped
    refute_says $'\e' $'\a'
}
