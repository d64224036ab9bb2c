#!/usr/bin/env bats
# --keep-output and --log.
# shellcheck disable=SC2016 # Quoted scripts are expanded by the job's shell.

load ../../support/helpers
load ../../support/locks
load ../../support/quorum
load ../../support/fleet

kept() {
    redlock-run --log "$1" | tail -n +2
}

peak_memory() {
    awk '$1 == "VmHWM:" { print $2 }' "/proc/$1/status"
}

# stalled LABEL ARG...: spawns a wrapper whose stdout is ./pipe, which is open but unread.
stalled() {
    mkfifo pipe
    spawn reader sh -c 'exec sleep 600 <pipe'
    spawn "$1" sh -c 'exec redlock-run --keep-output "$@" >pipe' - "${@:2}"
}

@test "output reaches the caller byte for byte on both descriptors, and its last 16 KiB are kept" {
    for topology in single quorum; do
        use "$topology"
        head -c 3000000 /dev/urandom >one
        head -c 1000000 /dev/urandom >two
        echo >>one
        redlock-run --keep-output job -c 'cat two >&2 & cat one; wait' >out 2>err
        assert cmp one out
        assert cmp two err
        redlock-run --keep-output job cat one | cmp - one
        assert cmp <(kept job) <(tail -c 16384 one)
    done
}

@test "after 2>&1 the lines keep their order, and a closed descriptor stays closed" {
    use single
    redlock-run --keep-output job -c 'for i in $(seq 200); do echo $i; echo $i-err >&2; done' >both 2>&1
    assert cmp both <(seq 200 | sed 's/.*/&\n&-err/')
    assert cmp both <(kept job)
    assert redlock-run --keep-output job -c 'test ! -e /proc/$$/fd/2' 2>&-
}

@test "the latest run and the latest failure are kept, and no more" {
    for topology in single quorum; do
        use "$topology"
        run -1 redlock-run --log job
        assert_says --keep-output
        run -1 redlock-run --keep-output job -c 'echo first; false'
        run -3 redlock-run --keep-output job -c 'printf second >&2; exit 3'
        run -0 redlock-run --log --json job
        assert_output_is 'map(.output) == ["second"]'
        redlock-run --keep-output job echo third
        redlock-run --keep-output job echo fourth
        run -0 redlock-run --log job
        assert_matches $'^==> [^\n]*succeeded[^\n]*\nfourth\n==> [^\n]*failed \\(3\\)[^\n]*\nsecond$'
        assert_history_is job 'all(has("output") | not)'
        assert_equal "$(redis HVALS "$(state_key job)" | grep -c '"output"')" 2
    done
}

@test "a gigabyte costs no more memory than a kilobyte" {
    use single
    # The sanitizer would otherwise hold freed memory back.
    ASAN_OPTIONS+=:quarantine_size_mb=0:thread_local_quarantine_size_kb=0
    spawn job sh -c 'exec redlock-run --keep-output job -c "$1" >/dev/null' - '
        for size in 1K 1G; do
            head -c $size /dev/zero; touch $size.done
            until [ -e $size.seen ]; do sleep 0.02; done
        done'
    for size in 1K 1G; do
        PATIENCE=120 wait_for test -e "$size.done"
        peaks+=("$(peak_memory "$(keeper_of job)")")
        touch "$size.seen"
    done
    await job
    assert_status 0
    assert_between 0 $((peaks[1] - peaks[0])) 2048
}

@test "a stalled reader holds up neither renewal nor the watchdog, and the tail is kept" {
    for topology in single quorum; do
        use "$topology"
        stalled holder --ttl 2s --kill-after 100ms job -c 'yes & exec stamper stamps holder'
        wait_for_job holder
        assert_runs_on holder 2500
        assert is_locked job
        redis_everywhere DEL redlock:job
        await holder
        assert_status 125
        assert job_is_dead holder
        assert_equal "$(kept job | sort -u)" y
    done
}

@test "a stalled reader does not hold the lock of a finished job, and still gets all" {
    use single
    stalled holder job -c 'head -c 100000 /dev/zero; echo end'
    wait_for status_is job '.last_run.outcome == "succeeded"'
    assert is_running holder
    assert_equal "$(kept job | tail -c 4)" end
    assert_equal "$(wc -c <pipe)" 100004
    await holder
    assert_status 0
}

@test "a signal ends the wait for a stalled reader" {
    use single
    stalled holder job head -c 100000 /dev/zero
    wait_for status_is job '.last_run.outcome == "succeeded"'
    signal holder TERM
    await holder
    assert_status 0
}

@test "a reader that goes away gives the job SIGPIPE, and a full disk fails the run" {
    for topology in single quorum; do
        use "$topology"
        env --default-signal redlock-run --keep-output job yes | head -n 1
        assert_status_is job '.last_run.exit_code == 141 and (.held | not)'
        run -71 sh -c 'redlock-run --keep-output job echo hello >/dev/full'
        assert_one_line
        assert_says 'No space left'
        assert_equal "$(kept job | head -n 1)" hello
        assert_status_is job '.last_run.outcome == "failed"'
    done
}

@test "output that is lost in any other way is no success, and a failure keeps its status" {
    use single
    for script in 'ulimit -f 8; "$@" seq 100000 >file' '"$@" -c "echo x >&2" 2>/dev/full' \
        '"$@" echo x 1</dev/null'; do
        run -71 sh -c "$script" - redlock-run --keep-output job
        assert_status_is job '.last_run | .outcome == "failed" and .exit_code == 71'
    done
    run -3 sh -c 'redlock-run --keep-output job -c "echo x; exit 3" >/dev/full'
}

