# Servers and proxies for one test; servers.py and proxy.py have the details.
#
#   start_redis [ARG]...    start_quorum N [ARG]...    start_cluster [REPLICAS [ARG]...]
#   start_sentinel [ARG]... (the master is called "main"; SENTINEL_PASSWORD=p guards the sentinels)
#       Each exports REDLOCK_URL and sets PORTS (masters first), PORT (the first), SENTINEL_PORTS.
#       With TLS=1 in front they speak TLS, and $CERTIFICATES has {ca,server,client}.{crt,key}.
#   servers kill|restart|freeze|thaw PORT...      servers unused-port      server_pid PORT
#   servers snapshot PORT...      servers crash PORT...      servers crash-slowly SECONDS PORT...
#       A crash is SIGKILL and a restart from the last snapshot; `restart` comes back empty.
#   redis COMMAND...        redis_at PORT COMMAND...      socket_of PORT      keys_of_locks
#   need_redis_7 WHAT-FOR   skips the test on Redis 6
#
#   start_proxy [PORT]      sets PROXY_URL and PROXY_PORT; REDLOCK_URL stays direct
#   proxy METHOD [ARG]      proxy_at PROXY-PORT METHOD [ARG]
#
#   start_endpoint [ARG]... REDLOCK_URL is a relay to a primary with a replica; see endpoint.py
#   endpoint METHOD [ARG]   afterwards PORT is the present primary's

# shellcheck disable=SC2034 # The tests read what is set here.

servers() {
    "$SUPPORT/servers.py" "$KIT/servers" "$@"
}

# For the end of a test. Starting Python for this would cost a tenth of the suite's time.
kill_servers() {
    local file pid
    for file in "$KIT"/servers/*/pid; do
        [[ -s $file ]] || continue
        pid=$(<"$file")
        [[ ! /proc/$pid/cwd -ef ${file%/pid} ]] || kill -KILL "$pid" 2>/dev/null || true
    done
}

start_servers() {
    servers ${TLS:+--tls} "$@" >"$KIT/started" || return
    {
        read -r REDLOCK_URL
        read -ra PORTS
        read -ra SENTINEL_PORTS
    } <"$KIT/started"
    PORT=${PORTS[0]} CERTIFICATES=$KIT/servers/tls
    export REDLOCK_URL
}

# shellcheck disable=SC2120
start_redis() {
    start_servers single "$@"
}

start_quorum() {
    start_servers quorum "$@"
}

start_sentinel() {
    start_servers sentinel "$@"
}

start_cluster() {
    start_servers cluster "$@"
}

need_redis_7() {
    [[ $("${REDIS_SERVER:-redis-server}" --version) != *' v=6.'* ]] || skip "it takes Redis 7 $1"
}

# Leaves out the server's sighting, which is stored only where its uptime does not tell its age.
keys_of_locks() {
    redis KEYS '*' | grep -av $'\x01i[0-9]*$'
}

server_pid() {
    echo "$(<"$KIT/servers/$1/pid")"
}

socket_of() {
    echo "$KIT/servers/$1/redis.sock"
}

redis_at() {
    "${REDIS_CLI:-redis-cli}" -s "$KIT/servers/$1/redis.sock" "${@:2}"
}

redis() {
    redis_at "$PORT" "$@"
}

start_proxy() {
    start_relay "$SUPPORT/proxy.py" "${1:-$PORT}"
}

start_relay() {
    local label=proxy-$((++PROXY_COUNT)) control_port
    spawn "$label" "$@"
    wait_for grep -qE '^[0-9]+ [0-9]+$' "$label.out" || return
    read -r PROXY_PORT control_port <"$label.out"
    PROXY_CONTROL_PORTS[PROXY_PORT]=$control_port
    PROXY_URL=redis://127.0.0.1:$PROXY_PORT
}

proxy_at() {
    local control verdict result
    exec {control}<>"/dev/tcp/127.0.0.1/${PROXY_CONTROL_PORTS[$1]}"
    echo "${*:2}" >&"$control"
    read -r verdict result <&"$control"
    exec {control}>&-
    [[ $verdict == ok ]] || fail "proxy ${*:2}: $result" || return
    [[ -z $result ]] || echo "$result"
}

proxy() {
    proxy_at "$PROXY_PORT" "$@"
}

# shellcheck disable=SC2120
start_endpoint() {
    start_servers pair "$@" || return
    start_relay "$SUPPORT/endpoint.py" "$KIT/servers" "${PORTS[@]}" || return
    REDLOCK_URL=$PROXY_URL ENDPOINT_PORT=$PROXY_PORT
}

endpoint() {
    proxy_at "$ENDPOINT_PORT" "$@" && PORT=$(proxy_at "$ENDPOINT_PORT" primary_port)
}
