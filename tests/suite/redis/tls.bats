#!/usr/bin/env bats
# TLS: chain and host name are verified unless the user says otherwise, and a refusal says which check failed.

load ../../support/helpers
load ../../support/names
load ../../support/topologies

setup() {
    isolate
    export REDLOCK_TLS_CA=$KIT/servers/tls/ca.crt
}

# serve_certificate ALTERNATIVE-NAMES [DAYS]
serve_certificate() {
    "$SUPPORT/certificates.py" "$KIT/servers/tls" odd "$@"
    TLS=1 start_redis --tls-cert-file "$KIT/servers/tls/odd.crt" --tls-key-file "$KIT/servers/tls/odd.key"
}

hash_authority_into() {
    mkdir "$1"
    cp "$CERTIFICATES/ca.crt" "$1"
    openssl rehash "$1"
}

@test "a job holds and renews its lock over TLS, and through a restart" {
    TLS=1 start_redis
    hold holder job
    assert_refuses 75
    servers restart "$PORT"
    wait_for_renewal_at "$PORT" job
    finish holder
    assert_status 0
    assert_silent
    assert is_unlocked job
}

@test "OpenSSL is loaded for a rediss URL only" {
    ! is_static || skip 'a static program has OpenSSL inside'
    local has_libssl="grep -q libssl /proc/\$PPID/maps"
    TLS=1 start_redis
    assert redlock-run job -c "$has_libssl"
    start_redis
    run redlock-run job -c "$has_libssl"
    assert_status 1
}

@test "an unknown authority is 77, from --tls-ca or from the system's store" {
    TLS=1 start_redis
    "$SUPPORT/certificates.py" other
    assert_refuses 77 --tls-ca other/ca.crt --report report.json
    assert_says certificate --tls-ca
    assert_json report.json '.outcome == "denied"'
    unset REDLOCK_TLS_CA
    assert_refuses 77 --cron
    assert_says certificate --tls-ca
}

@test "a certificate for another host is 77, by name and by address" {
    serve_certificate DNS:redis.test
    name_host redis.test 127.0.0.1
    name_host other.test 127.0.0.1
    assert_grants --url "rediss://redis.test:$PORT"
    assert_refuses 77 --url "rediss://other.test:$PORT"
    assert_says 'host name'
    assert_refuses 77 --url "rediss://127.0.0.1:$PORT"
    assert_says 'host name'
}

@test "an expired certificate is 77" {
    serve_certificate IP:127.0.0.1 -1
    assert_refuses 77
    assert_says expired
}

@test "an IPv6 address is checked against the certificate" {
    require_ipv6
    TLS=1 start_redis --bind 127.0.0.1 ::1
    assert_grants --url "rediss://[::1]:$PORT"
}

@test "a name is sent as SNI, and an address is not" {
    "$SUPPORT/certificates.py" authority
    name_host localhost 127.0.0.1
    start_impostor note_sni authority/server.crt authority/server.key
    assert_refuses 69 --tls-ca authority/ca.crt --url "rediss://localhost:$IMPOSTOR_PORT"
    assert_refuses 69 --tls-ca authority/ca.crt --url "rediss://127.0.0.1:$IMPOSTOR_PORT"
    assert_equal "$(grep SNI impostor.out | uniq)" $'SNI localhost\nSNI None'
}

@test "a client certificate is presented; a missing or foreign one is 77" {
    TLS=1 start_redis --tls-auth-clients yes
    assert_grants --tls-cert "$CERTIFICATES/client.crt" --tls-key "$CERTIFICATES/client.key"
    cat "$CERTIFICATES"/client.{crt,key} >both.pem
    assert_grants --tls-cert both.pem

    assert_refuses 77
    assert_says --tls-cert
    "$SUPPORT/certificates.py" other
    assert_refuses 77 --tls-cert other/client.crt --tls-key other/client.key
    assert_says --tls-cert
}

@test "a TLS file that cannot be used is 64, and is named" {
    TLS=1 start_redis
    echo 'not PEM' >junk
    openssl pkey -in "$CERTIFICATES/client.key" -aes128 -passout pass:secret -out locked.key
    for file in absent junk; do
        assert_refuses 64 --tls-ca "$file"
        assert_says --tls-ca "$file"
        assert_refuses 64 --tls-cert "$file" --tls-key "$CERTIFICATES/client.key"
        assert_says --tls-cert "$file"
    done
    for file in absent junk locked.key "$CERTIFICATES/server.key"; do
        assert_refuses 64 --tls-cert "$CERTIFICATES/client.crt" --tls-key "$file"
        assert_says --tls-key "$file"
    done
    assert_refuses 64 --tls-cert "$CERTIFICATES/client.crt" --tls-key locked.key
    assert_says encrypted
    assert_refuses 64 --tls-key "$CERTIFICATES/client.key"
    assert_says --tls-cert
}

@test "the system's hashed folder is preferred, and its bundle is the fallback" {
    TLS=1 start_redis
    hash_authority_into hashed
    assert_grants --tls-ca hashed

    unset REDLOCK_TLS_CA
    mkdir empty
    SSL_CERT_DIR=empty SSL_CERT_FILE=$CERTIFICATES/ca.crt assert_grants
    # Opening this bundle would block for ever.
    mkfifo bundle
    SSL_CERT_DIR=hashed SSL_CERT_FILE=bundle spawn node redlock-run job true
    await node
    assert_status 0
}

