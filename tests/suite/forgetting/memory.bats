#!/usr/bin/env bats
# A node's memory on disk. It is an extra: whatever is wrong with it stops no run, and prints nothing.

load ../../support/helpers
load ../../support/forgetting
load ../../support/locks

tick() {
    on a redlock-run -E 0 "${ONE_TICK[@]}" "$@" job echo ran
}

remember_tick() {
    redis FLUSHALL
    assert prints ran tick "$@"
    redis FLUSHALL
}

assert_remembers() {
    run tick "$@"
    assert_status 0
    assert_one_line
    assert_says remembers
}

# assert_runs_in_silence COMMAND...
assert_runs_in_silence() {
    run "$@"
    assert_status 0
    assert_output ran
}

job_note() {
    echo "$(memory_of a)"/j-*
}

digest_of() {
    /usr/bin/python3 -c 'import sys, uuid; print(uuid.uuid5(uuid.UUID(int=0), sys.argv[1]))' "$1"
}

# write_note FILE RANK KEY TEXT: in format 1, which a release has stored. It lasts until 2100.
write_note() {
    local rest="$2 4102444800000"$'\n'"$3"$'\n'"$4"
    printf 'redlock-run memory 1\n%s\n%s' "$(digest_of "$rest")" "$rest" >"$1"
}

assert_check_says() {
    run redlock-run --check --json "${@:2}"
    assert_status 0
    assert_output_is ".ok and (.memory | $1)"
}

@test "it is private, and has no password, token or argument" {
    redis CONFIG SET requirepass hunter2
    umask 0
    on a redlock-run --url "redis://default:hunter2@127.0.0.1:$PORT" --token hunter3 \
        --schedule @yearly --keep-output job echo hunter4
    assert test -s "$(job_note)"
    refute grep -r hunter "$KIT/homes"
    assert prints '' find "$KIT/homes/a/.local" -perm /077 -o -name '*hunter*'
}

@test "it is kept by URL and prefix, but not by password" {
    remember_tick
    assert_runs_in_silence tick --prefix other:
    assert_runs_in_silence tick --url "$REDLOCK_URL/1"
    redis CONFIG SET requirepass secret
    assert_remembers --url "redis://:secret@127.0.0.1:$PORT"
}

@test "--state-dir comes first, then XDG_STATE_HOME, then HOME" {
    XDG_STATE_HOME=$PWD/xdg remember_tick --state-dir 'my state/deep'
    assert_remembers --state-dir "$PWD/my state/deep"
    refute test -e xdg
    XDG_STATE_HOME=$PWD/xdg remember_tick
    assert_remembers --state-dir xdg/redlock-run
    refute test -e "$KIT/homes/a/.local"
}

@test "none turns it off, and deleting it is safe" {
    remember_tick --state-dir none
    assert prints '' find "$KIT/homes/a" . -mindepth 1
    remember_tick
    REDLOCK_STATE_DIR=none assert_runs_in_silence tick
    rm -r "$KIT/homes/a/.local"
    remember_tick
    assert_remembers
}

@test "without a home there is none" {
    for home in '-u HOME' HOME= HOME=relative "HOME=$PWD/missing"; do
        redis FLUSHALL
        # shellcheck disable=SC2086
        assert_runs_in_silence env $home redlock-run "${ONE_TICK[@]}" job echo ran
    done
    assert prints '' find . -mindepth 1
}

@test "a note that is torn, altered or of another version is ignored, and replaced" {
    remember_tick
    note=$(job_note)
    for damage in 'truncate -s 0' 'truncate -s 30' 'truncate -s -1' 'truncate -s 1M' \
        'sed -i s/done/open/' 'sed -i 1s/1/2/' 'shred -n 1'; do
        # Padding with zeros leaves the text whole, so a first line goes too.
        [[ $damage != *1M ]] || sed -i 1d "$note"
        $damage "$note"
        assert_runs_in_silence tick
        redis FLUSHALL
    done
    assert_remembers
}

@test "a well-formed note with nonsense in it stops no run" {
    remember_tick
    field=$(grep -o 'tick:[0-9]*:[0-9]*' "$(job_note)")
    for text in '' nonsense '[1]' '{"field":7,"tick":[]}' "{\"field\":\"$field\",\"tick\":\"{}\"}"; do
        write_note "$(job_note)" 1 job "$text"
        for server in "$(memory_of a)"/s-*; do
            write_note "$server" 0 "$REDLOCK_URL" "$text"
        done
        assert_runs_in_silence tick
        redis FLUSHALL
    done
}

