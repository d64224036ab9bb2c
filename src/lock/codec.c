#include "lock/codec.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "script/members.h"

#include <inttypes.h>
#include <stdlib.h>

/* Each put_TYPE() writes one member of a JSON object, and each get_TYPE() reads one of a reply. */
#define PUT(type, member) put_##type(json, #member, &from->member);
#define GET(type, member) get_##type(reply, #member, &into->member);
#define GETTER(type)                                                                               \
    static void get_##type(const redisReply *reply, struct type *into)                             \
    {                                                                                              \
        MEMBERS_##type(GET)                                                                        \
    }

enum {
    ALONE,
    IN_QUORUM
};

static const struct script {
    const char *operation;
    const char *digest;
    const char *text;
} scripts[OPERATION_COUNT][2] = {
#include "script/scripts.h"
};

static void put_member(struct buffer *json, const char *name, const char *value)
{
    buffer_add_text(json, ",\"");
    buffer_add_text(json, name);
    buffer_add_text(json, "\":");
    buffer_add_text(json, value);
}

static void put_int64_t(struct buffer *json, const char *name, const int64_t *value)
{
    if (*value == ABSENT)
        return;
    char digits[sizeof "-9223372036854775808"];
    format_into(digits, sizeof digits, "%" PRId64, *value);
    put_member(json, name, digits);
}

#define put_millis put_int64_t

static void put_bool(struct buffer *json, const char *name, const bool *value)
{
    if (*value)
        put_member(json, name, "true");
}

/* Not by jansson, which refuses invalid UTF-8. Redis's cjson takes any bytes as they are. */
static void put_string(struct buffer *json, const char *name, const char *text)
{
    if (!text)
        return;
    put_member(json, name, "\"");
    for (; *text; text++) {
        char spelling[sizeof "\\u0000"] = {*text};
        if (*text == '"' || *text == '\\' || (unsigned char)*text < ' ')
            format_into(spelling, sizeof spelling, "\\u%04x", (unsigned char)*text);
        buffer_add_text(json, spelling);
    }
    buffer_add_text(json, "\"");
}

#define put_text(json, name, text) put_string(json, name, *(text))
#define put_enum_outcome(json, name, value) put_string(json, name, outcome_names[*(value)])
#define put_enum_holder_kind(json, name, value) put_string(json, name, holder_kind_names[*(value)])

static void put_struct_origin(struct buffer *json, const char *name, const struct origin *from)
{
    (void)name;
    MEMBERS_origin(PUT)
}

static void put_struct_run(struct buffer *json, const char *name, const struct run *from)
{
    (void)name;
    MEMBERS_run(PUT)
}

static void put_struct_sighting(struct buffer *json, const char *name, const struct sighting *from)
{
    (void)name;
    if (from->identity > 0) {
        MEMBERS_sighting(PUT)
    }
}

static void put_caller(struct buffer *json, const struct caller *from)
{
    if (from->id) {
        MEMBERS_caller(PUT)
    } else {
        PUT(int64_t, url_number)
        PUT(bool, has_queue)
        PUT(bool, has_server_facts)
        PUT(int64_t, server_time_us)
        PUT(text, server_info)
        PUT(struct_sighting, sighting)
        PUT(text, tick_field)
    }
}

#define PUT_REQUEST(OPERATION, name)                                                               \
    if (request->operation == OPERATION_##OPERATION) {                                             \
        const struct name##_request *from = &request->name;                                        \
        MEMBERS_##name##_request(PUT)                                                              \
    }

static void put_request(struct buffer *json, const struct request *request)
{
    PUT_REQUEST(ACQUIRE, acquire)
    PUT_REQUEST(RENEW, renew)
    PUT_REQUEST(RELEASE, release)
    PUT_REQUEST(WITHDRAW, withdraw)
    PUT_REQUEST(TOKEN, token)
    PUT_REQUEST(REVOKE, revoke)
    PUT_REQUEST(INSPECT, inspect)
    PUT_REQUEST(PAUSE, pause)
    PUT_REQUEST(SYNC, sync)
    PUT_REQUEST(RESTORE, restore)
    PUT_REQUEST(PATTERNS, patterns)
}

