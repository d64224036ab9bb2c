# Assertions on what `run` or `await` left in $status and $output, and waiting for conditions.
#
#   assert_status N          assert_output TEXT       assert_silent       assert_one_line
#   assert_says WORDS...     refute_says WORDS...     each is a substring, in any letter case
#   assert_matches REGEX     assert_equal GOT WANTED  assert_between LOW N HIGH
#   assert COMMAND...        refute COMMAND...        a bare `! COMMAND` never fails a bats test
#   wait_for COMMAND...      until it succeeds, for up to $PATIENCE seconds
#   prints TEXT COMMAND...   a condition:  wait_for prints 1 redis EXISTS key
#   assert_json FILE FILTER  the jq filter yields true
#   now_ms                   a clock that never steps

: "${PATIENCE:=30}"

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

fail_with_result() {
    fail "$1" "status: ${status-}" "output: ${output-}" ${stderr:+"stderr: $stderr"}
}

assert() {
    "$@" || fail "expected to succeed: $*"
}

refute() {
    ! "$@" || fail "expected to fail: $*"
}

assert_equal() {
    [[ $1 == "$2" ]] || fail "got:    $1" "wanted: $2"
}

assert_between() {
    (($1 <= $2 && $2 <= $3)) || fail "$2 is not between $1 and $3"
}

assert_status() {
    [[ ${status-} == "$1" ]] || fail_with_result "expected status $1"
}

assert_output() {
    [[ ${output-} == "$1" ]] || fail_with_result "expected output: $1"
}

assert_silent() {
    [[ -z ${output-} ]] || fail_with_result "expected no output"
}

assert_one_line() {
    [[ -n ${output-} && $output != *$'\n'* ]] || fail_with_result "expected exactly one line"
}

assert_matches() {
    [[ ${output-} =~ $1 ]] || fail_with_result "expected output to match: $1"
}

assert_says() {
    local words
    for words; do
        [[ ${output,,} == *"${words,,}"* ]] || fail_with_result "expected to read: $words" || return
    done
}

refute_says() {
    local words
    for words; do
        [[ ${output,,} != *"${words,,}"* ]] || fail_with_result "did not expect: $words" || return
    done
}

assert_json() {
    local document
    document=$(<"$1")
    [[ $(jq "$2" <<<"$document") == true ]] || fail "expected: $2" "of: $document"
}

prints() {
    [[ $("${@:2}") == "$1" ]]
}

now_ms() {
    local seconds
    read -r seconds _ </proc/uptime
    echo $((10#${seconds/./} * 10))
}

# bats traces every command of a test, which makes a loop many times as expensive.
untraced() {
    local -
    set +T
    "$@"
}

wait_for() {
    untraced keep_trying "$@"
}

keep_trying() {
    local give_up_at=$((SECONDS + PATIENCE))
    until "$@"; do
        ((SECONDS < give_up_at)) || fail "gave up after ${PATIENCE}s waiting for: $*" || return
        sleep 0.02
    done
}
