#!/usr/bin/env bats
# Under an interactive shell on a real terminal: input, Ctrl-C, Ctrl-Z and hanging up.
# shellcheck disable=SC2016 # What is typed is expanded by the shell on the terminal.

load ../../support/helpers

setup() {
    isolate
    start_redis
    spawn_on_terminal shell env PS1='ready> ' TERM=dumb bash --norc --noediting -i
    wait_for has_said shell 'ready>'
}

enter() {
    type_keys shell "$1\n"
}

press() {
    type_keys shell "$1"
}

has_prompted() {
    (($(grep -o 'ready>' shell.out | wc -l) == $1))
}

assert_last_status() {
    enter 'echo $? >status'
    wait_for test -s status
    assert_equal "$(<status)" "$1"
}

front_pid() {
    pgrep -x -P "$(pgrep -P "$(pid_of shell)")" redlock-run
}

@test "COMMAND reads the terminal, directly and through /dev/tty" {
    echo 'touch started; read -r a; read -r b </dev/tty; [ -t 1 ] && echo "got $a $b"' >script
    enter 'redlock-run job sh script'
    wait_for test -e started
    enter 'one\ntwo'
    wait_for has_said shell 'got one two'
    assert_last_status 0
}

@test "the rest of a pipeline can read the terminal while COMMAND runs" {
    enter 'redlock-run job stamper stamps holder | { read -r a </dev/tty; echo "got $a"; }'
    wait_for_job holder
    enter one
    wait_for has_said shell 'got one'
    assert is_locked job
}

@test "Ctrl-C ends the whole tree, releases the lock, and gives 130" {
    enter 'redlock-run --ttl 1h --kill-after 200ms job stamper stamps holder'
    wait_for_job holder
    contend rival job
    press "$CTRL_C"
    wait_for has_prompted 2
    assert job_is_dead holder
    assert_last_status 130
    await rival
    assert_turns holder rival
}

@test "Ctrl-C breaks a shell loop around the wrapper" {
    enter 'for i in 1 2; do redlock-run --kill-after 200ms job stamper stamps round-$i; done'
    wait_for_job round-1
    press "$CTRL_C"
    wait_for has_prompted 2
    assert_turns round-1
}

@test "Ctrl-C reaches COMMAND once, and one that handles it runs on" {
    echo 'trap "echo interrupt >>seen" INT; stamper stamps holder & until wait; do :; done' >script
    enter 'redlock-run --kill-after 100ms job sh script'
    wait_for_job holder
    press "$CTRL_C"
    wait_for test -s seen
    assert_runs_on holder 500
    assert_equal "$(<seen)" interrupt
    assert is_locked job
    touch stamps.holder.finish
    assert_last_status 0
}

@test "kill %% ends the tree and releases the lock" {
    enter 'redlock-run --ttl 1h --kill-after 200ms job stamper stamps holder &'
    wait_for_job holder
    contend rival job
    enter 'kill %%'
    await rival
    assert_turns holder rival
    assert job_is_dead holder
}

@test "Ctrl-Z suspends the job and keeps the lock past its ttl, and fg resumes it" {
    enter 'redlock-run --ttl 2s job stamper stamps holder'
    wait_for_job holder
    contend rival job
    press "$CTRL_Z"
    wait_for has_said shell Stopped
    wait_for is_stopped "$(job_pid holder)"
    wait_for has_stamped_since holder $(($(now_ms) + 2500)) grandchild
    enter fg
    assert_runs_on holder 100
    touch stamps.holder.finish
    assert_last_status 0
    await rival
    assert_turns holder rival
}

@test "a suspended job whose shell is killed does not keep the lock for ever" {
    enter 'redlock-run --ttl 1h --kill-after 200ms job -c "stamper stamps holder; :"'
    wait_for_job holder
    track "$(front_pid)"
    contend rival job
    press "$CTRL_Z"
    wait_for has_said shell Stopped
    kill -KILL "$(pgrep -P "$(pid_of shell)")"
    await rival
    assert_turns holder rival
    assert job_is_dead holder
}

@test "the foreground group killed: the grandchild is stopped before the release" {
    enter 'redlock-run --ttl 1h --kill-after 200ms job stamper stamps holder'
    wait_for_job holder
    contend rival job
    kill -KILL -- "-$(front_pid)"
    await rival
    assert_turns holder rival
    assert job_is_dead holder
}

@test "as PID 1 in a pipeline, stopping the job spares the rest of the pipeline" {
    local as_pid_1='unshare --map-root-user --pid --fork --mount-proc'
    $as_pid_1 true || skip "PID namespaces are not permitted here"
    local wrapper='redlock-run --max-runtime 200ms --kill-after 100ms job stamper stamps holder'
    enter "$as_pid_1 $wrapper | { cat; touch spared; }"
    wait_for test -e spared
    assert has_stamped holder
}

@test "hanging up ends the tree and releases the lock" {
    enter 'redlock-run --ttl 1h --kill-after 200ms job -c "stamper stamps holder; :"'
    wait_for_job holder
    contend rival job
    signal shell HUP
    await rival
    assert_turns holder rival
    assert job_is_dead holder
}

@test "a job that ignores the hang-up runs on, under the lock" {
    enter 'redlock-run --kill-after 100ms job nohup stamper stamps holder'
    wait_for_job holder
    track "$(front_pid)"
    signal shell HUP
    await shell
    assert_runs_on holder 600
    assert is_locked job
}

@test "hanging up reaches COMMAND when the wrapper leads the session, as under ssh -t" {
    enter 'exec redlock-run --kill-after 1m job -c "touch started; exec sleep 60"'
    wait_for test -e started
    signal shell HUP
    await shell
    assert_status 129
    assert is_unlocked job
}
