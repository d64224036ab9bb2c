#!/usr/bin/env bats
# -s: many readers, or one writer.

load ../../support/helpers
load ../../support/kinds
load ../../support/locks
load ../../support/quorum

@test "the last of -s and -x counts, and records say which it was" {
    hold reader -x -s db
    assert redlock-run -s db true
    run redlock-run -s -x db true
    assert_status 75
    finish reader
    redlock-run db true
    assert_history_is db 'map(.shared) == [false, true, true]'
    assert is_unlocked db
}

@test "-s does not go with --limit" {
    run -64 redlock-run -s --limit=2 db true
    assert_says --shared
    assert prints 0 redis DBSIZE
}

@test "a waiting writer is not overtaken by later readers, waiting or not" {
    hold early -s db
    wait_in_line writer db
    run redlock-run -s db touch ran
    assert_status 75
    wait_in_line late -s db
    finish early
    wait_for_job writer
    finish writer
    wait_for_job late
    finish late
    assert_turns early writer late
}

@test "a stream of readers does not starve a writer" {
    for label in a b c; do
        spawn "$label" sh -c 'until [ -e done ]; do redlock-run -qs -w 1m db sleep 0.2; done'
    done
    wait_for status_is db '.holders | length > 1'
    assert redlock-run -q -w 20s db touch "done"
}

@test "a writer's release wakes all readers up to the next writer, at once" {
    hold writer db
    for label in a b c; do
        wait_in_line "$label" -s db
    done
    wait_in_line second db
    wait_in_line last -s db
    spawn monitor redis MONITOR
    wait_for has_said monitor OK
    finish writer
    for label in a b c; do
        wait_for_job "$label"
    done
    # The three are woken by one request, before any of them has bid again.
    assert grep -qE '"EVALSHA" "[0-9a-f]+" "[45]".*:shared".*:shared".*wake' monitor.out
    refute has_stamped second
    refute has_stamped last
}

@test "readers get in when the writer ahead of them gives up" {
    hold early -s db
    wait_in_line writer db
    wait_in_line late -s db
    signal writer TERM
    wait_for_job late
}

@test "a reader that is cut off is dead before a writer starts, and the others keep the lock" {
    start_proxy
    hold cut -s --url "$PROXY_URL" --ttl 2s db
    hold other -s db
    wait_in_line writer db
    proxy silence
    await cut
    assert_status 125
    wait_for status_is db '.holders | length == 1'
    refute has_stamped writer
    finish other
    wait_for_job writer
    assert_apart cut writer
}

@test "a reader that crashed frees its share when its lease lapses" {
    hold dead -s --ttl 1s db
    crash dead
    assert redlock-run -q -w 20s db true
    assert prints 'succeeded vanished' outcomes db
}

@test "readers keep the lock through a restart of Redis" {
    hold a -s db
    hold b -s db
    servers restart "$PORT"
    wait_for status_is db '.holders | length == 2'
    finish a
    assert_status 0
    assert is_locked db
    finish b
    assert_status 0
    assert is_unlocked db
}

@test "a reader whose key is deleted has lost the lock" {
    hold reader -s --kill-after 100ms db
    redis DEL redlock:db
    await reader
    assert_status 125
}

@test "redis-py's Lock is kept out by shared holders, and keeps them out" {
    try_lock() {
        /usr/bin/python3 -c "import redis
print(redis.Redis(port=$PORT).lock('redlock:db', timeout=600).acquire(blocking=False))"
    }
    hold reader -s db
    assert prints False try_lock
    finish reader
    assert prints True try_lock
    run redlock-run -s db true
    assert_status 75
}

@test "shared holders and slots exclude each other" {
    hold reader -s db
    run redlock-run --limit 2 db true
    assert_status 75
    finish reader
    hold slot --limit 2 db
    run redlock-run -s db true
    assert_status 75
}

@test "a reader may nest in a reader, even past a waiting writer, but nothing else may" {
    spawn outer redlock-run -s db -c 'stamper stamps outer; redlock-run -s -w 1m db touch inner'
    wait_for_job outer
    wait_in_line writer db
    finish outer
    assert_status 0
    assert test -e inner
    wait_for_job writer
    finish writer
    for kinds in '-s -x' '-x -s'; do
        run timeout 20 redlock-run "${kinds% *}" db redlock-run "${kinds#* }" -w 1m db true
        assert_status 64
        assert_says enclosing
    done
}

@test "--acquire -s, and --revoke of all readers" {
    first=$(redlock-run --acquire -s --ttl forever db)
    second=$(redlock-run --acquire -s --ttl 1h db)
    redlock-run --release --token "$first" db
    assert_between 3500000 "$(redis PTTL redlock:db)" 3600000
    redlock-run --renew --token "$second" --ttl 2h db
    hold reader -s --kill-after 100ms db
    redlock-run -q --revoke db
    assert job_is_dead reader
    assert is_unlocked db
}

@test "there are 1,024 shared holders at most" {
    seq 1024 | xargs -P 4 -I{} redlock-run --acquire -s --ttl 1h --token 't{}' db >/dev/null
    run redlock-run -s db true
    assert_status 75
    redlock-run --release --token t7 db
    assert redlock-run -s db true
}

@test "on a quorum, shared holds outlive a server's loss of data, and released ones stay released" {
    start_abc
    for token in one two three; do
        without "$C" redlock-run --acquire -s --ttl forever --token "$token" job
    done
    servers restart "$B"
    run redlock-run job true
    assert_status 75
    without "$A" redlock-run --release --token two job
    servers restart "$C"
    run redlock-run job true
    assert_status 75
    assert_status_is job '.holders | length == 2'
    redlock-run --release --token one job
    redlock-run --release --token three job
    assert redlock-run job true
}

has_three_holders_at() {
    prints 3 jq '.holders | length' <<<"$(redlock-run --url "redis://127.0.0.1:$1" --status --json job)"
}

renew_all_three() {
    for server in "$A" "$B" "$C"; do
        redlock-run --renew --ttl 1h --token "missed-by-$server" job
    done
}

leave_a_released_reader_on_each_server() {
    for server in "$A" "$B" "$C"; do
        redlock-run --acquire -s --ttl 1h --token "missed-by-$server" job
    done
    for server in "$A" "$B" "$C"; do
        repeat_until renew_all_three has_three_holders_at "$server"
    done
    for server in "$A" "$B" "$C"; do
        without "$server" redlock-run --release --token "missed-by-$server" job
    done
    for server in "$A" "$B" "$C"; do
        assert prints 1 redis_at "$server" EXISTS redlock:job
    done
}

@test "a writer gets in though every server of a quorum has missed some reader's release" {
    start_abc
    leave_a_released_reader_on_each_server
    assert redlock-run job true
}

@test "a writer that would wait does not wait for such readers" {
    start_abc
    leave_a_released_reader_on_each_server
    spawn writer redlock-run -w 1h job true
    await writer
    assert_status 0
}