@test "a reader that leaves without most of the output gives 141, though the job has ended" {
    use single
    stalled holder job head -c 100000 /dev/zero
    wait_for status_is job '.last_run != null'
    signal reader TERM
    await holder
    assert_status 141
    assert_silent
}

@test "a job that has handled a signal still gets all its output to a slow reader" {
    use single
    stalled holder job -c 'trap "head -c 100000 /dev/zero; exit 0" HUP; touch ready
        while :; do sleep 0.02; done'
    wait_for test -e ready
    signal holder HUP
    wait_for status_is job '.last_run != null'
    # A wrapper that was stopped gives up on its reader after 2 s.
    sleep 2.5
    assert is_running holder
    assert_equal "$(wc -c <pipe)" 100000
}

@test "a flood on one stream does not push out the end of the other" {
    use single
    run -4 sh -c 'redlock-run --keep-output job -c "echo disk full >&2; seq 200000; exit 4" >out'
    assert_equal "$(kept job | grep -c -e 'disk full' -e '^200000$')" 2
    redlock-run --keep-output other -c 'seq 100000; seq 200000 300000 >&2' >out 2>err
    assert_equal "$(kept other | grep -c -e '100000$' -e '300000$')" 2
    assert_between 16384 "$(kept other | wc -c)" 16385
}

@test "a job that changes user can open /dev/stdout and /dev/stderr" {
    ((EUID == 0)) || skip "it needs root"
    use single
    run -0 --separate-stderr redlock-run --keep-output job setpriv --reuid 65534 --regid 65534 \
        --clear-groups sh -c 'echo out >/dev/stdout; echo err >/dev/stderr'
    # shellcheck disable=SC2154 # `run` sets it.
    assert_equal "$output $stderr" 'out err'
}

@test "a nohup daemon, and a nohup job, can write after the terminal has closed" {
    use single
    echo 'echo $$ >"$1.pid"; until [ -e go ]; do sleep 0.02; done
        seq 100000 && seq 100000 >&2 && touch "$1.lives"' >daemon
    spawn_on_terminal daemon sh -c \
        'redlock-run --keep-output a -c "nohup sh daemon a &"; touch left; exec sleep 60'
    spawn_on_terminal job redlock-run --keep-output b nohup sh daemon b
    wait_for test -e left -a -s a.pid -a -s b.pid
    track "$(<a.pid)"
    signal daemon HUP
    signal job HUP
    await daemon
    touch go
    wait_for test -e a.lives -a -e b.lives
    await job
    assert_status 0
}

@test "--log of a job that wrote nothing says so, and names the host" {
    use single
    redlock-run --keep-output job -c 'echo elsewhere >file'
    run -0 kept job
    assert_says 'wrote nothing' "$(uname -n)"
    run -0 redlock-run --log --json job
    assert_output_is '.[0].output == ""'
}

@test "a job that timed out, was killed or lost its wrapper still has its tail" {
    for topology in single quorum; do
        use "$topology"
        run -124 redlock-run --keep-output --max-runtime 1s job -c 'echo slow; exec sleep 60'
        assert_equal "$(kept job)" slow
        run -137 redlock-run --keep-output job -c 'echo doomed; kill -KILL $$'
        assert_equal "$(kept job)" doomed
        spawn holder redlock-run --keep-output job -c 'echo orphan; exec sleep 60'
        wait_for has_said holder orphan
        signal holder KILL
        wait_for prints orphan kept job
    done
}

@test "what the job leaves in the background holds nothing up, and can still write" {
    use single
    spawn holder redlock-run --keep-output job -c '
        (for i in $(seq 1500); do [ -e go ] && break; sleep 0.02; done; echo late) & echo early'
    await holder
    assert_output early
    touch go
    wait_for has_said holder late
}

@test "binary output and escape sequences are inert on a terminal, and in JSON" {
    use single
    redlock-run --keep-output job printf 'a\033[2Jb\0c\377\rd\te\302\233\n' >/dev/null
    NO_COLOR=1 spawn_on_terminal log redlock-run --log job
    await log
    assert_says $'a\\x1b[2Jb\\x00c\\xff\\x0dd\te\\xc2\\x9b'
    refute_says $'\e'
    run -0 redlock-run --log --json job
    assert_output_is '.[0].output == "a\u001b[2Jb\u0000c\ufffd\rd\te\u009b\n"'
    LC_ALL=C refute grep '[^ -~]' <<<"$output"
}

@test "on a terminal the job still reads the keyboard, and Ctrl-C ends it" {
    use single
    spawn_on_terminal holder redlock-run --keep-output job -c 'read line; echo "got $line"; sleep 60'
    type_keys holder 'text\n'
    wait_for has_said holder 'got text'
    type_keys holder "$CTRL_C"
    await holder
    assert_status 130
    assert_equal "$(kept job)" 'got text'
}

@test "without the option no pipe is added and nothing is stored; it is also a setting" {
    use single
    redlock-run job -c 'test -f /proc/$$/fd/1 && test -f /proc/$$/fd/2 && echo secret' >out 2>err
    run -1 redlock-run --log job
    echo 'Keep_Output = Yes' >"$REDLOCK_CONFIG"
    REDLOCK_KEEP_OUTPUT=off redlock-run job echo secret
    run -1 redlock-run --log job
    redlock-run job echo file
    assert_equal "$(kept job)" file
    REDLOCK_KEEP_OUTPUT=maybe run -64 redlock-run job true
    assert_says REDLOCK_KEEP_OUTPUT 'yes or no'
}

@test "kept output, a schedule, retries and a note cost no further round trip" {
    use single
    redlock-run job echo
    redis CONFIG RESETSTAT
    redlock-run --schedule @daily --retry 1 --note n --keep-output job true
    assert_equal $(($(calls evalsha) + $(calls eval))) 2
}
