# Background processes, known by a label. Teardown kills them and their descendants, by pid.
#
#   spawn LABEL COMMAND...     stdout and stderr go to ./LABEL.out. A program (not a function) leads
#                              a new session, so it has no terminal, and default signal dispositions
#   await LABEL                waits for its end; sets $status, $output and $lines, as `run` does
#   pid_of LABEL               keeper_of LABEL          signal LABEL SIGNAL
#   has_said LABEL TEXT        is_running LABEL         is_alive PID    is_dead PID   is_stopped PID
#   track PID                  has teardown kill a process that the test started some other way
#
#   spawn_on_terminal LABEL COMMAND...    ./LABEL.out is the screen; `signal LABEL HUP` hangs up
#   type_keys LABEL KEYS                  with backslash escapes: 'fg\n', "$CTRL_C", "$CTRL_Z"

export CTRL_C='\003' CTRL_Z='\032'

# Sets PROCESS_STATE, and PROCESS_BIRTH, which tells a process from a later one with the same pid.
inspect_process() {
    local stat fields
    { read -r stat <"/proc/${1:-none}/stat"; } 2>/dev/null || return
    read -ra fields <<<"${stat##*) }"
    PROCESS_STATE=${fields[0]} PROCESS_BIRTH=${fields[19]}
}

is_alive() {
    inspect_process "$1" && [[ $PROCESS_STATE != [ZX] ]]
}

is_dead() {
    [[ -n $1 ]] && ! is_alive "$1"
}

is_stopped() {
    inspect_process "$1" && [[ $PROCESS_STATE == T ]]
}

track() {
    if inspect_process "$1"; then
        echo "$1 $PROCESS_BIRTH" >>"$KIT/tracked"
    fi
}

spawn() {
    local label=$1
    shift
    declare -F "$1" >/dev/null || set -- exec setsid env --default-signal "$@"
    : >"$label.out"
    echo "$PWD/$label.out" >>"$KIT/outputs"
    # bats waits until every holder of its descriptors 3 and 4 has gone.
    "$@" <>"${SPAWN_STDIN:-/dev/null}" >>"$label.out" 2>&1 3>&- 4>&- &
    echo $! >"$KIT/processes/$label"
    track $!
}

pid_of() {
    echo "$(<"$KIT/processes/$1")"
}

keeper_of() {
    pgrep -x -P "$(pid_of "$1")" redlock-keeper
}

signal() {
    kill -s "$2" "$(pid_of "$1")"
}

is_running() {
    is_alive "$(pid_of "$1")"
}

has_said() {
    grep -qiF -- "$2" "$1.out"
}

# shellcheck disable=SC2034 # The caller reads them.
await() {
    local pid
    pid=$(pid_of "$1")
    wait_for is_dead "$pid" || return
    status=0
    wait "$pid" 2>/dev/null || status=$?
    output=$(<"$1.out")
    mapfile -t lines <"$1.out"
}

has_opened_keys() {
    [[ /proc/$(pid_of "$1")/fd/0 -ef $KIT/$1.keys ]] || ! is_running "$1"
}

spawn_on_terminal() {
    mkfifo "$KIT/$1.keys"
    SPAWN_STDIN=$KIT/$1.keys spawn "$1" "$SUPPORT/terminal.py" "${@:2}"
}

type_keys() {
    # What is typed into a pipe that nobody has open is lost.
    wait_for has_opened_keys "$1"
    printf %b "$2" 1<>"$KIT/$1.keys"
}

# Stopped first, so that it forks nothing new while its children are listed.
kill_tree() {
    local child
    kill -STOP "$1" 2>/dev/null || return 0
    for child in $(pgrep -P "$1"); do
        kill_tree "$child"
    done
    kill -KILL "$1" 2>/dev/null || true
}

end_processes() {
    local pid birth
    [[ -e $KIT/tracked ]] || return 0
    while read -r pid birth; do
        if is_alive "$pid" && [[ $PROCESS_BIRTH == "$birth" ]]; then
            disown "$pid" 2>/dev/null || true
            kill_tree "$pid"
        fi
    done <"$KIT/tracked"
}

show_process_output() {
    local file
    [[ -e $KIT/outputs ]] || return 0
    while read -r file; do
        [[ ! -s $file ]] || printf -- '--- %s\n%s\n' "${file##*/}" "$(tail -n 20 "$file")"
    done <"$KIT/outputs"
}
