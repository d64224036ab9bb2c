#!/usr/bin/env bats
# An ordinary run: the lock around it, what COMMAND is told, and the exit status.
# shellcheck disable=SC2016 # Quoted scripts are expanded by the job's shell.

load ../../support/helpers

UUID='^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$'

@test "a run that goes well prints only what COMMAND prints" {
    run redlock-run job echo hello
    assert_status 0
    assert_output hello
}

@test "the lock is one plain key with a 30 s lease, gone when COMMAND ends" {
    hold holder job
    run redis GET redlock:job
    assert_matches "$UUID"
    assert_between 20000 "$(redis PTTL redlock:job)" 30000
    finish holder
    assert_status 0
    assert is_unlocked job
}

@test "COMMAND's status is passed on silently, and the lock released" {
    for code in 1 3 64 69 75 125 127 255; do
        redlock-run job sh -c "exit $code" >said 2>&1 && status=0 || status=$?
        assert_status "$code"
        refute test -s said
        assert is_unlocked job
    done
}

@test "-c runs a shell string" {
    run redlock-run job -c 'echo one | tr a-z A-Z; exit 4'
    assert_status 4
    assert_output ONE
}

@test "options end at NAME, and -- may follow it" {
    run redlock-run job printf '%s ' -v --ttl --help -c
    assert_output '-v --ttl --help -c '
    run redlock-run job -- printf '%s ' -- -q
    assert_output '-- -q '
}

@test "any word can name a lock" {
    for name in status help 'two words' 'a/b:{c}*' 'größe' "$(printf 'n%.0s' {1..512})"; do
        run redlock-run "$name" redis-cli -p "$PORT" EXISTS "redlock:$name"
        assert_status 0
        assert_output 1
    done
}

@test "a busy lock gives 75 and one line on stderr that names the holder" {
    hold holder job
    for option in --ttl=30s -n --nonblock -x; do
        run redlock-run "$option" job touch ran
        assert_status 75
        assert_one_line
        assert_matches '^redlock-run: job: '
        assert_says "$HOSTNAME" "$(pid_of holder)"
    done
    assert prints '' redlock-run job touch ran
    refute test -e ran
}

@test "-E sets the status for a busy lock, and -q silences it" {
    hold holder job
    run redlock-run -E 9 job touch ran
    assert_status 9
    assert_one_line
    run redlock-run -q --conflict-exit-code 0 job touch ran
    assert_status 0
    assert_silent
    refute test -e ran
}

@test "-v logs the steps on stderr only" {
    redlock-run -v job echo hello >stdout 2>stderr
    assert_equal "$(<stdout)" hello
    assert test "$(grep -c '^redlock-run: job: ' stderr)" -ge 2
}

@test "locks with different names or prefixes do not exclude each other" {
    hold holder job
    assert redlock-run other true
    assert redlock-run --prefix other: job true
}

@test "--prefix places the key, and may be empty" {
    assert prints 1 redlock-run --prefix '' job redis-cli -p "$PORT" EXISTS job
    assert prints 1 redlock-run --prefix app/ job redis-cli -p "$PORT" EXISTS app/job
}

@test "every key left behind starts with the prefix, and expires" {
    redlock-run --cron --prefix app/ job true
    run redis KEYS '*'
    assert test "${#lines[@]}" -gt 0
    for key in "${lines[@]}"; do
        assert_equal "${key:0:4}" app/
        assert_between 1 "$(redis TTL "$key")" $((400 * 86400))
    done
    assert_between 1 "$(redis TTL "$(keys_of_locks)")" $((90 * 86400))
}

@test "--url outranks REDLOCK_URL, and may be a bare host:port" {
    unused=$(servers unused-port)
    export REDLOCK_URL=redis://127.0.0.1:$unused
    assert prints 1 redlock-run --url "127.0.0.1:$PORT" job redis-cli -p "$PORT" EXISTS redlock:job
}

@test "--token is the lock's value, and does not admit a second run" {
    hold holder --token web-1:8080 job
    assert prints web-1:8080 redis GET redlock:job
    run redlock-run --token web-1:8080 job true
    assert_status 75
    assert is_locked job
}

@test "COMMAND is told its name, token, slot and attempt, and no tick without one" {
    run redlock-run job -c 'echo $REDLOCK_NAME $REDLOCK_SLOT $REDLOCK_ATTEMPT ${REDLOCK_TICK-none}'
    assert_output 'job 1 1 none'
    run redlock-run job -c "echo \$REDLOCK_TOKEN; redis-cli -p $PORT GET redlock:job"
    assert_equal "${lines[0]}" "${lines[1]}"
}

