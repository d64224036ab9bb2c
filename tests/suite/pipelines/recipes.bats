#!/usr/bin/env bats
# The manual's recipes for deploys, run as they are printed, through each way in which a job ends.
# shellcheck disable=SC2016 # Other shells expand these.

load ../../support/helpers
load ../../support/locks
load ../../support/manual
load ../../support/steps

setup() {
    isolate
    start_redis
    mkdir steps
    script migrate.sh '[ "$JOB" != failing ] || exit 3'
    # It goes on for a moment after a signal, as a real deploy would.
    script deploy.sh 'trap "sleep 0.1; : >stamps.$JOB.finish; wait; exit 1" INT TERM
        stamper stamps "$JOB" $LENGTH & wait'
    SHELL_NAME=bash CANCEL=(TERM)
}

script() {
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

example() {
    manual_example redlock-run-recipes.7 "$1"
}

# install_script EXAMPLE FILE: for $SHELL_NAME.
install_script() {
    example "$1" | sed "1s|/bin/sh|/bin/$SHELL_NAME|" >"$2"
    chmod +x "$2"
}

# Each of these writes the runner's files from a recipe.

whole_script() {
    echo "exec $(example whole-script)" >steps/1
}

# script_recipe EXAMPLE
script_recipe() {
    install_script "$1" recipe.sh
    echo 'exec ./recipe.sh' >steps/1
}

github() {
    # YAML joins the lines of a plain value.
    example "$1" | sed -z 's/\n    --/ --/g' | awk '
        sub(/^- run: /, "") { print >"steps/" ++count } sub(/^  run: /, "") { print >"always" }'
    CANCEL=(INT TERM)
}

gitlab() {
    example "$1" | awk '/^  script:/ { file = "steps/1" } /^  after_script:/ { file = "always" }
        sub(/^ *- /, "") { print >file }'
}

systemd() {
    example systemd-deploy | sed -n 's|^ExecStart=/usr/bin/|exec |p' >steps/1
}

start_job() {
    spawn "$1" "$SUPPORT/runner" "$SHELL_NAME" "$1"
}

# Its deploy is short.
queue_job() {
    LENGTH=30 start_job "$1"
    wait_for status_is prod '.waiters == 1'
}

# cancel JOB shell|group
cancel() {
    local pid name
    pid=$(<"$1.pid")
    track "$pid"
    [[ $2 == shell ]] || pid=-$pid
    for name in "${CANCEL[@]}"; do
        kill -s "$name" -- "$pid" 2>/dev/null || true
    done
    await "$1"
    ((status != 0)) || fail_with_result "the cancelled job has succeeded"
}

assert_succeeds() {
    await "$1"
    assert_status 0
}

fail_a_step() {
    start_job failing
    await failing
    assert_status 3
    assert is_unlocked prod
}

cancel_and_retry() {
    start_job "running-$1"
    wait_for_job "running-$1"
    queue_job "queued-$1"
    cancel "queued-$1" "$1"
    wait_for status_is prod '.waiters == 0'
    queue_job "retried-$1"
    cancel "running-$1" "$1"
    assert_succeeds "retried-$1"
    assert is_unlocked prod
}

# Only here do the ttls run out, so only here are they shorter than printed.
kill_the_runner() {
    sed -i 's/--ttl 5m/--ttl 2s/' steps/* ./*.sh
    REDLOCK_TTL=2s start_job dying
    wait_for_job dying
    queue_job heir
    assert_runs_on dying "${OUTLAST:-0}"
    kill_tree "$(pid_of dying)"
    assert_succeeds heir
}

# exercise SHELL RECIPE...
exercise() {
    SHELL_NAME=$1
    install_script release-script release.sh
    "${@:2}"
    fail_a_step
    cancel_and_retry shell
    cancel_and_retry group
    kill_the_runner
    assert_turns {running,retried}-shell {running,retried}-group dying heir
    assert prints 'succeeded vanished succeeded failed succeeded failed failed' outcomes prod
    assert is_unlocked prod
}

@test "a script of several steps, under bash" {
    exercise bash whole_script
}

@test "a script of several steps, under dash" {
    exercise dash whole_script
}

@test "a script that locks itself, under bash" {
    exercise bash script_recipe self-locking
}

@test "a script that locks itself, under dash" {
    exercise dash script_recipe self-locking
}

@test "a shell that starts each step, under bash" {
    exercise bash script_recipe multi-step
}

@test "a shell that starts each step, under dash" {
    exercise dash script_recipe multi-step
}

@test "GitHub Actions" {
    exercise bash github github
}

@test "GitHub Actions, in several steps" {
    exercise bash github github-steps
}

@test "GitLab CI" {
    exercise bash gitlab gitlab
}

@test "GitLab CI, in several steps, of which one outlasts the ttl" {
    OUTLAST=2500 exercise bash gitlab gitlab-steps
}

@test "a systemd service" {
    exercise dash systemd
}

@test "on GitHub, a deploy that ignores the cancellation is ended without the runner's SIGKILL" {
    install_script release-script release.sh
    script deploy.sh 'exec stamper stamps "$JOB"'
    for name in github github-steps; do
        assert grep -q -- '--kill-after 2s' <(example "$name")
        github "$name"
        start_job "$name"
        wait_for_job "$name"
        cancel "$name" shell
        assert job_is_dead "$name"
        assert is_unlocked prod
    done
    assert prints 'failed failed' outcomes prod
}

@test "a revoked GitLab job fails, and its deploy is dead before the next begins" {
    gitlab gitlab-steps
    start_job revoked
    wait_for_job revoked
    queue_job next
    redlock-run -q --revoke prod
    await revoked
    assert_status 125
    assert_succeeds next
    assert_turns revoked next
    assert prints 'succeeded revoked' outcomes prod
}

@test "a shell that is cancelled between two steps records a failure" {
    for SHELL_NAME in bash dash; do
        install_script multi-step recipe.sh
        sed -i 's|^step ./deploy.sh|kill $$\n&|' recipe.sh
        JOB=job run -1 ./recipe.sh
    done
    assert prints 'failed failed' outcomes prod
}

@test "the script that locks itself runs under its caller's lock only if that covers it" {
    script deploy.sh 'redlock-run --status --json prod >seen.json; echo "$@" >arguments'
    for SHELL_NAME in bash dash; do
        install_script self-locking recipe.sh
        redlock-run --note outer prod ./recipe.sh 'a  b' c
        assert_json seen.json '.holders[0].note == "outer"'
        assert prints 'a  b c' cat arguments

        rm seen.json
        run -64 redlock-run -s prod ./recipe.sh
        refute test -e seen.json

        redlock-run prod -c 'export -p >leftover'
        sh -c '. ./leftover; ./recipe.sh'
        assert_json seen.json '.holders[0].program | endswith("recipe.sh")'

        # A step's leftover has the token of a hold that still stands, and becomes a step itself.
        acquire prod --ttl 10m
        REDLOCK_TOKEN=prod REDLOCK_TTL=1h ./recipe.sh
        assert_json seen.json '.holders[0].expires_in_ms > 600000'
        release prod
    done
}