@test "every server of a quorum gets the fallback to the bundle" {
    TLS=1 start_quorum 3
    unset REDLOCK_TLS_CA
    mkdir empty
    export SSL_CERT_DIR=empty SSL_CERT_FILE=$CERTIFICATES/ca.crt
    for _ in {1..5}; do
        assert_grants
    done
}

@test "plain text to a TLS port, and the reverse, are 69 with a hint" {
    TLS=1 start_redis
    assert_refuses 69 --redis-timeout 1s --url "redis://127.0.0.1:$PORT"
    assert_says rediss://
    start_redis
    assert_refuses 69 --redis-timeout 1s --url "rediss://127.0.0.1:$PORT"
    assert_says TLS
}

@test "a TLS option with a plain URL is 64, rather than a false sense of safety" {
    start_redis
    assert_refuses 64 --tls-ca "$REDLOCK_TLS_CA"
    assert_says rediss://
}

@test "Sentinel over TLS" {
    TLS=1 start_sentinel
    assert_grants
}

@test "a cluster over TLS" {
    TLS=1 start_cluster
    exercise_operator_modes
}

@test "nodes that are announced by address may carry the URL's name" {
    "$SUPPORT/certificates.py" "$KIT/servers/tls" odd DNS:localhost
    odd=(--tls-cert-file "$KIT/servers/tls/odd.crt" --tls-key-file "$KIT/servers/tls/odd.key")
    TLS=1 start_cluster 0 "${odd[@]}"
    assert_refuses 77
    REDLOCK_URL=rediss+cluster://localhost:$PORT exercise_operator_modes

    TLS=1 start_sentinel "${odd[@]}"
    assert_refuses 77
    assert_grants --url "${REDLOCK_URL//127.0.0.1/localhost}"
}

@test "--tls-verify ca skips the name but not the chain, and none skips both" {
    serve_certificate DNS:elsewhere.test
    assert_refuses 77 --tls-verify full
    assert_says 'host name' --tls-verify
    assert_grants --tls-verify ca
    unset REDLOCK_TLS_CA
    assert_refuses 77 --tls-verify ca
    assert_grants --tls-verify none
    echo 'tls-verify = None' >"$REDLOCK_CONFIG"
    assert_grants
    assert_refuses 64 --tls-verify off
    assert_says --tls-verify 'full, ca or none'
    assert_refuses 64 --tls-verify none --url "redis://127.0.0.1:$PORT"
}

@test "ssl_cert_reqs in a URL yields only to --tls-verify from a higher source" {
    serve_certificate DNS:elsewhere.test
    unset REDLOCK_TLS_CA
    for value in none CERT_NONE None; do
        assert_grants --url "valkeys://127.0.0.1:$PORT/1?ssl_cert_reqs=$value"
    done
    REDLOCK_TLS_VERIFY=none assert_refuses 77 --url "$REDLOCK_URL?ssl_cert_reqs=required"
    REDLOCK_URL="$REDLOCK_URL?ssl_cert_reqs=none" assert_refuses 77 --tls-verify full
}

@test "--check warns of weak verification" {
    TLS=1 start_redis --appendonly yes
    assert_reports '.warnings == []' --check --tls-verify full
    for mode in ca none; do
        assert_reports ".ok and (.warnings[] | contains(\"--tls-verify $mode\"))" --check --tls-verify $mode
    done
    assert_reports '.warnings[] | contains("ssl_cert_reqs")' --check --url "$REDLOCK_URL?ssl_cert_reqs=none"
}

@test "--tls-ca may be the server's own certificate, and then no other is trusted" {
    serve_certificate IP:127.0.0.1
    assert_grants --tls-ca "$CERTIFICATES/odd.crt"
    assert_refuses 77 --tls-ca "$CERTIFICATES/server.crt"
}

@test "a name with a final dot is verified, and sent as SNI, without it" {
    serve_certificate DNS:redis.test
    name_host redis.test. 127.0.0.1
    name_host other.test. 127.0.0.1
    assert_grants --url "rediss://redis.test.:$PORT"
    assert_refuses 77 --url "rediss://other.test.:$PORT"

    start_impostor note_sni "$CERTIFICATES"/odd.{crt,key}
    assert_refuses 69 --url "rediss://redis.test.:$IMPOSTOR_PORT"
    assert grep -qx 'SNI redis.test' impostor.out
}

@test "an alert of the server's own trouble is tried again, and one that rejects us is not" {
    unset REDLOCK_TLS_CA
    start_impostor alert 80
    assert_refuses 69 --redis-timeout 2s --url "rediss://127.0.0.1:$IMPOSTOR_PORT"
    assert_says 'internal error'
    assert test "$(grep -c alert impostor.out)" -ge 2
    signal impostor TERM
    await impostor

    start_impostor alert 48
    assert_refuses 77 -w forever --url "rediss://127.0.0.1:$IMPOSTOR_PORT"
}