static char *to_json(const char *operation, const struct request *request)
{
    struct buffer json = {0};
    /* The script does not need its own name, but whoever reads MONITOR or SLOWLOG does. */
    buffer_add_text(&json, "{\"operation\":\"");
    buffer_add_text(&json, operation);
    buffer_add_text(&json, "\"");
    put_caller(&json, &request->caller);
    put_request(&json, request);
    buffer_add(&json, "}", sizeof "}");
    return json.bytes;
}

struct command codec_encode(const struct request *request)
{
    static const char **words;
    static char *text;
    static char key_count[sizeof "18446744073709551615"];
    const struct keys *keys = request->keys;
    free(text);
    free(words);
    words = xcalloc(request->wake_keys.count + 9, sizeof *words);
    const char **word = words;
    if (request->operation == OPERATION_SLEEP) {
        text = xformat("%.3f", (double)request->sleep.timeout / SECOND);
        *word++ = "BLPOP";
        *word++ = request->sleep.wake_key;
        *word++ = text;
        return (struct command){.words = words, .blocks_for = request->sleep.timeout};
    }
    const struct script *script =
        &scripts[request->operation][request->caller.url_number == ABSENT ? ALONE : IN_QUORUM];
    const char *operation = script->operation;
    if (request->caller.is_step)
        script = &scripts[OPERATION_STEP][request->caller.url_number == ABSENT ? ALONE : IN_QUORUM];
    *word++ = request->is_read_only ? "EVALSHA_RO" : "EVALSHA";
    *word++ = script->digest;
    *word++ = key_count;
    *word++ = request->common_key ? request->common_key : keys->lock;
    if (!request->common_key)
        *word++ = keys->state;
    if (request->caller.has_queue) {
        *word++ = keys->order;
        *word++ = keys->alive;
    }
    for (size_t i = 0; i < request->wake_keys.count; i++)
        *word++ = request->wake_keys.all[i];
    format_into(key_count, sizeof key_count, "%td", word - words - 3);
    *word = text = to_json(operation, request);
    return (struct command){.words = words, .script = script->text};
}

static void get_int64_t(const redisReply *reply, const char *name, int64_t *into)
{
    *into = reply_number(reply_field(reply, name), ABSENT);
}

#define get_millis get_int64_t

static void get_bool(const redisReply *reply, const char *name, bool *into)
{
    *into = reply_field(reply, name) != NULL;
}

static void get_text(const redisReply *reply, const char *name, char **into)
{
    const char *text = reply_text(reply_field(reply, name));
    *into = text ? xstrdup(text) : NULL;
}

#define CHOICE(names, reply, name) reply_choice(reply_field(reply, name), names, COUNT(names))
#define get_enum_outcome(reply, name, into)                                                        \
    *(into) = (enum outcome)CHOICE(outcome_names, reply, name)
#define get_enum_holder_kind(reply, name, into)                                                    \
    *(into) = (enum holder_kind)CHOICE(holder_kind_names, reply, name)
#define get_struct_origin(reply, name, into) get_origin(reply, into)
#define get_struct_run(reply, name, into) get_run(reply, into)
#define get_struct_holder(reply, name, into) get_holder(reply_field(reply, name), into)
#define get_struct_conflict(reply, name, into) get_conflict(reply_field(reply, name), into)

GETTER(sighting)
GETTER(conflict)
GETTER(former_schedule)
GETTER(origin)
GETTER(run)
GETTER(record)
GETTER(holder)
GETTER(waiter)
GETTER(pattern)

#define LIST_GETTER(item)                                                                          \
    static void get_struct_##item##s(const redisReply *reply, const char *name,                    \
                                     struct item##s *into)                                         \
    {                                                                                              \
        const redisReply *list = reply_field(reply, name);                                         \
        for (size_t i = 0; i < reply_count(list); i++) {                                           \
            struct item one;                                                                       \
            get_##item(reply_element(list, i), &one);                                              \
            item##s_add(into, one);                                                                \
        }                                                                                          \
    }

