# Begin a test file with `load ../../support/helpers`. Each test then runs in an empty directory of its
# own, with one fresh server in REDLOCK_URL, and with `redlock-run` ($BINARY) and `stamper` (from
# $TEST_TOOLS) on PATH. For another topology, or none:  setup() { isolate; start_quorum 5; }
#
# The rest is in assertions.bash, processes.bash, servers.bash and jobs.bash.

bats_require_minimum_version 1.5.0

SUPPORT=$(cd "${BASH_SOURCE[0]%/*}" && pwd)
REPOSITORY=${SUPPORT%/tests/support}
[[ ${BINARY:=build/redlock-run} == /* ]] || BINARY=$REPOSITORY/$BINARY
[[ ${TEST_TOOLS:=build/tests} == /* ]] || TEST_TOOLS=$REPOSITORY/$TEST_TOOLS

load "$SUPPORT/assertions"
load "$SUPPORT/processes"
load "$SUPPORT/servers"
load "$SUPPORT/jobs"

setup() {
    isolate
    start_redis
}

teardown() {
    clean_up
}

isolate() {
    untraced prepare_folder
}

prepare_folder() {
    local program
    for program in "$BINARY" "$TEST_TOOLS/stamper"; do
        [[ -x $program ]] || fail "$program has not been built"
    done

    KIT=$BATS_TEST_TMPDIR/kit
    mkdir -p "$KIT"/{bin,home,processes} "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
    ln -s "$BINARY" "$KIT/bin/redlock-run"
    ln -s "$SUPPORT/faketime" "$KIT/bin"
    : >"$KIT/empty.conf"

    unset "${!REDLOCK_@}" NO_COLOR XDG_STATE_HOME
    export PATH=$KIT/bin:$TEST_TOOLS:$PATH HOME=$KIT/home XDG_CONFIG_HOME=$KIT/home/.config
    export REDLOCK_CONFIG=$KIT/empty.conf REDLOCK_MIN_UPTIME=0
    export TZ=UTC PYTHONDONTWRITEBYTECODE=1
    # Beside ASan, GCC's UBSan ignores log_path. So it aborts, and ASan logs the abort.
    export ASAN_OPTIONS=log_path=$KIT/sanitizer:handle_abort=1:verify_asan_link_order=0
    export UBSAN_OPTIONS=log_path=$KIT/sanitizer:halt_on_error=1:abort_on_error=1
    # Several subshells may signal, and a test must be reported once.
    trap "trap '' USR2; skip 'a static program cannot take a preloaded library'" USR2
}

# A file with a teardown of its own must end it with this.
clean_up() {
    [[ -d ${KIT-} ]] || return 0
    rm -f "$BATS_TEST_TMPDIR/work/stamps"
    untraced end_processes
    untraced kill_servers
    [[ -n ${BATS_TEST_COMPLETED-} ]] || show_process_output
    if compgen -G "$KIT/sanitizer.*" >/dev/null; then
        fail "a sanitizer reported:" "$(cat "$KIT"/sanitizer.*)"
    fi
}

# Prometheus is too large for `make deps`. `make test-promtool` runs the tests that this skips.
promtool() {
    type -P promtool >/dev/null || skip 'promtool is missing; see make deps-promtool'
    command promtool "$@"
}

is_static() {
    local headers
    headers=$(readelf --program-headers "$BINARY") && [[ $headers != *INTERP* ]]
}

# Skips the test if LD_PRELOAD cannot reach $BINARY. `skip` would end only the subshell of a `run`
# or a `spawn`, so this signals the test's own shell, for which `isolate` has set a trap.
require_preload() {
    is_static || return 0
    kill -USR2 $$
    exit 0
}

# with_clock SPEC COMMAND...: runs it with the wall clock at +90 or -90 (seconds from now), or
# starting from '@2030-01-01 03:00:00'.
with_clock() (
    require_preload
    FAKETIME_DONT_FAKE_MONOTONIC=1 exec faketime -f "$@"
)
