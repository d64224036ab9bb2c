#!/usr/bin/env bats
# Every mode works under the ACL that redlock-run(7) gives, and that ACL grants nothing else.
# Its viewer can look, and can change nothing.

load ../../support/helpers
load ../../support/topologies
load ../../support/manual

setup() {
    isolate
    read -ra RULES < <(manual_example redlock-run.7 acl | sed 's/\\$//' | paste -s)
    assert_equal "${RULES[*]:0:6}" 'ACL SETUSER redlock on >PASSWORD ~redlock:*'
}

# restrict [RULE]...: to the manual's ACL, and these rules besides.
restrict() {
    local server
    for server in "${PORTS[@]}"; do
        assert prints OK redis_at "$server" "${RULES[@]}" "$@"
    done
    REDLOCK_URL=${REDLOCK_URL//:\/\//://redlock:PASSWORD@}
}

# add_viewer [RULE]...: the manual's viewer, with these rules besides.
add_viewer() {
    local server rules
    read -ra rules < <(manual_example redlock-run.7 viewer-acl)
    need_redis_7 'for this ACL'
    for server in "${PORTS[@]}"; do
        assert prints OK redis_at "$server" "${rules[@]}" "$@"
    done
    VIEWER_URL=${REDLOCK_URL//:\/\//://viewer:PASSWORD@}
}

as_viewer() {
    redis-cli -p "$PORT" --user viewer --pass PASSWORD --no-auth-warning "$@"
}

writes_so_far() {
    redis INFO persistence | grep rdb_changes_since_last_save
}

assert_viewer_can_look() {
    local words
    redlock-run --cron --keep-output job echo hello
    for words in '--status job' '--history job' '--log job' --list --metrics --health; do
        # shellcheck disable=SC2086
        assert redlock-run --url "$VIEWER_URL" $words
    done
}

# Some denials are survived without a word. Only a plain URL's probe for a cluster may be one.
assert_nothing_was_denied() {
    local server
    for server in "${PORTS[@]}"; do
        assert_equal "$(redis_at "$server" ACL LOG 100 | sed -n '/^object$/ { n; /^cluster/!p }')" ''
    done
}

@test "runs, ticks, waits and slots" {
    start_redis
    restrict
    assert_grants --min-uptime 1s
    assert_grants --cron --min-hold 1ms -w 10s
    exercise_waiting
    exercise_slots
    assert_nothing_was_denied
}

@test "--standby, --acquire, --renew, --release and --reclaim-expired" {
    start_redis
    restrict
    exercise_standby
    exercise_steps
    redis SET redlock:job 1500000000
    assert_grants --reclaim-expired
    assert_nothing_was_denied
}

@test "retries, --after, --within, --urgent and the pause of a pattern" {
    TZ=$(date -ud '12 hours ago' +LOCAL+%H:%M)
    start_redis
    restrict
    run -1 redlock-run --schedule @daily --retry 1 --retry-delay 10ms --keep-output broken false
    assert redlock-run --schedule @daily --splay 10ms first true
    assert redlock-run --schedule @daily --after first second touch followed
    assert test -e followed
    token=$(redlock-run --acquire --ttl 1m prod)
    assert redlock-run --within "$token" prod true
    assert redlock-run --release --token "$token" prod
    assert redlock-run --pause 'pro*'
    assert redlock-run --urgent prod true
    assert redlock-run --resume 'pro*'
    assert_nothing_was_denied
}

@test "a node puts its jobs back after a flush" {
    TZ=$(date -ud '12 hours ago' +LOCAL+%H:%M)
    start_redis
    restrict
    redlock-run --schedule @daily first true
    redlock-run --schedule @daily second true
    redis FLUSHALL
    assert redlock-run --schedule @daily --min-uptime 100ms first false
    assert prints 2 jq length < <(redlock-run --health --json)
    assert_nothing_was_denied
}

@test "the operator's modes" {
    start_redis
    restrict
    exercise_operator_modes
    assert_nothing_was_denied
}

@test "a quorum, in another database with +select" {
    start_quorum 3
    restrict +select
    REDLOCK_URL="${REDLOCK_URL// //1 }/1"
    exercise_operator_modes
    assert_nothing_was_denied
}

@test "a cluster, with +asking +cluster|slots" {
    start_cluster
    restrict +asking '+cluster|slots'
    exercise_operator_modes
    assert_nothing_was_denied
}

@test "the viewer can look" {
    start_redis
    add_viewer
    assert_viewer_can_look
}

@test "the viewer can look at a cluster, with +asking +cluster|slots" {
    start_cluster
    add_viewer +asking '+cluster|slots'
    assert_viewer_can_look
}

@test "the viewer can change nothing, by a mode, a command or a script" {
    start_redis
    add_viewer
    redlock-run other true
    redlock-run --acquire --ttl 1h --token mine job
    redis FUNCTION LOAD $'#!lua name=app\nredis.register_function("one", function() return 1 end)'
    before=$(writes_so_far)
    for words in 'other true' '--pause job' '--revoke job' '--forget other' '--release --token mine job'; do
        # shellcheck disable=SC2086
        run -77 redlock-run --url "$VIEWER_URL" $words
    done
    for words in 'DEL redlock:job' FLUSHALL 'FUNCTION FLUSH' 'FUNCTION DELETE app' 'SCRIPT FLUSH'; do
        # shellcheck disable=SC2086
        run as_viewer $words
        assert_says NOPERM
    done
    run as_viewer EVAL_RO 'return redis.call("DEL", KEYS[1])' 1 redlock:job
    assert_says ERR
    assert prints "$before" writes_so_far
    assert prints mine redis GET redlock:job
    assert prints 1 redis FCALL one 0
}

@test "of all the server's commands, the viewer has none that writes, administers or manages scripts" {
    start_redis
    add_viewer
    # Redis checks the number of arguments first, so each command gets the least that it takes.
    assert prints 'eval_ro evalsha_ro' /usr/bin/python3 -c '
import redis, sys
server = redis.Redis(port=int(sys.argv[1]), decode_responses=True)
server.response_callbacks.clear()
ask = server.execute_command
allowed = set()
for category in "write", "admin", "scripting", "pubsub":
    for name in ask("ACL", "CAT", category):
        words = name.split("|")
        words += ["0"] * (abs(ask("COMMAND", "INFO", name)[0][1]) - len(words))
        if "command" not in ask("ACL", "DRYRUN", "viewer", *words):
            allowed.add(name)
print(*sorted(allowed))' "$PORT"
}

# Some commands are sent only in races that no test can stage at will. Release 1.1.0 calls HINCRBY,
# and must work under this ACL during an upgrade.
@test "the ACL has the commands that the scripts call, four to run, wait and list, one for 1.1.0, and no other" {
    called=$(grep -rohP "call\)?\('\K[A-Z]+" "$REPOSITORY/src/script")
    assert_equal "$(printf '%s\n' "${RULES[@]:6}" | tr -d + | sort)" \
        "$(printf '%s\n' "${called,,}" eval evalsha blpop scan hincrby | sort -u)"
}
