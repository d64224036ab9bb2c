#!/usr/bin/env bats
# The manual's examples, run as they are printed.

load ../../support/helpers
load ../../support/locks
load ../../support/manual

example() {
    local text
    text=$(any_example "$1")
    echo "$text" >"$1"
    chmod +x "$1"
}

# script FILE BODY
script() {
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

# fire_twice EXAMPLE: as two nodes would.
fire_twice() {
    for _ in 1 2; do
        "$SUPPORT/crontabs.py" fire debian <"$1"
    done
}

@test "converting installs the result only if the whole crontab is in order" {
    example convert
    example steering
    script "$KIT/bin/crontab" "if [ \"\$1\" = -l ]; then cat installed; else cp \"\$1\" installed; fi"
    cat steering - <<<nonsense | tee before >installed
    run -65 sh convert
    assert cmp before installed

    cp steering installed
    assert sh convert
    assert_equal "$(head -n 3 installed)" "$(head -n 3 steering)"
    assert grep -q -- "--schedule '0 5 1 \* \*' --max-runtime 2h billing -c 'cd " installed
}

@test "converting installs nothing if the crontab cannot be read" {
    example convert
    script "$KIT/bin/crontab" "if [ \"\$1\" = -l ]; then exit 1; else touch installed; fi"
    run -1 sh convert
    refute test -e installed
}

@test "the crontab lines pass the converter's checks, and run once on two nodes" {
    # Noon, so that no tick turns meanwhile.
    TZ=$(date -ud '12 hours ago' +LOCAL+%H:%M)
    script backup.sh 'echo ran >>runs'
    script "$KIT/bin/pg_dump" './backup.sh; echo data'
    for name in nightly catch-up standby retry; do
        example "$name"
        run redlock-run --crontab "$name"
        assert_status 0
        assert_output "$(<"$name")"
        : >runs
        REDLOCK_PREFIX=$name fire_twice "$name"
        assert_equal "$(<runs)" ran
    done
    assert prints data cat db.sql
}

@test "the README and the guide lead with the reference's examples" {
    for name in nightly convert; do
        example "$name"
        assert prints "$(<"$name")" readme_example "$name"
    done
    assert grep -qFxf convert "$REPOSITORY/man/redlock-run.7"
}

@test "a dump that fails or is killed halfway fails the nightly job, and the last backup stays" {
    example nightly
    echo good >db.sql
    for ending in 'exit 1' 'kill -KILL $$'; do
        script "$KIT/bin/pg_dump" "echo half; $ending"
        export REDLOCK_PREFIX=$ending
        run sh -c "$(cut -d ' ' -f 6- nightly)"
        refute test "$status" = 0
        assert prints good cat db.sql
        assert_equal "$(outcomes backup)" failed
        run -2 redlock-run --health
    done
}

@test "a node that does not run the nightly job touches no file" {
    TZ=$(date -ud '12 hours ago' +LOCAL+%H:%M)
    example nightly
    script "$KIT/bin/pg_dump" 'echo data'
    mkdir winner loser
    echo older >loser/db.sql
    for node in winner loser; do
        (cd "$node" && sh -c "$(cut -d ' ' -f 6- ../nightly)")
    done
    assert_equal "$(grep -r . loser winner)" $'loser/db.sql:older\nwinner/db.sql:data'
}

# A pipeline has the status of its last command, so it hides a failure of the others.
@test "no example, in the documents or in --help, sends a pipeline's output to a file" {
    redlock-run --help >help
    refute grep -E '[^|]\| [^|`]* >' help "$REPOSITORY"/{README.md,man/*}
}

@test "the guide's dump is retried, and its report runs once, after the dump has succeeded" {
    TZ=$(date -ud '12 hours ago' +LOCAL+%H:%M)
    example one-way
    run -0 redlock-run --crontab one-way
    assert_output "$(<one-way)"
    script dump.sh "echo dump \$REDLOCK_ATTEMPT >>runs; [ \$REDLOCK_ATTEMPT = 2 ]"
    script report.sh 'echo report >>runs'
    cut -d ' ' -f 6- one-way | sed 's/--retry 2/& --retry-delay 100ms/' >commands
    spawn report sh -c "$(tail -n 1 commands)"
    assert sh -c "$(head -n 1 commands)"
    await report
    assert_status 0
    assert sh commands
    assert prints $'dump 1\ndump 2\nreport' cat runs
}

@test "the upgrade steps' options leave a retry to a later call, and hide a failed tick" {
    TZ=$(date -ud '12 hours ago' +LOCAL+%H:%M)
    as_before=(--schedule @daily --retry 1 --standby 0 --retry-delay 0)
    for attempts in 1 2; do
        run -3 redlock-run "${as_before[@]}" job -c 'echo ran >>runs; exit 3'
        assert prints "$attempts" grep -c ran runs
    done
    run -75 redlock-run "${as_before[@]}" job true
    run -0 redlock-run "${as_before[@]}" -E 0 job false
}

@test "a deploy queue" {
    example deploy-queue
    script deploy.sh "exec stamper stamps \"\$LABEL\""
    spawn a env LABEL=a sh deploy-queue
    wait_for_job a
    spawn b env LABEL=b sh deploy-queue
    wait_for status_is deploy-prod '.waiters == 1'
    spawn c env LABEL=c sh deploy-queue
    wait_for status_is deploy-prod '.waiters == 2'
    for label in a b c; do
        wait_for_job "$label"
        finish "$label"
        assert_status 0
    done
    assert_turns a b c
}

@test "a pool of environments" {
    example environment-pool
    script run-tests.sh "echo \"\$1\" >>used; until [ -e \"\$1.done\" ]; do sleep 0.02; done"
    for label in a b c d; do
        spawn "$label" sh environment-pool
    done
    wait_for status_is staging '.waiters == 1'
    wait_for prints 3 grep -cs . used
    assert_equal "$(sort used | xargs)" 'staging-1 staging-2 staging-3'
    touch staging-2.done
    wait_for prints 2 grep -c staging-2 used
    touch staging-{1,3}.done
    for label in a b c d; do
        await "$label"
        assert_status 0
    done
}

@test "readers and a writer" {
    example readers
    script report.sh "exec stamper stamps \"\$LABEL\""
    script migrate.sh 'exec stamper stamps writer 5'
    for label in a b; do
        spawn "$label" env LABEL="$label" sh -c "$(head -n 1 readers)"
        wait_for_job "$label"
    done
    spawn writer sh -c "$(tail -n 1 readers)"
    wait_for status_is db '.waiters == 1'
    finish a
    finish b
    await writer
    assert_status 0
}

@test "an ordered deploy" {
    example ordered-deploy
    script deploy.sh "redis-cli -p $PORT EXISTS redlock:prod redlock:db"
    run -0 env CI_PIPELINE_IID=8 sh ordered-deploy
    assert_output 2
    run -75 env CI_PIPELINE_IID=7 sh ordered-deploy
}

@test "a maintenance freeze" {
    example freeze
    redlock-run deploy-prod true
    head -n 1 freeze | sh
    run -75 redlock-run deploy-prod true
    assert_says 'database upgrade'
    tail -n 1 freeze | sh
    assert redlock-run deploy-prod true
}

@test "the runbook leads from red health to the cause, and back to green" {
    any_example runbook >steps
    run -1 redlock-run "${ONE_TICK[@]}" --keep-output backup -c 'echo no space left; false'
    script backup.sh true
    run -0 sh steps
    assert_says CRITICAL 'failed (1)' 'no space left'
    assert redlock-run --health
}

@test "the alert rule fires for a job in trouble, for no job at all, and for stale metrics" {
    any_example alert-rule >rules.yml
    assert promtool check rules rules.yml
    redlock-run --cron backup true
    series=$(redlock-run --metrics | awk '/^redlock_healthy/ { print $1 }')
    firing='count(ALERTS{alertstate="firing"})'
    cat >test.yml <<END
rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: '$series', values: 1x59 0x59 1x180}
      - {series: 'node_textfile_mtime_seconds{file="redlock.prom"}', values: 0+60x180 10800x120}
    promql_expr_test:
      - {eval_time: 50m, expr: ALERTS, exp_samples: []}
      - {eval_time: 90m, expr: '$firing', exp_samples: [{value: 1}]}
      - {eval_time: 150m, expr: ALERTS, exp_samples: []}
      - {eval_time: 210m, expr: '$firing', exp_samples: [{value: 1}]}
  - interval: 1m
    promql_expr_test:
      - {eval_time: 1h, expr: '$firing', exp_samples: [{value: 1}]}
END
    assert promtool test rules test.yml
}
