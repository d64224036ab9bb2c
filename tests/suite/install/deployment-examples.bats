#!/usr/bin/env bats
# The examples of the recipes and of redlock-run.conf(5) that join the program to other software.
# shellcheck disable=SC2016 # Other shells expand these.

load ../../support/helpers
load ../../support/locks
load ../../support/manual

example() {
    manual_example redlock-run-recipes.7 "$1"
}

# program NAME BODY: on the PATH, and here.
program() {
    printf '#!/bin/sh\n%s\n' "$2" | tee "$KIT/bin/$1" >"$1"
    chmod +x "$KIT/bin/$1" "$1"
}

exec_start() {
    example "$1" | sed -n 's/^ExecStart=//p' | sed -E 's|/usr/(local/)?bin/||g'
}

# Writes the files of an example, each of which follows a comment with its name.
unpack() {
    example "$1" | awk '/^# / { file = $2; next } { print >file }'
}

# configure EXAMPLE SED-ARGUMENT...: with the test's own servers and files put in.
configure() {
    manual_example redlock-run.conf.5 "$1" | sed -E -e "s|/etc/|$PWD/|" "${@:2}" >"$REDLOCK_CONFIG"
    refute grep -E 'example\.com|s[1-3]:' "$REDLOCK_CONFIG"
    unset REDLOCK_URL REDLOCK_TLS_CA
}

@test "the fence keeps a straggler's update out" {
    early=$(redlock-run job printenv REDLOCK_FENCE)
    late=$(redlock-run job printenv REDLOCK_FENCE)
    assert prints '1 0' /usr/bin/python3 -c '
import sqlite3, sys
db = sqlite3.connect(":memory:")
db.execute("CREATE TABLE billing AS SELECT 12 AS month, 0 AS state, 0 AS fence")
print(*(db.execute(sys.argv[1], {"month": 12, "fence": int(fence)}).rowcount
        for fence in sys.argv[2:]))' "$(example fence)" "$late" "$early"
}

@test "the application's lock is the same lock" {
    program reindex.sh 'touch ran'
    body="os.system(sys.argv[1])"
    run /usr/bin/python3 -c "import os, redis, sys
$(example application | tail -n 1 | sed "s/Redis()/Redis(port=$PORT)/; s/\.\.\./$body/")" \
        "$(example application | head -n 1)"
    assert_says reindex
    refute test -e ran
    example application | head -n 1 | sh
    assert test -e ran
}

@test "only the node that ran the job pings the monitor" {
    TZ=$(date -ud '12 hours ago' +LOCAL+%H:%M)
    program backup true
    program curl 'echo "$@" >>pings'
    example ping >line
    PING_URL=monitor sh line
    PING_URL=monitor sh line
    assert prints '-fsS monitor' cat pings
}

@test "a job that fails does not ping the monitor" {
    program backup 'exit 3'
    program curl 'touch pinged'
    run -3 sh -c "$(example ping)"
    refute test -e pinged
}

@test "a line for another time zone runs once on nodes in two zones" {
    program backup 'echo ran >>runs'
    for zone in Europe/Berlin America/New_York; do
        example other-zone | cut -d ' ' -f 6- | TZ=$zone sh
    done
    assert prints ran cat runs
}

@test "the collector's file is replaced only by a whole one" {
    redlock-run job true
    example collector | sh
    servers kill "$PORT"
    REDLOCK_REDIS_TIMEOUT=100ms run -69 sh -c "$(example collector)"
    assert grep -q '^redlock_held{name="job"} 0' redlock.prom
}

@test "the systemd service runs once" {
    program backup 'echo ran >>runs'
    exec_start systemd >service
    sh service
    sh service
    assert prints ran cat runs
}

@test "a restart of the systemd service after a failure is no success" {
    program backup 'echo ran >>runs; exit 3'
    run -3 sh -c "$(exec_start systemd)"
    run -75 sh -c "$(exec_start systemd)"
    assert prints ran cat runs
}