@test "COMMAND's variables are neither read as settings nor inherited" {
    run env REDLOCK_TOKEN=stale redlock-run job printenv REDLOCK_TOKEN
    assert_matches "$UUID"
    run env REDLOCK_NAME=stale REDLOCK_TICK=stale REDLOCK_FENCE=stale redlock-run job env
    assert_status 0
    refute_says '=stale'
}

@test "each grant has a new token and a higher fence" {
    for _ in {1..10}; do
        redlock-run job -c 'echo $REDLOCK_FENCE $REDLOCK_TOKEN'
    done >grants
    assert_equal "$(grep -cE '^[0-9]+ ' grants)" 10
    assert sort --check --numeric-sort --unique grants
    assert_equal "$(cut -d ' ' -f 2 grants | sort -u | wc -l)" 10
}

@test "a run leaves a record, without COMMAND's arguments" {
    run redlock-run job sh -c 'exit 3' hunter2
    assert_status 3
    redlock-run --history --json job >history.json
    assert_json history.json 'map([.outcome, .exit_code, .program]) == [["failed", 3, "sh"]]'
    redis CONFIG SET rdbcompression no
    redis SAVE
    assert grep -q failed "$KIT/servers/$PORT/dump.rdb"
    refute grep -q hunter2 "$KIT/servers/$PORT/dump.rdb"
}

@test "a missing COMMAND gives 127 and an unusable one 126, before Redis is asked" {
    start_proxy
    touch not-executable
    run -127 redlock-run --url "$PROXY_URL" job no-such-command
    assert_one_line
    assert_says no-such-command
    for command in ./not-executable "$PWD"; do
        run redlock-run --url "$PROXY_URL" job "$command"
        assert_status 126
        assert_says "$command"
    done
    assert prints 0 proxy requests
}

@test "a shell string in place of COMMAND is not echoed, and the message names -c" {
    for word in 'tool -pSECRET db' './tool -pSECRET' PGPASSWORD=SECRET; do
        run -127 redlock-run job "$word"
        assert_says 'use -c'
        refute_says SECRET
    done
}

@test "a script whose interpreter is missing gives 127, and names it" {
    echo '#!/no/such/interpreter' >script
    chmod +x script
    run -127 redlock-run job ./script
    assert_says /no/such/interpreter
}

@test "a refused password gives 77, with --cron too" {
    start_redis --requirepass secret
    run redlock-run --cron job touch ran
    assert_status 77
    assert_one_line
    refute test -e ran
}

@test "a refused fork gives 71" {
    local unprivileged=()
    ((EUID != 0)) || unprivileged=(setpriv --ruid 65534 --bounding-set '-sys_admin,-sys_resource')
    "${unprivileged[@]}" true || skip "root cannot give up its exemption from the process limit"
    # LeakSanitizer needs a thread of its own.
    ASAN_OPTIONS+=:detect_leaks=0
    run "${unprivileged[@]}" prlimit --nproc=0 redlock-run job touch ran
    assert_status 71
    assert_one_line
    refute test -e ran
    assert is_unlocked job
}

@test "--max-runtime sends SIGTERM and gives 124, whatever COMMAND then returns" {
    run redlock-run --max-runtime 1s --kill-after 1m job -c 'trap "touch told; exit 0" TERM
        sleep 60 & wait'
    assert_status 124
    assert_says runtime
    assert test -e told
    assert is_unlocked job
}

@test "a job that ignores SIGTERM gets --kill-after longer, under the lock, then SIGKILL" {
    started=$(now_ms)
    hold holder --max-runtime 1s --kill-after 1s job
    contend rival job
    await holder
    assert_status 124
    assert_between 1900 $(($(now_ms) - started)) 5500
    assert job_is_dead holder
    await rival
    assert_turns holder rival
}

@test "a job that ends within --max-runtime keeps its status" {
    run redlock-run --max-runtime 1m job -c 'exit 3'
    assert_status 3
    assert_silent
}

@test "what a finished COMMAND left in the background is left alone" {
    spawn wrapper redlock-run job -c 'stamper stamps daemon &'
    await wrapper
    assert_status 0
    assert is_unlocked job
    assert_runs_on daemon 200
}

@test "runs nest, but not on a lock that an enclosing run holds" {
    assert prints inner redlock-run outer redlock-run inner printenv REDLOCK_NAME
    run redlock-run outer redlock-run inner redlock-run outer touch ran
    assert_status 64
    assert_says outer enclosing
    refute test -e ran
}
