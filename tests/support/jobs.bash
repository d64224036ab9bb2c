# Holders and rivals that run the standard job (stamper.c), all stamping ./stamps.
#
#   hold LABEL [OPTION]... NAME     spawns a wrapper, and returns once its job's whole tree stamps
#   finish LABEL                    has that job end with 0, then does `await LABEL`
#   contend LABEL [OPTION]... NAME  spawns a rival that keeps trying until it has run a short job
#   wait_for_job LABEL              for a wrapper spawned by hand around `stamper stamps LABEL`
#   has_stamped LABEL [ROLE]        job_pid LABEL [ROLE]       job_is_dead LABEL
#   assert_runs_on LABEL MS         waits until that job has stamped for MS more milliseconds
#   assert_turns LABEL...           exactly these jobs ran, in this order, and none overlapped
#   is_locked NAME                  is_unlocked NAME           by the plain key, on $PORT

has_stamped() {
    grep -qs "^$1 ${2-}" stamps
}

job_pid() {
    awk -v label="$1" -v role="${2:-job}" '$1 == label && $2 == role { print $3; exit }' stamps
}

job_is_dead() {
    is_dead "$(job_pid "$1")" && is_dead "$(job_pid "$1" grandchild)"
}

wait_for_job() {
    wait_for has_stamped "$1" job && wait_for has_stamped "$1" grandchild
}

hold() {
    spawn "$1" redlock-run "${@:2}" stamper stamps "$1"
    wait_for_job "$1" || return
    # A test may kill the front, and teardown could then not find the keeper.
    track "$(keeper_of "$1")"
}

finish() {
    : >"stamps.$1.finish"
    await "$1"
}

retry_until_run() {
    until redlock-run --quiet "${@:2}" stamper stamps "$1" 50; do
        ! has_stamped "$1" || return
        sleep 0.02
    done
}

contend() {
    spawn "$1" retry_until_run "$@"
}

has_stamped_since() {
    awk -v label="$1" -v since="$2" -v role="${3:-job}" \
        '$1 == label && $2 == role && $4 >= since { found = 1 } END { exit !found }' stamps
}

assert_runs_on() {
    wait_for has_stamped_since "$1" $(($(now_ms) + $2))
}

assert_turns() {
    assert_equal "$("$SUPPORT/overlap.py" stamps 2>&1)" "$*"
}

is_locked() {
    prints 1 redis EXISTS "redlock:$1"
}

is_unlocked() {
    prints 0 redis EXISTS "redlock:$1"
}
