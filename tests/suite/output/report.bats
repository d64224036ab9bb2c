#!/usr/bin/env bats
# --report: the run's record as JSON, whatever the outcome.

load ../../support/helpers
load ../../support/locks

# assert_reports OUTCOME STATUS ARGUMENT...
assert_reports() {
    rm -f report.json
    run "-$2" redlock-run --report report.json "${@:3}"
    assert_json report.json ".name == \"job\" and .outcome == \"$1\" and .exit_code == $2"
}

@test "the record has every field, agrees with the history, and holds no arguments" {
    before=$EPOCHSECONDS
    TZ=EAST-9 spawn run redlock-run --report report.json "${ONE_TICK[@]}" job \
        sh -c 'printenv REDLOCK_FENCE REDLOCK_TICK >seen; sleep 0.2' secret
    await run
    assert_status 0
    assert_silent
    { read -r fence && read -r tick; } <seen
    assert_json report.json "del(.started_at, .duration_ms, .waited_ms) == {
        name: \"job\", outcome: \"succeeded\", exit_code: 0, host: \"$HOSTNAME\",
        pid: $(pid_of run), user: \"$(id -un)\", program: \"sh\",
        fence: $fence, slot: 1, tick: $tick, attempt: 1, note: null, shared: false, urgent: false,
        sequence: null}"
    assert_json report.json ".started_at | fromdate | . >= $before and . <= $EPOCHSECONDS"
    assert_json report.json '.duration_ms >= 200 and .waited_ms >= 0'
    assert_history_is job "map(del(.started_at)) == [$(<report.json) | del(.started_at)]"
}

@test "a job's own 75 is told from a busy lock" {
    assert_reports failed 75 job -c 'exit 75'
    hold holder job
    assert_reports busy 75 job true
    assert_json report.json '.fence == null and .tick == null'
    assert_reports busy 0 -E 0 job true
}

@test "waited_ms counts the wait, whether or not it paid off" {
    redis SET redlock:job outsider
    assert_reports busy 75 -w 300ms job true
    assert_json report.json '.waited_ms >= 300'
    spawn waiter redlock-run --report report.json -w forever job true
    wait_for status_is job '.waiters == 1'
    redis PEXPIRE redlock:job 300
    await waiter
    assert_json report.json '.outcome == "succeeded" and .waited_ms >= 300'
}

@test "already-ran" {
    assert_reports succeeded 0 "${ONE_TICK[@]}" job true
    assert_reports already-ran 75 "${ONE_TICK[@]}" job true
}

@test "timed-out" {
    assert_reports timed-out 124 --max-runtime 100ms job sleep 60
}

@test "lost" {
    assert_reports lost 125 job redis-cli -p "$PORT" SET redlock:job thief
}

@test "revoked" {
    hold holder --report report.json --kill-after 100ms job
    redlock-run --revoke job
    await holder
    assert_json report.json '.outcome == "revoked" and .exit_code == 125'
}

@test "not-started" {
    assert_reports not-started 127 job no-such-command
    touch plain-file
    assert_reports not-started 126 job ./plain-file
}

@test "denied, and unavailable" {
    redis CONFIG SET requirepass secret
    assert_reports denied 77 job true
    servers kill "$PORT"
    assert_reports unavailable 69 --redis-timeout 200ms job true
}

@test "a signal: failed with 128+N in the job, not-started in the queue" {
    assert_reports failed 143 job -c 'kill -TERM $$'
    hold holder job
    enqueue waiter job --report report.json
    signal waiter TERM
    await waiter
    assert_json report.json '.outcome == "not-started" and .exit_code == 143'
}

@test "either process writes the report if the other is killed" {
    hold one --report one.json --kill-after 100ms one
    signal one KILL
    wait_for test -e one.json
    assert_json one.json '.outcome == "vanished"'

    hold two --report two.json --kill-after 100ms two
    kill -KILL "$(keeper_of two)"
    await two
    assert_json two.json '.outcome == "lost" and .exit_code == 125'
}

