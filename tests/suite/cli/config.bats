#!/usr/bin/env bats
# The configuration file: where it is found, what outranks it, and how it may be written.

load ../../support/helpers
load ../../support/topologies

setup() {
    isolate
    start_redis
    URL=$REDLOCK_URL
    unset REDLOCK_URL
    export REDLOCK_CONFIG=$PWD/test.conf
}

# configure LINE...
configure() {
    printf '%s\n' "$@" >test.conf
}

# assert_prefix PREFIX [OPTION]...: the lock is taken on $PORT, under that prefix.
assert_prefix() {
    run "${LAUNCHER:-command}" redlock-run "${@:2}" job redis-cli -p "$PORT" EXISTS "$1job"
    assert_status 0
    assert_output 1
}

# assert_rejects LINE WORDS...: as the third line of a file that is otherwise good.
assert_rejects() {
    configure '# a comment' "url = $URL" "$1"
    assert_refuses 64
    assert_says "$PWD/test.conf:3" "${@:2}"
}

with_private_etc() {
    # shellcheck disable=SC2016
    unshare --map-root-user --mount sh -c 'mount --bind etc /etc && exec "$@"' sh "$@"
}

@test "an option outranks the environment, which outranks the file" {
    configure "url = $URL" 'prefix = file:'
    assert_prefix file:
    export REDLOCK_PREFIX=environment:
    assert_prefix environment:
    assert_prefix option: --prefix option:
    REDLOCK_PREFIX='' assert_prefix ''
}

@test "the file is --config, else REDLOCK_CONFIG, else in XDG_CONFIG_HOME, else in ~/.config" {
    mkdir xdg ~/.config
    for file in option.conf test.conf xdg/redlock-run.conf ~/.config/redlock-run.conf; do
        printf '%s\n' "url = $URL" "prefix = $file:" >"$file"
    done
    export XDG_CONFIG_HOME=$PWD/xdg
    assert_prefix option.conf: --config option.conf
    assert_prefix test.conf:
    unset REDLOCK_CONFIG
    assert_prefix xdg/redlock-run.conf:
    unset XDG_CONFIG_HOME
    assert_prefix ~/.config/redlock-run.conf:
}

@test "the user's file lies over the one in /etc; a named file replaces both" {
    mkdir etc ~/.config
    with_private_etc true || skip 'no mount namespaces'
    LAUNCHER=with_private_etc
    unset REDLOCK_CONFIG
    printf '%s\n' "url = $URL" 'prefix = system:' >etc/redlock-run.conf
    assert_prefix system:
    echo 'prefix = user:' >~/.config/redlock-run.conf
    assert_prefix user:
    configure "url = $URL"
    assert_prefix redlock: --config test.conf

    echo "url = 127.0.0.1:$(servers unused-port)" >etc/redlock-run.conf
    echo "url = $URL" >~/.config/redlock-run.conf
    assert_prefix redlock:
}

@test "url lines add up to a quorum, which a higher source replaces" {
    dead=$(servers unused-port)
    configure "url = $URL" "url = 127.0.0.1:$dead 127.0.0.1:$(servers unused-port)"
    assert_refuses 69 --redis-timeout 500ms
    assert_says '2 of 3'
    REDLOCK_URL=$URL assert_grants
    REDLOCK_URL=127.0.0.1:$dead assert_grants --url "$URL"
}

@test "with no URL anywhere: 64, and the remedy" {
    configure 'ttl = 1m'
    assert_refuses 64
    assert_says --url REDLOCK_URL redlock-run.conf
}

@test "every setting can come from the file, with paths that start at its folder" {
    TLS=1 start_redis --requirepass secret --tls-auth-clients yes
    cp -r "$CERTIFICATES" settings
    echo secret >settings/password
    printf '%s\n' "url = $REDLOCK_URL" 'prefix = p:' 'ttl = 1h' 'redis-timeout = 20s' 'min-uptime = 0' \
        'password-file = password' 'sentinel-password-file = password' \
        'tls-ca = ca.crt' 'tls-cert = client.crt' 'tls-key = client.key' >settings/all.conf
    unset REDLOCK_URL REDLOCK_MIN_UPTIME
    hold holder --config settings/all.conf job
    assert_between 3500000 "$(REDISCLI_AUTH=secret redis PTTL p:job)" 3600000
}

@test "files as people and editors write them read like clean ones" {
    for text in \
        'url=URL\nprefix=p:' \
        'url = URL\r\nprefix = p:\r\n' \
        '\xef\xbb\xbfurl = URL\nprefix = p:\n' \
        '\xef\xbb\xbf# comment\r\n\r\nurl = "URL"\r\nprefix = "p:"\r\n' \
        "url = 'URL'\nprefix = 'p:' # comment\n" \
        'Url = URL\nPreFix = p:\nRedis_Timeout = 9s\n' \
        '; comment\n\n  url\t=\tURL  \n\tprefix = p: ; comment\n\n'; do
        printf %b "${text/URL/$URL}" >test.conf
        assert_prefix p:
    done
}

