# shellcheck shell=bash
# `run` appends this to the old suite's servers.bash. The proxy's faults count requests, and a server
# that lacks one of today's scripts would cost more. So it gets them all, and no key is written.
eval "cold_$(declare -f start_proxy)"

start_proxy() {
    # A server that a test has crippled on purpose stays without them.
    timeout 5 redis-cli -s "$(socket_of "${1:-$PORT}")" ${REDLOCK_PASSWORD:+-a "$REDLOCK_PASSWORD"} --pipe \
        <"$SUPPORT/scripts.resp" >/dev/null 2>&1 || true
    cold_start_proxy "$@"
}