@test "a FIFO or a link in a note's place is neither read nor written through" {
    remember_tick
    note=$(job_note)
    mv "$note" elsewhere
    cp elsewhere before
    for place in "$note" "${note%/*}/.new"; do
        ln -s "$PWD/elsewhere" "$place"
    done
    assert_runs_in_silence tick
    assert cmp before elsewhere
    rm "$note"
    mkfifo "$note" "${note%/*}/.new"
    remember_tick
    assert_remembers
}

@test "a folder that others can write to, or that is a link, is not used" {
    remember_tick
    folder=$(memory_of a)
    chmod g+w "$folder"
    assert_runs_in_silence tick
    on a assert_check_says '.works == false and (.error | contains("private"))'
    chmod g-w "$folder"
    mv "$folder" elsewhere
    ln -s "$PWD/elsewhere" "$folder"
    remember_tick
}

@test "nor is another user's folder or home" {
    remember_tick
    chown -R 12345 "$(memory_of a)" 2>/dev/null || skip 'only root can give files away'
    assert_runs_in_silence tick
    rm -r "$KIT/homes/a/.local"
    chown 12345 "$KIT/homes/a"
    remember_tick
    refute test -e "$KIT/homes/a/.local"
}

@test "a place that cannot be written stops no run" {
    touch file
    mkdir -m 500 closed
    for place in file file/below closed /proc/redlock-run; do
        redis FLUSHALL
        assert_runs_in_silence tick --state-dir "$place"
    done
}

with_no_file_size() (
    ulimit -f 0
    "$@"
)

@test "nor does a limit on the size of files" {
    assert_runs_in_silence with_no_file_size redlock-run "${ONE_TICK[@]}" job -c 'sleep 0.4; echo ran'
    assert_equal "$(outcomes job)" succeeded
    run with_no_file_size redlock-run --check
    assert_status 0
    assert_says 'memory does not work' 'too large'
}

@test "nor does a full disk" {
    mkdir disk
    unshare --map-root-user --mount mount -t tmpfs none disk || skip 'no user namespaces here'
    assert_runs_in_silence unshare --map-root-user --mount sh -ec '
        mount -t tmpfs -o size=4k none disk
        head -c 4096 /dev/zero >disk/filler
        redlock-run --state-dir disk --once-per 1w job echo ran
        redlock-run --state-dir disk --check --json >check.json'
    assert_json check.json '.ok and (.memory.error | contains("space"))'
}

@test "nor does a writer that was stopped while it had the folder locked" {
    remember_tick
    rm "$(job_note)"
    spawn writer flock "$(memory_of a)" -c 'touch locked; sleep 1000'
    wait_for test -e locked
    assert_runs_in_silence tick
}

@test "racing runs share it" {
    for name in one two three; do
        for racer in 1 2 3 4; do
            on a spawn "$name$racer" fire "$name"
        done
    done
    for racer in {one,two,three}{1..4}; do
        await "$racer"
        assert_status 0
        assert_silent
    done
    redis FLUSHALL
    on a fire one
    for name in one two three; do
        on newcomer fire "$name"
        assert_runs "$name" 1
    done
}

@test "a note does not replace one that knows more" {
    on a hold first -s --once-per 1w job
    tick -s
    finish first
    redis FLUSHALL
    assert_remembers -s
}

@test "format 1 is still read: the folder's name, a server's note, and a job's memento" {
    folder=state/$(digest_of "$EUID redlock:"$'\n'"$REDLOCK_URL")
    mkdir -p "$folder"
    chmod 700 "$folder"
    write_note "$folder/j-$(digest_of job)" 5395000000000002 job "$(<"$SUPPORT/memento-1.json")"
    write_note "$folder/s-$(digest_of "$REDLOCK_URL")" 0 "$REDLOCK_URL" '77 1798000000000 0'
    run env -u REDLOCK_MIN_UPTIME redlock-run --state-dir state --ttl 3s plain true
    assert_status 0
    assert_history_is job 'map([.outcome, .host, .fence]) == [["succeeded", "web-1", 1798333333333333]]'
    assert_status_is job '.schedule | tostring | contains("0 3 1 1 *")'
}

@test "--check says whether it works, and leaves no note" {
    run on a redlock-run --check
    assert_says "memory: works, in $KIT/homes/a/.local/state/redlock-run"
    assert prints '' find "$KIT/homes" -type f
    assert_check_says ". == {works: true, folder: \"$PWD/state\", error: null}" --state-dir "$PWD/state"

    assert_check_says '. == {works: false, folder: null, error: null}' --state-dir none
    refute_says --state-dir\ to
    run redlock-run --check --state-dir none
    assert_says 'memory: off'

    touch file
    assert_check_says '.works == false and (.error | contains("Not a directory"))' --state-dir file
    run redlock-run --check --state-dir file
    assert_says "warning: this node's memory does not work in file" --state-dir
    HOME='' assert_check_says '.works == false and (.error | contains("HOME"))'
}
