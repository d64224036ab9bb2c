#!/usr/bin/env bats
# Signals sent to a wrapper that has no terminal.

load ../../support/helpers

# The shell heeds signals as its argument arranges; the stamper below it ignores most of them.
spawn_shell_job() {
    spawn holder redlock-run --kill-after "$1" job -c "$2
        stamper stamps holder & until wait; do :; done"
    wait_for_job holder
}

assert_tree_ends_before_release() {
    hold holder --ttl 1h --kill-after 500ms job
    contend rival job
    "$@"
    await holder
    assert_status 137
    assert job_is_dead holder
    await rival
    assert_turns holder rival
}

terminate_each_process() {
    kill -TERM "$(pid_of holder)" "$(keeper_of holder)" "$(job_pid holder)"
}

@test "TERM: the whole tree ends, then the lock is released" {
    assert_tree_ends_before_release signal holder TERM
}

@test "TERM to every process, as systemd sends it: the same" {
    assert_tree_ends_before_release terminate_each_process
}

@test "a COMMAND that dies of the signal gives 128+N, and its descendants go too" {
    ulimit -c 0
    for name in TERM HUP INT QUIT; do
        spawn_shell_job 200ms :
        signal holder "$name"
        await holder
        assert_status $((128 + $(kill -l "$name")))
        assert job_is_dead holder
        assert is_unlocked job
        rm stamps
    done
}

@test "a COMMAND that handles TERM cleans up under the lock, and keeps its own status" {
    spawn_shell_job 1m "trap 'sleep 0.3; redis-cli -p $PORT EXISTS redlock:job
        touch stamps.holder.finish; exit 7' TERM"
    signal holder TERM
    await holder
    assert_status 7
    assert_output 1
    assert is_unlocked job
}

@test "the lease is renewed for as long as the job takes to stop" {
    hold holder --ttl 2s --kill-after 1m job
    contend rival job
    signal holder TERM
    assert_runs_on holder 2500
    finish holder
    await rival
    assert_turns holder rival
}

@test "a suspended job is woken to receive its TERM" {
    spawn holder redlock-run --max-runtime 1s --kill-after 1m job -c \
        'trap "touch told; exit" TERM; kill -STOP $$'
    await holder
    assert_status 124
    assert test -e told
}

@test "other signals are relayed once, and a job that handles them runs on" {
    local names=(INT QUIT USR1 USR2 ALRM WINCH SEGV BUS FPE ILL TRAP SYS ABRT RTMIN+1 RTMAX)
    local name traps=''
    for name in "${names[@]}"; do
        traps+="trap 'echo $name' $name; "
    done
    spawn_shell_job 100ms "$traps"
    for name in "${names[@]}"; do
        signal holder "$name"
        wait_for has_said holder "$name"
    done
    assert_runs_on holder 500
    assert is_locked job
    finish holder
    assert_status 0
    assert_equal "${lines[*]}" "${names[*]}"
}

@test "TSTP and its like suspend COMMAND and the wrapper, the lease is renewed, and CONT resumes" {
    # The kernel suspends no process whose parent is outside its session, as ours would be.
    spawn caller bash -c 'set -m; redlock-run --ttl 2s job stamper stamps holder &
        echo $! >front; sleep 60'
    wait_for_job holder
    wait_for test -s front
    contend rival job
    for name in TSTP TTIN TTOU; do
        kill -s "$name" "$(<front)"
        wait_for is_stopped "$(job_pid holder)"
        wait_for is_stopped "$(<front)"
        [[ $name != TSTP ]] || wait_for has_stamped_since holder $(($(now_ms) + 2500)) grandchild
        kill -CONT "$(<front)"
        assert_runs_on holder 50
    done
    touch stamps.holder.finish
    await rival
    assert_turns holder rival
}

@test "TSTP to a waiting wrapper keeps it from starting COMMAND until CONT" {
    hold holder job
    spawn caller bash -c 'set -m; redlock-run --wait 1m job touch ran & echo $! >front; sleep 60'
    wait_for test -s front
    wait_for pgrep -x -P "$(<front)" redlock-keeper
    kill -TSTP "$(<front)"
    wait_for is_stopped "$(pgrep -P "$(<front)")"
    finish holder
    refute test -e ran
    kill -CONT "$(<front)"
    wait_for test -e ran
}

