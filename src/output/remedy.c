#include "output/remedy.h"

#include "output/message.h"

#include <sysexits.h>

static const char *advice(const struct fault *fault)
{
    switch (fault->reason) {
    case REASON_HUNG_UP_UNHEARD:
        return "if it speaks TLS, use rediss://";
    case REASON_UNTRUSTED_SERVER:
        return "name its authority with --tls-ca, or see --tls-verify";
    case REASON_UNTRUSTED_CLIENT:
        return "client certificate: --tls-cert, --tls-key";
    case REASON_WRONG_HOST_NAME:
        return "put the certificate's name in the URL, or see --tls-verify";
    default:
        break;
    }
    if (fault->is_from_sentinel)
        return fault->kind == FAULT_DENIED ? "see --sentinel-password-file and --sentinel-user"
                                           : NULL;
    switch (fault->reason) {
    case REASON_NO_PASSWORD:
        return "give the password with --password-file";
    case REASON_USER_WITHOUT_PASSWORD:
        return "a lone word before the @ is a user's name; for a password, write "
               "redis://:PASSWORD@host";
    case REASON_PADDED_PASSWORD:
        return "the password starts or ends with a space or a newline, which counts as part of it";
    case REASON_TOO_FEW_SENTINELS:
        return "if the others were replaced, run SENTINEL RESET on each sentinel, 30s apart";
    case REASON_WAIT_REFUSED:
        return "WAIT is refused; add +wait to the user's ACL";
    case REASON_READ_ONLY:
        return "point --url at the master";
    case REASON_UNKNOWN_COMMAND:
        return "is this a sentinel? Then use redis+sentinel://HOST:PORT/MASTER";
    default:
        return NULL;
    }
}

struct phrase remedy_for(const struct fault *fault)
{
    struct phrase phrase;
    const char *remedy = advice(fault);
    format_into(phrase.text, sizeof phrase.text, "%s%s%s%s%s",
                fault->is_from_sentinel ? "sentinel " : "", fault->cause, remedy ? " (" : "",
                remedy ? remedy : "", remedy ? ")" : "");
    return phrase;
}

struct phrase remedy_for_failure(const struct failure *failure)
{
    static const char *const reasons[] = {
        [FAILURE_NO_AGREEMENT] = "the servers did not agree in time",
        [FAILURE_NO_WINNER] = "the servers could not agree in time",
        [FAILURE_TOO_SLOW] = "it answers too slowly for this --ttl",
        [FAILURE_UNREPAIRED] = "a server that lost its data could not be repaired in time",
        [FAILURE_RESTARTING] = "it keeps restarting, and never reaches --min-uptime",
        [FAILURE_TICK_MAY_BE_FORGOTTEN] =
            "no answer for over an hour, so it may forget who ran this tick",
        [FAILURE_NOT_GRANTED] = "a new lock was not granted",
    };
    const struct phrase fault = remedy_for(&failure->fault);
    struct phrase phrase = fault;
    if (failure->reason == FAILURE_NO_MAJORITY)
        format_into(phrase.text, sizeof phrase.text, "no majority, %zu of %zu servers are out; %s",
                    failure->servers_out, failure->server_count, fault.text);
    else if (reasons[failure->reason])
        format_into(phrase.text, sizeof phrase.text, "%s%s%s", reasons[failure->reason],
                    failure->fault.kind ? "; " : "", fault.text);
    return phrase;
}

struct phrase remedy_for_lapse(const struct lease *lease)
{
    struct phrase phrase = {"the lease was not renewed in time"};
    if (lease->is_lost)
        return (struct phrase){"its key expired, or was deleted or taken over"};
    for (size_t i = 0; i < lease->client->count; i++)
        if (lease->client->servers[i].fault.kind)
            format_into(phrase.text, sizeof phrase.text, "could not renew the lease: %s",
                        remedy_for(&lease->client->servers[i].fault).text);
    return phrase;
}

int remedy_report(const struct failure *failure)
{
    const bool is_denied = failure->kind == FAULT_DENIED;
    message_error("%s: %s", is_denied ? "access to Redis denied" : "Redis is unavailable",
                  remedy_for_failure(failure).text);
    return is_denied ? EX_NOPERM : EX_UNAVAILABLE;
}