@test "--acquire reports its fence" {
    assert_reports succeeded 0 --acquire --ttl 1h job
    assert_status_is job ".holders[0].fence == $(jq .fence report.json)"
}

@test "an unwritable path is found before the lock is asked for" {
    mkdir folder
    touch file
    for path in missing/report.json folder file/report.json /proc/report.json; do
        run redlock-run --report "$path" job touch ran
        assert_status 64
        assert_says --report "$path"
    done
    refute test -e ran
    assert prints 0 redis DBSIZE
}

@test "the file is replaced in one step, at the end, with no draft left" {
    mkdir out
    echo old >out/report.json
    ln out/report.json reader
    umask 027
    hold holder --report out/report.json job
    assert prints old cat out/report.json
    finish holder
    assert_json out/report.json '.outcome == "succeeded"'
    assert prints old cat reader
    assert prints report.json ls -A out
    assert prints 640 stat -c %a out/report.json
}

@test "a symbolic link is followed, and stdout is written to" {
    touch target.json
    ln -s target.json link.json
    redlock-run --report link.json job true
    assert test -L link.json
    assert_json target.json '.outcome == "succeeded"'

    run redlock-run --report /dev/stdout job true
    assert_output_is '.outcome == "succeeded"'
}

@test "a descriptor is written where it stands, in a file or a socket" {
    for path in /dev/stdout /dev/stderr /dev/fd/7; do
        { echo before && redlock-run --report "$path" job echo job && echo after; } >log 2>&1 7>&1
        assert_equal "$(sed 's/^{.*"succeeded".*}$/report/' log | xargs)" 'before job report after'
    done
    run /usr/bin/python3 -c '
import socket, subprocess, sys
ours, theirs = socket.socketpair()
subprocess.run(sys.argv[1:], stdout=theirs, check=True)
theirs.close()
print(ours.recv(4096).decode())' redlock-run --report /dev/stdout job true
    assert_output_is '.outcome == "succeeded"'
    run redlock-run --report /dev/fd/7 job touch ran 7<&-
    assert_status 64
    refute test -e ran
}

@test "a path that goes bad during the job is reported, and the job's status stands" {
    mkdir out
    run redlock-run --report out/report.json job -c 'rmdir out; exit 3'
    assert_status 3
    assert_says out/report.json
}

@test "a run that has just enough descriptors leaves its report" {
    ! grep -q __asan_init "$BINARY" || skip "a sanitizer needs descriptors of its own"
    for ((limit = 6; limit < 64; limit++)); do
        if prlimit --nofile="$limit" redlock-run --report report.json job true; then
            break
        fi
        rm -f report.json
    done
    assert_json report.json '.outcome == "succeeded"'
}

@test "a report that cannot be written does not leave the last run's in its place" {
    touch target.json
    ln -s target.json link.json
    for path in report.json link.json; do
        redlock-run --report "$path" job true
        run prlimit --fsize=0 redlock-run --report "$path" job -c 'exit 3'
        assert_status 3
        assert_says "$path"
        refute test -e "$path"
    done
}

@test "nor does a disk that has run out of blocks, or of inodes" {
    unshare --map-root-user --mount true || skip "mount namespaces are not permitted here"
    mkdir disk
    # shellcheck disable=SC2016 # The inner shell expands it.
    local scene='mount -t tmpfs -o size=16k,nr_inodes=4 tmpfs disk &&
        redlock-run --report disk/report.json job true && eval "$1" 2>/dev/null
        redlock-run --report disk/report.json job false; ls disk'
    for filling in 'cat /dev/zero >disk/a' 'touch disk/a disk/b disk/c'; do
        run unshare --map-root-user --mount sh -c "$scene" sh "$filling"
        assert_says 'No space left'
        assert_equal "$(grep -c '^report' <<<"$output")" 0
    done
}