@test "systemd accepts each unit, and starts it only once the network is up" {
    for name in systemd systemd-deploy daemon; do
        unpack "$name"
    done
    for unit in *.service; do
        assert grep -qx Wants=network-online.target "$unit"
        assert grep -qx After=network-online.target "$unit"
    done
    command -v systemd-analyze || skip 'systemd-analyze is missing'
    sed -i "s|/usr/bin/redlock-run|$BINARY|" ./*.service
    run -0 systemd-analyze verify ./*.service ./*.timer
    refute_says backup. deploy. scheduler.
}

@test "the daemon runs on one node, and moves when it is stopped, cut off or dies with its node" {
    program scheduler 'exec stamper stamps "$NODE"'
    line=$(exec_start daemon | sed 's/--ttl 15s/--ttl 2s/')
    start_proxy
    NODE=stopped spawn stopped sh -c "exec $line"
    wait_for_job stopped
    waiters=0
    for node in cut dying last; do
        url=$REDLOCK_URL
        [[ $node != cut ]] || url=$PROXY_URL
        REDLOCK_URL=$url NODE=$node spawn "$node" sh -c "exec $line"
        wait_for status_is scheduler ".waiters == $((++waiters))"
    done
    signal stopped TERM
    finish stopped
    wait_for_job cut
    proxy silence
    await cut
    assert_status 125
    wait_for_job dying
    crash dying
    wait_for_job last
    assert_turns stopped cut dying last
}

@test "of two containers, one runs the job, with the URL from its environment" {
    unpack container
    program backup 'echo backed up'
    # As cron does, this runs each line in an environment of its own.
    program cron 'tr -s " " <jobs | cut -d " " -f 7- | sed "s|/proc/1/|/proc/$$/|; s|/usr/local/bin/||" |
        env -i PATH="$PATH" REDLOCK_MIN_UPTIME=0 REDLOCK_CONFIG="$PWD/redlock-run.conf" sh'
    sed -i "s|/etc/|$PWD/|" entrypoint
    run -0 sh entrypoint
    assert_says 'backed up'
    assert prints '' sh entrypoint
    assert prints succeeded outcomes backup
    assert prints 600 stat -c %a redlock-run.conf
    run env -u REDLOCK_URL sh entrypoint
    assert_says REDLOCK_URL
}

@test "the report follows the dump" {
    program dump.sh 'echo dump >>runs'
    program report.sh 'echo report >>runs'
    example after | cut -d ' ' -f 6- >lines
    spawn report sh -c "$(tail -n 1 lines)"
    wait_for status_is report '.waiting | length == 1'
    head -n 1 lines | sh
    await report
    assert_status 0
    assert prints $'dump\nreport' cat runs
}

@test "the hook posts the record of a failure" {
    program backup 'exit 3'
    program curl 'cat >"$4"'
    ALERT_URL=posted run -3 sh -c "$(example on-failure)"
    assert_json posted '.name == "backup" and .exit_code == 3'
}

@test "the hotfix passes the freeze" {
    program deploy.sh 'touch deployed'
    redlock-run deploy-prod true
    example freeze | head -n 1 | sh
    example hotfix | sh
    assert test -e deployed
}

@test "the configuration for one server" {
    configure plain -e "s/redis.example.com/127.0.0.1:$PORT/"
    assert redlock-run job true
}

@test "the configurations with TLS and a password" {
    TLS=1 start_redis
    echo secret >redlock-run.password
    redis ACL SETUSER redlock on '>secret' '~*' +@all
    configure managed -e "s/redis.example.com:6380/127.0.0.1:$PORT/"
    assert redlock-run --tls-ca "$CERTIFICATES/ca.crt" job true
    redis CONFIG SET requirepass secret
    configure unverified -e "s/cache.example.com:6380/127.0.0.1:$PORT/"
    assert redlock-run job true
}

@test "the configuration for a quorum" {
    start_quorum 3
    configure quorum -e "s/redis-a.example.com/127.0.0.1:${PORTS[0]}/" \
        -e "s/redis-b.example.com/127.0.0.1:${PORTS[1]}/" \
        -e "s/redis-c.example.com/127.0.0.1:${PORTS[2]}/"
    assert prints 3 jq '.servers | length' < <(redlock-run --check --json)
}

@test "the configuration for Sentinel" {
    start_sentinel
    configure sentinel -e "s/s1:26379/127.0.0.1:${SENTINEL_PORTS[0]}/" \
        -e "s/s2:26379/127.0.0.1:${SENTINEL_PORTS[1]}/" \
        -e "s/s3:26379/127.0.0.1:${SENTINEL_PORTS[2]}/" -e s/mymaster/main/
    assert test "$(redlock-run job redis-cli -p "$PORT" PTTL redlock:job)" -gt 60000
}
