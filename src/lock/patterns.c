#include "lock/patterns.h"

#include "base/buffer.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

bool glob_covers(const char *glob, const char *text)
{
    return strcmp(glob, text) == 0 || fnmatch(glob, text, 0) == 0;
}

millis pause_time_left(const struct holder *pause)
{
    return pause->expires_in == ABSENT ? FOREVER : pause->expires_in;
}

static void pattern_free(struct pattern *pattern)
{
    free(pattern->glob);
    free(pattern->copy);
    holder_free(&pattern->pause);
    *pattern = (struct pattern){0};
}

void patterns_add(struct patterns *patterns, struct pattern pattern)
{
    patterns->all = xgrow(patterns->all, patterns->count, sizeof pattern);
    patterns->all[patterns->count++] = pattern;
}

void patterns_free(struct patterns *patterns)
{
    for (size_t i = 0; i < patterns->count; i++)
        pattern_free(&patterns->all[i]);
    free(patterns->all);
    *patterns = (struct patterns){0};
}

static struct request compose(void *context, size_t server, const struct moment *now)
{
    (void)server, (void)now;
    const struct pattern_book *book = context;
    const struct pattern_order *order = &book->order;
    struct request request = {.operation = OPERATION_PATTERNS,
                              .common_key = book->key,
                              .is_read_only = book->is_read_only};
    if (book->state == PATTERNS_WRITING) {
        request.caller = order->caller;
        request.caller.has_queue = false;
        request.caller.version = book->version;
        request.patterns =
            (struct patterns_request){.copies = book->copies,
                                      .endings = book->endings,
                                      .glob = order->pause_for == ABSENT ? NULL : order->glob,
                                      .pause_for = order->pause_for};
    }
    return request;
}

/* Any one server may be the last that knows of a pattern, so slow ones are heard out. */
static void ask(struct pattern_book *book, enum patterns_state state, const struct moment *now)
{
    book->state = state;
    const struct question question = {.compose = compose,
                                      .context = book,
                                      .until = now->time + book->timeout,
                                      .linger = state == PATTERNS_READING
                                                    ? millis_min(SECOND, book->timeout / 2)
                                                    : UNATTENDED_LINGER,
                                      .lingers_for_all = book->order.glob || book->only_looks};
    client_ask(book->client, &question, now);
}

static struct pattern *find(const struct patterns *patterns, const char *glob)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (strcmp(patterns->all[i].glob, glob) == 0)
            return &patterns->all[i];
    return NULL;
}

/* Takes over the newest of each pattern in `theirs`. Returns whether any was not as we had it. */
static bool merge(struct patterns *ours, struct patterns *theirs)
{
    bool differs = ours->count != theirs->count;
    for (struct pattern *pattern = theirs->all; pattern < theirs->all + theirs->count; pattern++) {
        if (!pattern->glob || !pattern->copy)
            continue;
        struct pattern *known = find(ours, pattern->glob);
        differs |= !known || known->version != pattern->version;
        if (!known) {
            patterns_add(ours, *pattern);
            *pattern = (struct pattern){0};
        } else if (pattern->version > known->version) {
            const struct pattern older = *known;
            *known = *pattern;
            *pattern = older;
        }
    }
    return differs;
}

/* Returns whether the servers differ. */
static bool take_replies(struct pattern_book *book)
{
    bool differ = false;
    bool is_first = true;
    for (size_t i = 0; i < book->client->count; i++) {
        struct reply *reply = &book->client->servers[i].reply;
        if (reply->verdict != VERDICT_YES)
            continue;
        differ |= merge(&book->patterns, &reply->patterns.patterns) && !is_first;
        book->version = millis_max(book->version, reply->version);
        is_first = false;
    }
    return differ;
}

static bool is_ended_by(const struct pattern_order *order, const struct pattern *pattern)
{
    return order->glob && order->pause_for == ABSENT && pattern_stands(pattern) &&
           glob_covers(order->glob, pattern->glob);
}

/* A JSON array of the patterns' copies: of those that the order ends, or of the others. */
static char *list_copies(const struct pattern_book *book, bool of_endings)
{
    struct buffer list = {0};
    for (size_t i = 0; i < book->patterns.count; i++) {
        if (is_ended_by(&book->order, &book->patterns.all[i]) == of_endings) {
            buffer_add_text(&list, list.end ? "," : "[");
            buffer_add_text(&list, book->patterns.all[i].copy);
        }
    }
    buffer_add_text(&list, list.end ? "]" : "[]");
    buffer_add(&list, "", 1);
    return list.bytes;
}

static void on_reading(struct pattern_book *book, const struct moment *now)
{
    const bool differ = take_replies(book);
    size_t standing = 0;
    bool has_order = book->order.glob && book->order.pause_for != ABSENT;
    for (size_t i = 0; i < book->patterns.count; i++)
        standing += pattern_stands(&book->patterns.all[i]) && has_order &&
                    strcmp(book->patterns.all[i].glob, book->order.glob) != 0;
    for (size_t i = 0; i < book->patterns.count; i++)
        has_order |= is_ended_by(&book->order, &book->patterns.all[i]);
    book->is_full = standing >= MOST_PATTERNS;
    book->state = PATTERNS_DONE;
    if ((has_order || differ) && !book->only_looks && !book->is_full) {
        book->copies = list_copies(book, false);
        book->endings = list_copies(book, true);
        ask(book, PATTERNS_WRITING, now);
    }
}

static void on_failure(struct pattern_book *book, const struct moment *now)
{
    const struct failure failure = client_failure(book->client);
    /* A repair that fails is left to the next reader. */
    if (book->state == PATTERNS_READING || book->order.glob)
        book->failure = failure;
    book->state = PATTERNS_DONE;
    if (book->only_looks && !book->is_read_only && failure.fault.reason == REASON_NO_PERMISSION) {
        book->is_read_only = true;
        book->failure = (struct failure){0};
        ask(book, PATTERNS_READING, now);
    }
}

bool patterns_step(struct pattern_book *book, struct moment *now)
{
    if (book->state == PATTERNS_NEW) {
        book->key = keys_common(book->prefix, KEY_PATTERNS, "");
        ask(book, PATTERNS_READING, now);
    }
    while (book->state != PATTERNS_DONE) {
        client_be_patient(book->client, 0);
        if (!client_step(book->client, now))
            return false;
        if (book->client->result != RESULT_WON)
            on_failure(book, now);
        else if (book->state == PATTERNS_READING)
            on_reading(book, now);
        else
            book->state = PATTERNS_DONE;
    }
    return true;
}

const struct pattern *patterns_covering(const struct pattern_book *book, const char *name)
{
    const struct pattern *found = NULL;
    for (size_t i = 0; i < book->patterns.count; i++) {
        const struct pattern *pattern = &book->patterns.all[i];
        if (pattern_stands(pattern) && glob_covers(pattern->glob, name) &&
            (!found || pause_time_left(&pattern->pause) > pause_time_left(&found->pause)))
            found = pattern;
    }
    return found;
}

void pattern_book_free(struct pattern_book *book)
{
    patterns_free(&book->patterns);
    free(book->key);
    free(book->copies);
    free(book->endings);
    *book = (struct pattern_book){0};
}
