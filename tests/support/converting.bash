# For tests of what --crontab prints and reports, which need no Redis. Load it after helpers.
# With SYSTEM=1, the lines have a user field.
# shellcheck disable=SC2154 # `run` sets the output.

setup() {
    isolate
    # A TZ that differs from the system's zone would draw a note.
    unset TZ
    US=$(realpath "$BINARY")
}

# convert LINE...: leaves the result in ./out, and the messages in $output. It is always final.
convert() {
    printf '%s\n' "$@" >tab
    convert_file
}

convert_file() {
    run sh -c 'redlock-run --crontab "$@" tab >out' - ${SYSTEM:+--system}
    redlock-run --crontab ${SYSTEM:+--system} <out >again 2>/dev/null || true
    assert cmp out again
}

# The result, with "RR" for the binary and without the hashes.
converted() {
    local text
    text=$(sed -E 's/-[0-9a-f]{6} / /' out)
    echo "${text//"$US"/RR}"
}

names() {
    grep -oP '\S+-[0-9a-f]{6}(?= )' out
}

assert_becomes() {
    convert "${@:1:$#-1}"
    assert_status 0
    assert_silent
    assert_equal "$(converted | tail -n 1)" "${!#}"
}

assert_kept() {
    convert "$@"
    assert_status 0
    assert_silent
    assert cmp tab out
}

# assert_fault LINE-NUMBER CAUSE LINE...: and the lines come out as they were.
assert_fault() {
    convert "${@:3}"
    assert_status 65
    assert_one_line
    assert_matches "^redlock-run: tab:$1: .+; .+"
    assert_says "$2"
    assert cmp tab out
}

# assert_locked COMMAND RESULT: "LOCK" in the result stands for the call, with its schedule and name.
assert_locked() {
    convert "@daily $1"
    assert_status 0
    assert_equal "$(converted | sed -E 's/^@daily //; s/RR --schedule @daily (-\S+ )*\S+/LOCK \1/; s/(LOCK( -\S+)?)  /\1 /')" "$2"
}

# The comments that the messages offer, one to a line.
offered_comments() {
    grep -oP "'\K# redlock-run: [^']+(?=')" <<<"$output"
}

# assert_doubt REASON JOB-LINE: one message offers two comments, and each of them settles the doubt.
assert_doubt() {
    local off lock
    assert_fault 1 "$1" "$2"
    { read -r off && read -r lock; } < <(offered_comments)
    assert_equal "$off" '# redlock-run: off'
    assert_kept "$off" "$2"
    convert "$lock" "$2"
    assert_status 0
    assert grep -qF -- " ${lock##* } " out
}

# assert_doubts REASON <COMMANDS: each is in doubt. The first is also settled in both ways.
assert_doubts() {
    local commands
    mapfile -t commands
    assert_doubt "$1" "@daily ${commands[0]}"
    convert "${commands[@]/#/@daily }"
    assert_status 65
    assert diff tab out
    assert_equal "$(grep -c -- "$1.*'# redlock-run: off'" <<<"$output")" "${#commands[@]}"
    assert_equal "${#lines[@]}" "${#commands[@]}"
}

# assert_all_get OPTIONS <COMMANDS: each is locked whole, with just these options beside its schedule.
assert_all_get() {
    sed 's/^/@daily /' >tab
    convert_file
    assert_status 0
    assert_equal "$(converted | grep -v -- "^@daily RR --schedule @daily ${1:+$1 }[^-]")" ''
}
