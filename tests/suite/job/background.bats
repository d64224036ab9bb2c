#!/usr/bin/env bats
# What becomes of a job's other processes when it is signalled, and when COMMAND ends.
# shellcheck disable=SC2016 # Quoted scripts are expanded by the job's shell.

load ../../support/helpers

setup() {
    isolate
    start_redis
    # worker LABEL: notes its pid and each TERM or HUP, and runs until LABEL.finish exists.
    cat >"$KIT/bin/worker" <<'END'
#!/usr/bin/python3 -IS
import os, signal, sys, time
label = sys.argv[1]
def note(number, _):
    with open(label + ".signals", "a") as file:
        print(signal.Signals(number).name, file=file)
for number in signal.SIGTERM, signal.SIGHUP:
    if signal.getsignal(number) != signal.SIG_IGN:
        signal.signal(number, note)
with open(label + ".pid", "w") as file:
    print(os.getpid(), file=file)
while os.path.exists(label + ".pid") and not os.path.exists(label + ".finish"):
    time.sleep(0.02)
END
    chmod +x "$KIT/bin/worker"
}

await_workers() {
    local label
    for label; do
        wait_for test -s "$label.pid"
        track "$(<"$label.pid")"
    done
}

has_had() {
    [[ -e $1.signals && $(xargs <"$1.signals") == "$2" ]]
}

@test "HUP starts no countdown, even with --kill-after" {
    hold holder --kill-after 100ms job
    signal holder HUP
    assert_runs_on holder 600
    finish holder
    assert_status 0
    assert_silent
}

@test "after TERM, a job takes its time, and so does what it leaves, with one line after 5 s" {
    spawn holder redlock-run --ttl 2s job stamper stamps holder
    spawn parent redlock-run other -c 'worker a & setsid worker b & wait'
    wait_for_job holder
    await_workers a b
    signal holder TERM
    signal parent TERM
    assert_runs_on holder 5500
    finish holder
    assert_status 0
    assert_silent

    wait_for has_said parent waiting
    assert is_locked other
    assert has_had a SIGTERM
    assert has_had b SIGTERM
    touch a.finish b.finish
    await parent
    assert_status 143
    assert_one_line
}

@test "the cleanup that a descendant starts on TERM is not terminated in turn" {
    echo 'trap "worker cleanup; exit" TERM; sh -c "touch ready; exec sleep 60" & wait' >inner
    spawn holder redlock-run job -c 'trap "until [ -s cleanup.pid ]; do sleep 0.02; done
        worker late & until [ -s late.pid ]; do sleep 0.02; done; exit 0" TERM; sh inner & wait'
    wait_for test -e ready
    signal holder TERM
    await_workers cleanup late
    wait_for has_had late SIGTERM
    touch cleanup.finish late.finish
    await holder
    assert_status 0
    refute test -e cleanup.signals
}

@test "the sender can escalate while we wait for descendants, and KILL ends them" {
    spawn holder redlock-run job -c 'worker a & wait'
    await_workers a
    command=$(ps -o ppid= -p "$(<a.pid)")
    signal holder TERM
    wait_for test ! -e "/proc/${command// /}"
    wait_for has_had a SIGTERM
    wait_for eval 'signal holder HUP; grep -q SIGHUP a.signals'
    touch a.finish
    await holder

    spawn holder redlock-run job -c '(trap "trap - TERM; touch told" TERM; touch ready
        while :; do sleep 0.02; done) & echo $! >b.pid; wait'
    await_workers b
    wait_for test -e ready
    signal holder TERM
    wait_for test -e told
    signal holder KILL
    wait_for is_unlocked job
    assert is_dead "$(<b.pid)"
}

