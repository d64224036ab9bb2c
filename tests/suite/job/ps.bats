#!/usr/bin/env bats
# What ps shows of the wrapper's processes while COMMAND runs.

load ../../support/helpers

# Sets $output to the command lines of the front and the keeper.
show_wrapper() {
    spawn holder redlock-run "$@"
    wait_for test -e started
    run ps -ww -o args= -p "$(pid_of holder),$(keeper_of holder)"
    assert_equal "${#lines[@]}" 2
}

setup() {
    isolate
    start_redis
    # shellcheck disable=SC2016 # The script expands it.
    printf '#!/bin/sh\necho "$PASSWORD$*" >arguments; touch started; exec sleep 60\n' >tool
    chmod +x tool
}

@test "ps shows options, NAME and COMMAND's first word, and COMMAND gets all its arguments" {
    show_wrapper --ttl 1m job ./tool -pSECRET db
    assert_says '--ttl 1m job ./tool'
    refute_says SECRET db
    assert_equal "$(<arguments)" '-pSECRET db'
}

@test "ps shows no more of a shell string than its first word, and no value of a variable" {
    show_wrapper job -c 'PASSWORD=SECRET ./tool -pSECRET'
    refute_says SECRET
    assert_equal "$(<arguments)" SECRET-pSECRET
}

@test "ps shows no token, and no password of a URL" {
    redis ACL SETUSER app on '>SECRET' '~*' '&*' +@all
    show_wrapper --token SECRET-1 --token=SECRET-2 --url "redis://app:SECRET@127.0.0.1:$PORT" \
        job ./tool
    refute_says SECRET
    assert prints SECRET-2 redis GET redlock:job
}