@test "a colon may stand for =, and empty headings and stray white space count for nothing" {
    for text in \
        'url: URL\nprefix:p:' \
        '[]\nurl = URL\nprefix = p:\n[unused] heading\n' \
        '\xef\xbb\xbf\xef\xbb\xbfurl = URL\rprefix = p:\r' \
        '\f\n \t# comment\nurl\v=\fURL\v\n  prefix = p:\n \n'; do
        printf %b "${text/URL/$URL}" >test.conf
        assert_prefix p:
    done
    assert_rejects '[unclosed = heading' 'KEY = VALUE'
    assert_rejects '= value' unknown
}

@test "a long URL line is read whole" {
    printf -v password 'x%.0s' {1..3000}
    redis ACL SETUSER long on ">$password" '~*' +@all
    configure "url = redis://long:$password@127.0.0.1:$PORT" 'prefix = p:'
    assert_prefix p:
}

@test "a password keeps its %, spaces, # and ;, in quotes where it could be a comment" {
    for written in '100%20' 'two words' 'a#b;c' '#first' '"a #b ;c"' "' padded '" 'a=b:c'; do
        password=${written#[\"\']}
        redis ACL SETUSER odd reset on '~*' +@all ">${password%[\"\']}"
        configure "url = redis://odd@127.0.0.1:$PORT" "password = $written"
        assert_grants
    done
    assert_rejects 'password = hunter2 #x' password quotes
    refute_says hunter2
    assert_rejects 'password = hunter2 ;x' password quotes
}

@test "an unknown key or a bad value is 64, with file, line and key" {
    assert_rejects 'tll = 30s' tll unknown
    assert_rejects 'wait = 30s' wait
    assert_rejects 'ttl = soon' ttl soon
    assert_rejects 'ttl = 100ms' ttl 500ms
    assert_rejects 'ttl =' ttl empty
    assert_rejects 'url = http://127.0.0.1' url scheme
    assert_rejects 'prefix = "open' prefix quote
    assert_rejects 'password-file = absent' password-file absent
    assert_rejects 'just words'
    assert_rejects $'prefix =\xc2\xa0jobs:' prefix no-break
    assert_rejects $'ttl\xc2\xa0= 1m' ttl no-break
    configure "url = $URL" 'ttl = 1m' 'TTL = 2m'
    assert_refuses 64
    assert_says test.conf:3 ttl 'line 2'
    configure '[redis]' "url = $URL"
    assert_refuses 64
    assert_says section
}

@test "a faulty line's password stays out of the message" {
    for line in "url redis://:hunter2@127.0.0.1:$PORT" 'url = redis://:hunter2@127.0.0.1:x' \
        'password hunter2' 'password hunter2=' 'pasword = hunter2' 'password = "hunter2'; do
        assert_rejects "$line"
        refute_says hunter2
    done
}

@test "a bad value in the environment is 64, and names the variable" {
    configure "url = $URL"
    REDLOCK_REDIS_TIMEOUT=soon assert_refuses 64
    assert_says REDLOCK_REDIS_TIMEOUT soon
}

@test "a named file that is absent, a folder or UTF-16 is 64" {
    mkdir folder
    echo "url = $URL" | iconv -t UTF-16 >wide.conf
    for file in absent.conf folder wide.conf; do
        assert_refuses 64 --url "$URL" --config "$file"
        assert_says "$file"
    done
    assert_says UTF-8
}

@test "a file may have 64 KiB, and no more" {
    printf '%65535s\n' "url = $URL" >test.conf
    assert_grants
    echo >>test.conf
    assert_refuses 64
    assert_says '64 KiB'
}

@test "a pasted character that would change the keys is 64, from every source" {
    assert_rejects 'prefix = “app:”' prefix 'typographic quote'
    assert_rejects $'prefix = \xa0app:' prefix no-break UTF-8
    assert_rejects $'prefix = \x93app:\x94' prefix UTF-8
    assert_rejects $'prefix = app:\xe2\x80\x8b' prefix invisible
    assert_rejects 'prefix = app:"' prefix 'quotation mark'
    assert_rejects 'prefix := app:' 'single ='
    configure "url = $URL" 'prefix = größe:'
    assert_prefix größe:
    # shellcheck disable=SC1112 # The curly quotes are the mistake.
    assert_refuses 64 --prefix '‘app:’'
    REDLOCK_PREFIX=$'app:\r' assert_refuses 64
    assert_says REDLOCK_PREFIX 'carriage return'
    REDLOCK_PREFIX='"app:"' assert_refuses 64
}

@test "a line written as for a shell or a command line is told how to write it" {
    assert_rejects "REDLOCK_URL=$URL" environment 'url = '
    assert_rejects "export REDLOCK_URL=$URL" export 'shell script'
    assert_rejects "url $URL" '= is missing' 'url = '
    assert_rejects 'ttl 1m' '= is missing' 'ttl = '
    assert_rejects "--url=$URL" dashes
    assert_rejects "$URL" 'url = '
}