@test "--max-runtime and --revoke end the wait after TERM" {
    local job='(trap "trap - TERM" TERM; echo $$ >a.pid; while :; do sleep 0.02; done) 2>&- & wait'
    spawn holder redlock-run --max-runtime 2s job -c "$job"
    wait_for test -s a.pid
    signal holder TERM
    await holder
    assert_status 124
    rm a.pid

    spawn holder redlock-run job -c "$job"
    wait_for test -s a.pid
    signal holder TERM
    wait_for is_dead "$(<a.pid)"
    redlock-run --revoke job
    await holder
    assert_status 125
}

@test "what a failed COMMAND leaves is dead before the release, unless it has detached itself" {
    spawn holder redlock-run --kill-after 200ms job -c '
        (setsid worker nested & exec worker upload) &
        setsid worker service &
        nohup sh -c "worker child; :" &
        until [ -e fail ]; do sleep 0.02; done; exit 3'
    await_workers upload nested service child
    spawn rival redlock-run --wait 1m job -c '! kill -0 "$(cat upload.pid)" 2>&-'
    touch fail
    await holder
    assert_status 3
    assert_one_line
    assert_says 'left processes running' SIGKILL
    assert has_had upload SIGTERM
    await rival
    assert_status 0
    for label in nested service child; do
        assert is_alive "$(<"$label.pid")"
        refute test -e "$label.signals"
    done
}

@test "nohup around the wrapper, or setsid as COMMAND, detaches nothing" {
    local job='sleep 60 & echo $! >"$0.pid"; exit 3'
    spawn a nohup redlock-run a sh -c "$job" a
    spawn b redlock-run b setsid sh -c "$job" b
    await_workers a b
    for label in a b; do
        await "$label"
        assert_status 3
        assert is_dead "$(<"$label.pid")"
    done
}

@test "a tee gets to finish after a failure, and one who detaches late is spared, in silence" {
    run redlock-run job bash -c 'exec > >(sleep 0.3; tee log >/dev/null); echo last words
        (sleep 0.1; exec setsid worker a) >/dev/null 2>&1 3>&- & exit 3'
    await_workers a
    assert_status 3
    assert_silent
    assert_equal "$(<log)" 'last words'
    assert is_alive "$(<a.pid)"
}

@test "a job that has handled INT, QUIT or HUP may leave a service behind" {
    for name in INT QUIT HUP; do
        spawn holder redlock-run job -c 'trap "got=1" INT QUIT HUP; touch ready
            until [ "$got" ]; do sleep 0.02; done
            setsid sleep 60 & echo $! >a.pid; sleep 60 & echo $! >b.pid'
        wait_for test -e ready
        signal holder "$name"
        await holder
        await_workers a b
        assert_status 0
        assert is_alive "$(<a.pid)"
        assert is_alive "$(<b.pid)"
        rm ready a.pid b.pid
    done
}

@test "--wait-all: HUP reaches the daemon, and the run fails only if it dies of that" {
    spawn holder redlock-run --wait-all --kill-after 100ms --report report.json job -c \
        'echo $$ >shell; worker a &'
    await_workers a
    wait_for test ! -e "/proc/$(<shell)"
    signal holder HUP
    wait_for has_had a SIGHUP
    touch a.finish
    await holder
    assert_json report.json '.outcome == "succeeded"'

    rm report.json
    spawn holder redlock-run --wait-all --report report.json job -c \
        'echo $$ >shell; sleep 60 & echo $! >b.pid'
    await_workers b
    wait_for test ! -e "/proc/$(<shell)"
    signal holder HUP
    await holder
    assert_json report.json '.outcome == "failed"'
}

@test "--wait-all: an INT that COMMAND has long outlived stops nothing" {
    spawn holder redlock-run --wait-all --kill-after 100ms job -c 'trap "got=1" INT; touch ready
        until [ "$got" ]; do sleep 0.02; done; sleep 1.5; stamper stamps holder &'
    wait_for test -e ready
    signal holder INT
    wait_for_job holder
    assert_runs_on holder 400
    finish holder
    assert_status 0
    assert_silent
}
