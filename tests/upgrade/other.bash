# A second node, which has $OTHER_BINARY as its redlock-run. Load it after helpers.
#
#   other COMMAND...             runs it on that node
#   assert_both_show ARG...      both programs print the same for `redlock-run --json ARG...`

setup() {
    isolate
    mkdir "$KIT/other"
    ln -s "${OTHER_BINARY:?run this file by make test-upgrade}" "$KIT/other/redlock-run"
    start_redis
}

other() {
    PATH=$KIT/other:$PATH HOME=$KIT/other XDG_STATE_HOME=$KIT/other/state "$@"
}

# A later release may add fields, so only those of the older program are compared.
assert_both_show() {
    local older=$KIT/shown.other newer=$KIT/shown.own
    # Times that count from the present differ between two calls.
    local varying='_in_ms$|age_ms$|silent|(holders|paused).duration_ms$'
    # Each server of a quorum takes its own times, and the first to answer are shown.
    [[ $REDLOCK_URL != *' '* ]] || varying+='|_ms$|_at$'
    other redlock-run --json "$@" >"$older" || true
    redlock-run --json "$@" >"$newer" || true
    [[ $BINARY != "$RELEASE"/* ]] || { older=$KIT/shown.own newer=$KIT/shown.other; }
    assert_json "$older" 'length > 0' || return
    # shellcheck disable=SC2016 # The variables are jq's.
    assert prints '' jq -c --slurpfile newer "$newer" --arg varying "$varying" '
        paths as $path | select($path | map(strings) | join(".") | test($varying) | not)
        | [getpath($path), ($newer[0] | getpath($path))]
        | map(if type == "array" then length elif type == "object" then {} else . end)
        | select(.[0] != .[1]) | {$path, older: .[0], newer: .[1]} | debug' "$older"
}
