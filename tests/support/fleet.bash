# Running one test on several topologies, and moving a whole fleet through time. Load it after
# helpers, locks and quorum.
#
#   use single|quorum|cluster     starts those servers, and moves to an empty directory
#   use_with_clocks TOPOLOGY      the same, but `travel_to` then works; not for a cluster
#   travel_to TIME                sets the clocks of the servers, and of `node`, as date(1) reads it
#   node ARG...                   redlock-run at that time
#   assert_health NAME STATE [OPTION]...    by `node --health`, whose status must agree
#   health_is NAME STATE          a condition for `wait_for`
#   night DAY COMMAND...          the job "backup" fires at 03:00 on that day of March 2030
#   redis_everywhere COMMAND...

NIGHTLY=(--schedule '0 3 * * *')

setup() {
    isolate
}

use() {
    echo "on: $1"
    mkdir "$BATS_TEST_TMPDIR/work/$1"
    cd "$BATS_TEST_TMPDIR/work/$1" || return
    CLOCK_OFFSET=''
    case $1 in
    single) start_redis ;;
    quorum) start_quorum 3 ;;
    cluster) start_cluster ;;
    esac
}

use_with_clocks() {
    local port
    use "$1"
    for port in "${PORTS[@]}"; do
        servers kill "$port"
        restart_with_skew "$port" 0
    done
}

travel_to() {
    local port
    # A run does not wait for the slowest server, which must not date its requests by the new time.
    redis_everywhere PING >/dev/null
    printf -v CLOCK_OFFSET %+d $(($(date -d "$1" +%s) - $(date +%s)))
    for port in "${PORTS[@]}"; do
        set_skew "$port" "$CLOCK_OFFSET"
    done
}

node() {
    if [[ $CLOCK_OFFSET ]]; then
        with_clock "$CLOCK_OFFSET" redlock-run "$@"
    else
        redlock-run "$@"
    fi
}

assert_health() {
    run node --health --json "${@:3}" "$1"
    assert_output_is "map(.health) == [\"$2\"]" || return
    case $2 in
    ok | paused) assert_status 0 ;;
    *) assert_status 2 ;;
    esac
}

health_is() {
    prints "$2" jq -r '.[].health' < <(node --health --json "$1")
}

redis_everywhere() {
    local port
    for port in "${PORTS[@]}"; do
        redis_at "$port" "$@"
    done
}

night() {
    travel_to "2030-03-$1 03:00:05"
    node "${NIGHTLY[@]}" backup "${@:2}"
}
