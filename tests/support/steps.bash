# Holds, and steps that run the standard job --within them. Load it after helpers and locks.
#
#   acquire NAME [OPTION]...        takes a hold for an hour; its token is the lock's name
#   step LABEL NAME [OPTION]...     spawns a step, and returns once its job stamps
#   within NAME [OPTION]... COMMAND...    runs a step in the foreground; each option is one word
#   release NAME [OPTION]...        renew NAME TTL
#   assert_record NAME OUTCOME CODE     the history is that one record

acquire() {
    redlock-run --acquire --ttl 1h --token "$1" "${@:2}" "$1" >/dev/null
}

step() {
    hold "$1" --within "$2" --kill-after 100ms "${@:3}" "$2"
}

within() {
    local name=$1 options=()
    shift
    while [[ $1 == -[!c]* ]]; do
        options+=("$1")
        shift
    done
    redlock-run --within "$name" "${options[@]}" "$name" "$@"
}

release() {
    redlock-run --release --token "$1" "${@:2}" "$1"
}

renew() {
    redlock-run --renew --token "$1" --ttl "$2" "$1"
}

assert_record() {
    assert_history_is "$1" "map([.outcome, .exit_code]) == [[\"$2\", $3]]"
}
