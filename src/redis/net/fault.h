/* Why a request got no usable reply, and whether asking again can help. */
#pragma once

#include "base/memory.h"
#include "redis/net/address.h"

/* In order of severity. From FAULT_PERMANENT on, a fault is final. */
enum fault_kind {
    FAULT_NONE,
    FAULT_REROUTED,  /* not executed, for a reason that the link has dealt with: just ask again */
    FAULT_TRANSIENT, /* down, loading, failing over, ... */
    FAULT_PERMANENT, /* not Redis, no such database, ... */
    FAULT_DENIED,    /* password, ACL or certificate */
};

/* The causes for which a caller may know a remedy. */
enum fault_reason {
    REASON_OTHER,
    REASON_NO_PASSWORD,
    REASON_WRONG_PASSWORD,
    REASON_PADDED_PASSWORD, /* wrong, and it starts or ends with white space */
    REASON_USER_WITHOUT_PASSWORD,
    REASON_NO_PERMISSION,
    REASON_READ_ONLY,
    REASON_UNKNOWN_COMMAND,
    REASON_WAIT_REFUSED,
    REASON_TOO_FEW_SENTINELS,
    REASON_HUNG_UP,
    REASON_HUNG_UP_UNHEARD, /* as a TLS port does on plain text */
    REASON_WRONG_HOST_NAME,
    REASON_UNTRUSTED_SERVER,
    REASON_UNTRUSTED_CLIENT,
    REASON_CA_FILE,
    REASON_CERTIFICATE_FILE,
    REASON_KEY_FILE,
};

struct fault {
    enum fault_kind kind;
    enum fault_reason reason;
    bool is_from_sentinel;
    char cause[320]; /* for people only; code goes by the members above */
};

/* Also resets the reason. */
void fault_set(struct fault *fault, enum fault_kind kind, const char *format, ...) PRINTF_LIKE(3);

/* Puts the server's address before the cause. */
void fault_locate(struct fault *fault, const struct address *server);

/* For a server that has not answered by the time its caller gives up. */
struct fault fault_timed_out(const struct address *server);

/* For a connection that the other end has closed or reset. */
void fault_hang_up(struct fault *fault, const char *prefix, int error);
