#include "redis/fault.h"

#include <ctype.h>
#include <string.h>

enum {
    SHORTEST_QUOTE = 4
};

struct fault fault_clock_is_off(const struct address *server)
{
    struct fault fault = {.kind = FAULT_TRANSIENT, .cause = "its clock is too far from ours"};
    fault_locate(&fault, server);
    return fault;
}

struct fault fault_unexpected_reply(const struct address *server)
{
    struct fault fault = {.kind = FAULT_PERMANENT,
                          .cause = "unexpected reply; is this a Redis server?"};
    fault_locate(&fault, server);
    return fault;
}

static bool leads_with(const char *error, const char *word)
{
    const size_t length = strlen(word);
    return strncmp(error, word, length) == 0 && (error[length] == ' ' || !error[length]);
}

/* Redis 6 puts the error of a command inside a script after "user_script:N: -". */
static const char *innermost(const char *error)
{
    const char *inner = strstr(error, ": -");
    return inner && isupper((unsigned char)inner[3]) ? inner + 3 : error;
}

/* `phrases` ends with NULL. */
static bool mentions(const char *error, const char *const *phrases)
{
    while (*phrases && !strcasestr(error, *phrases))
        phrases++;
    return *phrases != NULL;
}

/* A server, proxy or managed service has no error code for these troubles, only ERR and words. */
static bool tells_of_passing_trouble(const char *error)
{
    static const char *const phrases[] = {
        /* It is full, or limits our rate. */
        "ERR max ", "ERR too many ", "limit exceeded", "exceeded limit", "rate limit", "throttl",
        "overload", "is busy", "too busy",
        /* It is away for now. */
        "not available", "unavailable", "not ready", "temporar", "try again", "retry later",
        "is loading", "shutting down", "maintenance", "failover", "internal error",
        "internal server error", "script killed",
        /* A proxy has lost the server behind it. */
        "ERR Connection ", "Broken pipe", "No route to ", "ERR Host is ", "ERR Network is ",
        "timed out", "upstream", "backend",
        /* A script ran on a node that cannot serve its keys at present. */
        "cluster is down", "non local key", "stale replica", NULL};
    return mentions(error, phrases);
}

/* Such an error is final whatever else it says, since the rest may quote our arguments. */
static bool rejects_the_request(const char *error)
{
    static const char *const phrases[] = {"unknown command",       "unknown subcommand",
                                          "unsupported command",   "wrong number of arguments",
                                          "request size",          "command is not available",
                                          "command not available", NULL};
    return mentions(error, phrases);
}

/* Lua's own errors quote our names for things, which may read like passing trouble. */
static bool is_bug_in_script(const char *error)
{
    return strstr(error, ": attempt to ") || strstr(error, ": bad argument ");
}

static enum fault_kind classify(const char *error)
{
    static const struct {
        const char *code;
        enum fault_kind kind;
    } final_codes[] = {
        {"NOAUTH", FAULT_DENIED}, {"WRONGPASS", FAULT_DENIED},    {"NOPERM", FAULT_DENIED},
        {"DENIED", FAULT_DENIED}, {"WRONGTYPE", FAULT_PERMANENT}, {"CROSSSLOT", FAULT_PERMANENT},
    };
    error = innermost(error);
    for (size_t i = 0; i < COUNT(final_codes); i++)
        if (leads_with(error, final_codes[i].code))
            return final_codes[i].kind;
    /* A denial inside a script leads with ERR, so only its words tell. */
    if (strstr(error, "user executing the script") || strstr(error, "ACL failure"))
        return FAULT_DENIED;
    if (rejects_the_request(error) || is_bug_in_script(error))
        return FAULT_PERMANENT;
    /* Every other code, such as LOADING, OOM or CLUSTERDOWN, names a state that can end. */
    return leads_with(error, "ERR") && !tells_of_passing_trouble(error) ? FAULT_PERMANENT
                                                                        : FAULT_TRANSIENT;
}

/* A script's text, hashes and line numbers are of no use to the reader. */
static int useful_length(const char *error)
{
    const char *end = strstr(error, ", with args beginning");
    if (!end && strstr(error, ", on @user_script"))
        end = strstr(error, " script: ");
    return (int)strnlen(error, end && end - error < 200 ? (size_t)(end - error) : 200);
}

void fault_from_error(struct fault *fault, const char *error)
{
    /* Before AUTH, Redis does not even read a long request. */
    if (strstr(error, "Protocol error: unauthenticated"))
        error = "NOAUTH Authentication required.";

    fault_set(fault, classify(error), "%.*s", useful_length(error), error);
    if (leads_with(error, "NOAUTH"))
        fault->reason = REASON_NO_PASSWORD;
    else if (leads_with(error, "NOPERM"))
        fault->reason = REASON_NO_PERMISSION;
    else if (leads_with(innermost(error), "READONLY"))
        fault->reason = REASON_READ_ONLY;
    else if (strstr(error, "unknown command"))
        fault->reason = REASON_UNKNOWN_COMMAND;
}

/* A server may cut a secret short or escape parts of it, so any piece of it counts. */
static bool may_quote(const char *error, const char *secret)
{
    const size_t piece = secret ? strnlen(secret, SHORTEST_QUOTE) : 0;
    for (; piece && strnlen(secret, piece) == piece; secret++)
        if (memmem(error, strlen(error), secret, piece))
            return true;
    return false;
}

/* A login is refused for good only if the server says that the login itself is at fault. */
static bool refuses_login(const char *error)
{
    static const char *const phrases[] = {"password",    "credential",
                                          "invalid",     "wrong",
                                          "incorrect",   "denied",
                                          "expired",     "disabled",
                                          "forbidden",   "not allowed",
                                          "unauthori",   "not authori",
                                          "auth failed", "authentication fail",
                                          NULL};
    return classify(error) == FAULT_DENIED || rejects_the_request(error) ||
           (mentions(error, phrases) && !tells_of_passing_trouble(error));
}

static bool is_padded(const char *secret)
{
    return secret && *secret &&
           (isspace((unsigned char)*secret) || isspace((unsigned char)secret[strlen(secret) - 1]));
}

void fault_from_auth_error(struct fault *fault, const char *error, const char *secret)
{
    if (!refuses_login(error)) {
        fault_set(fault, FAULT_TRANSIENT, "%.200s",
                  may_quote(error, secret) ? "it cannot take a login now" : error);
    } else if (leads_with(error, "DENIED")) {
        fault_set(fault, FAULT_DENIED, "DENIED: the server is in protected mode");
    } else if (leads_with(error, "WRONGPASS")) {
        fault_set(fault, FAULT_DENIED, "WRONGPASS: the user or password was refused");
        fault->reason = is_padded(secret) ? REASON_PADDED_PASSWORD : REASON_WRONG_PASSWORD;
    } else if (strstr(error, "without any password")) {
        fault_set(fault, FAULT_DENIED, "a password was given, but the server has none set");
    } else {
        fault_set(fault, FAULT_DENIED, "the server refused the password (AUTH)");
    }
}
