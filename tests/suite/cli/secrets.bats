#!/usr/bin/env bats
# A secret, put in each place where users put one by right or by mistake, shows up nowhere.

load ../../support/helpers

SECRET=Hunter2x9

setup() {
    isolate
    start_redis --rdbcompression no
    LOGIN=redis://:$SECRET@127.0.0.1:$PORT
}

# keeps STATUS ARGUMENT...: the call gives STATUS, and neither prints nor reports the secret.
keeps() {
    rm -f report
    run "-$1" redlock-run -v "${@:2}"
    refute_says "$SECRET"
    refute grep -qsi "$SECRET" report
}

assert_not_stored() {
    redis --rdb dump.rdb
    assert grep -qa redlock: dump.rdb
    refute grep -qai "$SECRET" dump.rdb
}

@test "a password given by right, correct or not, is in no message, report or value" {
    export REDISCLI_AUTH=$SECRET
    echo "$SECRET" >password
    printf 'password = %s\n' "$SECRET" >secret.conf
    redis CONFIG SET requirepass "$SECRET"
    keeps 0 --url "$LOGIN" --report report job true
    keeps 0 --password-file password --report report job true
    keeps 0 --config secret.conf --report report job true
    REDLOCK_PASSWORD=$SECRET keeps 0 --report report job true
    REDLOCK_PASSWORD=wrong$SECRET keeps 77 --report report job true
    REDLOCK_PASSWORD=$SECRET$'\n' keeps 77 job true
    assert_says newline
    run redlock-run --check --url "$LOGIN" --config secret.conf
    refute_says "$SECRET"
    assert_not_stored
}

@test "a URL with a password is refused, unseen, wherever no URL belongs" {
    for url in "$LOGIN" "redis://$SECRET@host" "postgres://app:$SECRET@db/app" ":$SECRET@host:6379" \
        "redis://host?password=$SECRET" "host:6380,password=$SECRET" "REDLOCK_PASSWORD=$SECRET"; do
        keeps 64 "$url" true
        assert_says password --url
    done
    for option in --status --list --health --pause --forget --crontab; do
        keeps 64 "$option" "$LOGIN"
    done
    for option in --lock --prefix --token --config --report --ttl --schedule --password-file; do
        keeps 64 "$option" "$LOGIN" job true
    done
    assert prints 0 redis DBSIZE
}

@test "names that only resemble a login still work" {
    for name in https://example.com:8080/@feed ssh://git@host/repo backup:db@web-1 env=prod; do
        assert redlock-run "$name" true
    done
}

@test "a mistyped option does not show its value" {
    for word in "-p$SECRET" "--password=$SECRET" "--pass$SECRET" "--url $LOGIN" "--url:$LOGIN"; do
        keeps 64 "$word" job true
        keeps 64 job "$word" true
    done
    keeps 64 --password-file "$SECRET" job true
    keeps 64 --tls-key "-----BEGIN PRIVATE KEY-----$SECRET" job true
}

@test "a password file given as the configuration gets only a line number" {
    for line in "$SECRET" "$SECRET==" "$SECRET:x" "$LOGIN" "export PASSWORD=$SECRET" \
        "[$SECRET]"$'\nttl = 1m'; do
        echo "$line" >password
        keeps 64 --config password job true
        assert_matches 'password:[12]: '
    done
}

@test "of COMMAND only the first word is kept, and of a note no login" {
    keeps 127 --report report job "tool -p$SECRET db"
    assert_json report '.program == "tool"'
    keeps 127 --report report job "TOKEN=$SECRET" tool
    keeps 127 --report report job "$LOGIN" true
    keeps 0 --report report job true "-p$SECRET"
    keeps 0 --report report job -c "TOKEN=$SECRET true"
    keeps 0 --report report --note "from https://ci:$SECRET@git/app" job true
    assert_json report '.note == "from https://***@git/app"'
    assert_not_stored
}

@test "ps shows none of them while COMMAND runs" {
    redis ACL SETUSER app on ">$SECRET" '~*' '&*' +@all
    # shellcheck disable=SC2016 # The job's shell expands it.
    echo 'ps -ww -o args= -p "$PPID,$(ps -o ppid= -p "$PPID" | tr -d " ")"' >look
    options=(--url "redis://app:$SECRET@127.0.0.1:$PORT" --token "$SECRET" --note "$LOGIN")
    keeps 0 "${options[@]}" job sh look "-p$SECRET"
    assert_says '--token ***' 'job sh'
    keeps 0 "${options[@]}" job -c "TOKEN=$SECRET exec sh look"
    assert_says 'job -c TOKEN='
}
