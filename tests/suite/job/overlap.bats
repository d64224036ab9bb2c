#!/usr/bin/env bats
# No overlap: whatever befalls the holder, its job is dead before a rival's starts.

load ../../support/helpers

assert_rival_took_over() {
    await rival
    assert_status 0
    assert job_is_dead holder
    assert_turns holder rival
}

assert_holder_lost() {
    assert_rival_took_over
    await holder
    assert_status 125
    assert_says 'redlock-run: job: '
}

assert_holder_undisturbed() {
    finish holder
    assert_status 0
    assert_rival_took_over
}

@test "the checker notices two jobs that no lock keeps apart" {
    hold holder job
    redlock-run other stamper stamps rival 50
    assert_runs_on holder 20
    run "$SUPPORT/overlap.py" stamps
    assert_status 1
    assert_says holder rival
}

@test "of many simultaneous contenders, each runs alone" {
    for node in {1..8}; do
        contend "node-$node" job
    done
    for node in {1..8}; do
        await "node-$node"
        assert_status 0
    done
    run "$SUPPORT/overlap.py" stamps
    assert_status 0
    assert_equal "$(wc -w <<<"$output")" 8
}

@test "a job that outlasts the ttl keeps the lock" {
    hold holder --ttl 2s job
    contend rival job
    assert_runs_on holder 4200
    assert_holder_undisturbed
}

@test "front killed: the job is stopped and the lock released, long before the ttl" {
    hold holder --ttl 1h --kill-after 300ms job
    keeper=$(keeper_of holder)
    contend rival job
    signal holder KILL
    assert_rival_took_over
    wait_for is_dead "$keeper"
}

@test "keeper killed: the front stops the job" {
    hold holder --ttl 2s job
    contend rival job
    kill -KILL "$(keeper_of holder)"
    assert_holder_lost
}

@test "front stopped: the keeper holds the lock until the job ends" {
    hold holder --ttl 2s job
    contend rival job
    signal holder STOP
    assert_runs_on holder 2500
    touch stamps.holder.finish
    assert_rival_took_over
    signal holder CONT
    await holder
    assert_status 0
}

@test "keeper stopped: the front stops the job" {
    hold holder --ttl 2s job
    keeper=$(keeper_of holder)
    contend rival job
    kill -STOP "$keeper"
    assert_holder_lost
    wait_for is_dead "$keeper"
}

# stall_keeper MS: to the keeper, this is a long wait for the CPU.
stall_keeper() {
    local keeper
    keeper=$(keeper_of holder)
    kill -STOP "$keeper"
    assert_runs_on holder "$1"
    kill -CONT "$keeper"
}

@test "keeper starved and the link silent: the job is stopped a third of the ttl early" {
    start_proxy
    hold holder --url "$PROXY_URL" --ttl 18s --kill-after 0 job
    proxy silence
    stall_keeper 2000
    wait_for job_is_dead holder
    # Otherwise little more than a second would be left.
    assert_between 2500 "$(redis PTTL redlock:job)" 18000
    await holder
    assert_status 125
    assert_says lost
}

@test "keeper starved for good after its early SIGTERM: the front kills early too" {
    start_proxy
    hold holder --url "$PROXY_URL" --ttl 18s --kill-after 2s -v job
    proxy silence
    stall_keeper 2000
    wait_for has_said holder 'sent SIGTERM'
    kill -STOP "$(keeper_of holder)"
    wait_for job_is_dead holder
    assert_between 2500 "$(redis PTTL redlock:job)" 18000
    await holder
    assert_status 125
}

@test "keeper starved past that early time, on a sound link: the job runs on" {
    hold holder --ttl 15s --kill-after 0 job
    stall_keeper 9000
    assert_runs_on holder 2000
    finish holder
    assert_status 0
    assert_silent
}

@test "front stopped and the link silent: the keeper stops the job" {
    start_proxy
    hold holder --url "$PROXY_URL" --ttl 2s job
    contend rival job
    signal holder STOP
    proxy silence
    assert_rival_took_over
}

@test "front killed and the link silent: a long --kill-after yields to the lease" {
    start_proxy
    hold holder --url "$PROXY_URL" --ttl 2s --kill-after 1m job
    contend rival job
    proxy silence
    signal holder KILL
    assert_rival_took_over
}

@test "both killed at once: the kernel still kills the job's own group" {
    hold holder job
    keeper=$(keeper_of holder)
    # Stopped first, so that neither can react to the other's death.
    kill -STOP "$(pid_of holder)" "$keeper"
    kill -KILL "$(pid_of holder)" "$keeper"
    wait_for is_dead "$(job_pid holder)"
}

@test "the caller's process group killed: the job is stopped and the lock released" {
    spawn caller sh -c 'redlock-run --ttl 1h --kill-after 300ms job stamper stamps holder; exit'
    wait_for_job holder
    contend rival job
    kill -KILL -- "-$(pid_of caller)"
    assert_rival_took_over
}

@test "link silent: the job is stopped before the lease lapses" {
    start_proxy
    hold holder --url "$PROXY_URL" --ttl 2s job
    contend rival job
    proxy silence
    assert_holder_lost
}

@test "link silent and stderr a full pipe: the job is stopped all the same" {
    start_proxy
    mkfifo pipe
    exec {pipe}<>pipe
    spawn holder sh -c 'exec "$@" 2>pipe' sh \
        redlock-run --verbose --url "$PROXY_URL" --ttl 2s job stamper stamps holder
    wait_for_job holder
    refute dd if=/dev/zero of=pipe bs=1 oflag=nonblock status=none
    contend rival job
    proxy silence
    assert_rival_took_over
    spawn reader cat "/dev/fd/$pipe"
    await holder
    assert_status 125
}

@test "a late grant, then silence: the lease counts from when the request was sent" {
    start_proxy
    proxy delay 0.8
    hold holder --url "$PROXY_URL" --ttl 4s --redis-timeout 20s job
    proxy silence
    contend rival job
    assert_holder_lost
}

@test "connection reset, again and again: the job finishes undisturbed" {
    start_proxy
    hold holder --url "$PROXY_URL" --ttl 3s job
    contend rival job
    for _ in 1 2 3; do
        proxy reset
        assert_runs_on holder 1100
    done
    assert test "$(proxy connections)" -gt 1
    assert_holder_undisturbed
}

@test "Redis restarts empty: the holder takes its lock back, and finishes undisturbed" {
    hold holder --ttl 10s job
    token=$(redis GET redlock:job)
    unset REDLOCK_MIN_UPTIME
    contend rival --ttl 3s job
    servers restart "$PORT"
    wait_for prints "$token" redis GET redlock:job
    # Until the rival is no longer held back by the server's youth.
    assert_runs_on holder 3500
    assert_holder_undisturbed
}

@test "Redis restarts while the holder is cut off: --min-uptime covers the lease" {
    start_proxy
    hold holder --url "$PROXY_URL" --ttl 2s job
    proxy refuse
    servers restart "$PORT"
    contend rival --min-uptime 2s job
    assert_holder_lost
}