@test "a job that is killed for want of time gets one line that names --kill-after" {
    hold holder --kill-after 100ms job
    signal holder TERM
    await holder
    assert_status 137
    assert_one_line
    assert_says SIGKILL '--kill-after 100ms'

    run redlock-run --max-runtime 500ms --kill-after 100ms job stamper stamps slow
    assert_one_line
    assert_says --max-runtime '--kill-after 100ms'

    run redlock-run --max-runtime 100ms --kill-after 1m job sleep 60
    refute_says --kill-after
}

@test "a job that ended while the keeper was stopped is not said to have been stopped" {
    hold holder --ttl 2s job
    kill -STOP "$(pid_of holder)" "$(keeper_of holder)"
    touch stamps.holder.finish
    wait_for job_is_dead holder
    wait_for is_unlocked job
    signal holder CONT
    await holder
    assert_status 125
    refute_says stopped
}

@test "TERM while Redis is being asked: no job, no lock, and not 0 even with --cron" {
    start_proxy
    proxy silence
    spawn wrapper redlock-run --url "$PROXY_URL" --redis-timeout 1m --cron job touch ran
    wait_for refute prints 0 proxy requests
    signal wrapper TERM
    proxy resume
    await wrapper
    assert_status 143
    refute test -e ran
    assert is_unlocked job
}

@test "TERM at any moment of start-up is never a false 0, and leaves no lock" {
    for delay in 0.00{1..9} 0.0{1..5}; do
        spawn wrapper timeout --foreground --preserve-status "$delay" \
            redlock-run --ttl 1h job sleep 60
        await wrapper
        assert_status 143
        wait_for is_unlocked job
    done
}

@test "the wrapper dies of the signal that COMMAND died of" {
    run /usr/bin/python3 -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' \
        redlock-run job -c 'kill -USR1 $$'
    assert_output "-$(kill -l USR1)"
    assert is_unlocked job
}

@test "children that the wrapper's process had before it started are spared" {
    spawn holder sh -c 'sleep 60 & echo $! >helper; exec "$@"' sh \
        redlock-run --kill-after 100ms job stamper stamps holder
    wait_for_job holder
    track "$(<helper)"
    kill -KILL "$(keeper_of holder)"
    await holder
    assert_status 125
    assert job_is_dead holder
    assert is_alive "$(<helper)"
}

@test "a later orphan of such a child is spared too, while the keeper lives" {
    mkfifo go
    spawn holder sh -c '(read -r _ <go; sleep 60 & echo $! >orphan) & exec "$@"' sh \
        redlock-run --ttl 2s job stamper stamps holder
    wait_for_job holder
    echo >go
    wait_for test -s orphan
    track "$(<orphan)"
    kill -STOP "$(keeper_of holder)"
    await holder
    assert_status 125
    assert is_alive "$(<orphan)"
}

@test "a daemon that such a child starts later is spared, though the keeper is then killed" {
    is_asleep() { inspect_process "$1" && [[ $PROCESS_STATE == S ]]; }
    mkfifo go
    spawn holder sh -c '(read -r _ <go; setsid sleep 60 & echo $! >orphan) & echo $! >helper
        exec "$@"' sh redlock-run --kill-after 100ms job stamper stamps holder
    wait_for_job holder
    echo >go
    wait_for test ! -e "/proc/$(<helper)"
    track "$(<orphan)"
    wait_for is_asleep "$(pid_of holder)"
    kill -KILL "$(keeper_of holder)"
    await holder
    assert_status 125
    assert job_is_dead holder
    assert is_alive "$(<orphan)"
}

@test "a TSTP that the caller has blocked or ignored suspends nobody" {
    for option in --block-signal=TSTP --ignore-signal=TSTP; do
        spawn holder env "$option" redlock-run job stamper stamps holder
        wait_for_job holder
        signal holder TSTP
        assert_runs_on holder 100
        finish holder
        assert_status 0
        rm stamps stamps.holder.finish
    done
}

@test "a job that keeps forking is ended all the same" {
    spawn holder redlock-run --kill-after 200ms job -c \
        'trap "" TERM; while :; do setsid stamper stamps holder & sleep 0.02; done'
    wait_for_job holder
    signal holder TERM
    await holder
    assert_status 137
    while read -r pid; do
        assert is_dead "$pid"
    done < <(cut -d ' ' -f 3 stamps | sort -u)
}
