/* TLS on a non-blocking socket. */
#pragma once

#include "redis/net/fault.h"

#include <stdbool.h>
#include <sys/types.h>

enum verification {
    VERIFY_UNSAID, /* as VERIFY_FULL */
    VERIFY_FULL,   /* the certificate's chain and name */
    VERIFY_CA,     /* its chain */
    VERIFY_NONE,
};

/* What a server's certificate must prove. Sentinels and clusters announce their nodes by address,
 * so the certificate may be for the host that we connect to, or for any of `hosts`. */
struct tls_policy {
    enum verification verification;
    const struct address *hosts;
    size_t host_count;
};

struct tls_files {
    const char *ca; /* a bundle or a hashed folder; NULL for the system's */
    const char *certificate;
    const char *key;
};

struct tls;

/* Loads OpenSSL and the files, once for all connections. A fault is FAULT_PERMANENT if OpenSSL is
 * missing, and FAULT_DENIED if a file is unusable. */
void tls_prepare(const struct tls_files *files, struct fault *fault);

struct tls *tls_start(int fd, const struct address *server, const struct tls_policy *policy);
void tls_free(struct tls *tls);

/* These return false or 0 if they have to wait for tls_events(), or have set `fault`. */
bool tls_handshake(struct tls *tls, struct fault *fault);
size_t tls_read(struct tls *tls, char *bytes, size_t size, struct fault *fault);
size_t tls_write(struct tls *tls, const char *bytes, size_t size, struct fault *fault);

/* The poll events that the last call waits for. */
short tls_events(const struct tls *tls);