LIST_GETTER(record)
LIST_GETTER(holder)
LIST_GETTER(waiter)
LIST_GETTER(pattern)
LIST_GETTER(former_schedule)

static void get_struct_texts(const redisReply *reply, const char *name, struct texts *into)
{
    const redisReply *list = reply_field(reply, name);
    for (size_t i = 0; i < reply_count(list); i++) {
        const char *text = reply_text(reply_element(list, i));
        if (text) {
            into->all = xgrow(into->all, into->count, sizeof *into->all);
            into->all[into->count++] = xstrdup(text);
        }
    }
}

GETTER(acquire_reply)
GETTER(renew_reply)
GETTER(token_reply)
GETTER(revoke_reply)
GETTER(inspect_reply)
GETTER(sync_reply)
GETTER(patterns_reply)

struct reply codec_decode(enum operation operation, const redisReply *reply)
{
    static const char *const verdicts[] = {VERDICT_NAMES};
    if (operation == OPERATION_SLEEP)
        return (struct reply){.verdict = VERDICT_YES};
    struct reply decoded = {.verdict = (enum verdict)CHOICE(verdicts, reply, "verdict")};
    get_text(reply, "server", &decoded.server);
    get_bool(reply, "is_unsure", &decoded.is_unsure);
    get_bool(reply, "is_binding", &decoded.is_binding);
    get_bool(reply, "knows_of_binding", &decoded.knows_of_binding);
    get_bool(reply, "is_deserted", &decoded.is_deserted);
    get_struct_texts(reply, "wake_keys", &decoded.wake_keys);
    get_text(reply, "target", &decoded.target);
    get_int64_t(reply, "version", &decoded.version);
    get_bool(reply, "needs_confirmation", &decoded.needs_confirmation);
    get_text(reply, "hold_copy", &decoded.hold_copy);
    get_sighting(reply, &decoded.sighting);
    get_bool(reply, "should_share", &decoded.should_share);
    get_bool(reply, "is_past_callers_word", &decoded.is_past_callers_word);
    get_text(reply, "memento", &decoded.memento);
    get_int64_t(reply, "memento_rank", &decoded.memento_rank);
    get_int64_t(reply, "memento_life", &decoded.memento_life);
    get_bool(reply, "is_memento_early", &decoded.is_memento_early);
    get_bool(reply, "had_forgotten", &decoded.had_forgotten);
    if (operation == OPERATION_ACQUIRE)
        get_acquire_reply(reply, &decoded.acquire);
    else if (operation == OPERATION_RENEW)
        get_renew_reply(reply, &decoded.renew);
    else if (operation == OPERATION_TOKEN)
        get_token_reply(reply, &decoded.token);
    else if (operation == OPERATION_REVOKE)
        get_revoke_reply(reply, &decoded.revoke);
    else if (operation == OPERATION_INSPECT)
        get_inspect_reply(reply, &decoded.inspect);
    else if (operation == OPERATION_SYNC)
        get_sync_reply(reply, &decoded.sync);
    else if (operation == OPERATION_PATTERNS)
        get_patterns_reply(reply, &decoded.patterns);
    return decoded;
}

void reply_free(struct reply *reply)
{
    inspect_reply_free(&reply->inspect);
    patterns_free(&reply->patterns.patterns);
    free(reply->hold_copy);
    free(reply->memento);
    conflict_free(&reply->acquire.conflict);
    free(reply->server);
    free(reply->target);
    for (size_t i = 0; i < reply->wake_keys.count; i++)
        free(reply->wake_keys.all[i]);
    free(reply->wake_keys.all);
    free(reply->acquire.next_wake_key);
    free(reply->sync.summary);
    free(reply->sync.epoch);
    holder_free(&reply->acquire.holder);
    holder_free(&reply->token.holder);
    holder_free(&reply->revoke.holder);
    *reply = (struct reply){0};
}
