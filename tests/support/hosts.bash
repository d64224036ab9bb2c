# Several nodes with one scheduled job. Each has its own host name and memory. Load it after helpers.
#
#   daily_at TIME                    the schedule that is due at that Unix time, and then each day
#   due_now                          sets DUE to this minute, and DAILY to `--schedule` for it
#   on HOST ARG...                   redlock-run on that node; with CLOCK=+60, by a clock that is ahead
#   spawn_on HOST ARG...             the same in the background, with the label $LABEL or else HOST
#   has_waiting NAME COUNT           a condition: so many calls wait or stand by
#   assert_ran LINE...               ./runs has exactly these lines
#   assert_ends STATUS LABEL...      each ends with that status, and has printed nothing
#   with_speed N COMMAND...          all its clocks and sleeps go N times as fast
#   "${JOB[@]}"                      appends HOST:ATTEMPT to ./runs; fails if ./HOST.broken exists

# shellcheck disable=SC2016,SC2034 # The job's shell expands it, and the tests read it.
JOB=(-c 'echo "$NODE:$REDLOCK_ATTEMPT" >>runs; test ! -e "$NODE.broken"')

daily_at() {
    date -d "@$1" '+%-M %-H * * *'
}

# shellcheck disable=SC2034
due_now() {
    DUE=$((EPOCHSECONDS / 60 * 60))
    DAILY=(--schedule "$(daily_at "$DUE")")
}

need_nodes() {
    unshare --map-root-user --uts true || skip "no user namespaces here"
}

# Sets NODE_COMMAND.
# shellcheck disable=SC2016
node_command() {
    NODE_COMMAND=(env "NODE=$1" "XDG_STATE_HOME=$PWD/$1.state" unshare --map-root-user --uts
        sh -c 'hostname "$NODE" && exec "$@"' sh redlock-run "${@:2}")
    [[ -z ${CLOCK-} ]] || NODE_COMMAND=(with_clock "$CLOCK" "${NODE_COMMAND[@]}")
}

on() {
    node_command "$@"
    "${NODE_COMMAND[@]}"
}

spawn_on() {
    node_command "$@"
    spawn "${LABEL:-$1}" "${NODE_COMMAND[@]}"
}

with_speed() {
    require_preload
    faketime -f "+0 x$1" "${@:2}"
}

has_waiting() {
    prints "$2" jq '.waiting | length' < <(redlock-run --status --json "$1")
}

assert_ran() {
    assert_equal "$([[ ! -e runs ]] || xargs <runs)" "$*"
}

assert_ends() {
    local label
    for label in "${@:2}"; do
        await "$label" && assert_status "$1" && assert_silent || return
    done
}
