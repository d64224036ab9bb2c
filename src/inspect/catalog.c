#include "inspect/catalog.h"

#include "inspect/connect.h"
#include "inspect/look.h"
#include "output/message.h"
#include "output/remedy.h"
#include "redis/shards.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

enum {
    /* How many keys one SCAN examines. Redis takes about 20 ms for the most, and a million then
     * need under 70 round trips. Pages are smaller where their replies would be too large. */
    FIRST_PAGE = 2000,
    LARGEST_PAGE = 15000,
    PAGE_BYTES = 1 << 20,
    /* For this many locks, a quorum's server is asked for its INFO once, and not by each script. */
    MANY_LOCKS = 16,
};

struct search {
    const struct settings *settings;
    struct session session;
    const char *prefix;
    const char *glob;
    char *pattern;
    bool is_read_only;
    struct shards shards;
    struct fault faults[MAX_SERVERS];
    struct failure failure;
    struct catalog catalog;
    size_t first_unread;     /* of the views */
    struct reports *reports; /* for each view */
};

/* A search's work on one shard. */
struct shard_search {
    struct search *search;
    const struct shard *shard;
    char cursor[32];
    size_t page;
    size_t *views;
};

static void add_view(struct catalog *catalog, const char *name)
{
    catalog->views = xgrow(catalog->views, catalog->total, sizeof *catalog->views);
    catalog->views[catalog->total++] = (struct view){.name = xstrdup(name)};
}

/* Adds an empty view for each job that one of the views waits for, and that has none yet. */
static void add_awaited(struct catalog *catalog)
{
    for (size_t i = 0, known = catalog->total; i < known; i++) {
        for (size_t j = 0; j < catalog->views[i].asks.awaited_count; j++) {
            const char *name = catalog->views[i].asks.awaited[j].name;
            size_t other = 0;
            while (other < catalog->total && strcmp(catalog->views[other].name, name) != 0)
                other++;
            if (other == catalog->total)
                add_view(catalog, name);
        }
    }
}

static void ask_for_keys(struct batch *batch, size_t index)
{
    (void)index;
    const struct shard_search *work = batch->context;
    char page[32];
    format_into(page, sizeof page, "%zu", work->page);
    const char *const words[] = {"SCAN",  work->cursor, "MATCH", work->search->pattern,
                                 "COUNT", page,         NULL};
    link_send(batch->link, &(struct command){.words = words});
}

static bool read_keys(struct batch *batch, size_t index, struct response *response)
{
    (void)index;
    struct shard_search *work = batch->context;
    struct search *search = work->search;
    const redisReply *reply = response->reply;
    const char *cursor = reply_text(reply_element(reply, 0));
    const redisReply *keys = reply_element(reply, 1);
    if (!cursor || !keys)
        return false;
    size_t bytes = 1;
    for (size_t i = 0; i < reply_count(keys); i++) {
        const redisReply *key = reply_element(keys, i);
        bytes += key->len;
        const char *name = reply_text(key) ? keys_name(search->prefix, key->str, key->len) : NULL;
        if (name && (fnmatch(search->glob, name, 0) == 0 || strcmp(search->glob, name) == 0))
            add_view(&search->catalog, name);
    }
    format_into(work->cursor, sizeof work->cursor, "%s", cursor);
    const uint64_t fitting = (uint64_t)work->page * PAGE_BYTES / bytes + 1;
    work->page = fitting < LARGEST_PAGE ? (size_t)fitting : LARGEST_PAGE;
    batch->count += strcmp(cursor, "0") != 0;
    return true;
}

static void plan_scan(struct batch *batch, struct shard_search *work)
{
    format_into(work->cursor, sizeof work->cursor, "0");
    work->page = FIRST_PAGE;
    batch->count = 1;
    batch->send = ask_for_keys;
    batch->receive = read_keys;
}

static void ask_for_state(struct batch *batch, size_t index)
{
    const struct shard_search *work = batch->context;
    const struct search *search = work->search;
    const struct rules *rules = search->session.client.rules;
    struct keys keys = keys_new(search->prefix, search->catalog.views[work->views[index]].name);
    const struct request request = {.operation = OPERATION_INSPECT,
                                    .keys = &keys,
                                    .is_read_only = search->is_read_only,
                                    .caller.has_queue = rules->has_queue && !batch->fault.kind,
                                    .caller.url_number =
                                        rules->identifies_servers ? (int64_t)batch->group : ABSENT,
                                    .inspect = LISTING_REQUEST};
    session_send(batch->link, request, 0);
    keys_free(&keys);
}

static bool read_state(struct batch *batch, size_t index, struct response *response)
{
    const struct shard_search *work = batch->context;
    struct search *search = work->search;
    struct client *client = &search->session.client;
    struct event event = session_decode(batch->link, OPERATION_INSPECT, response);
    batch->fault = event.fault;
    if (event.fault.kind)
        return false;
    if (index == 0 && client->rules->identifies_servers) {
        link_peer(batch->link, event.peer);
        client_identify(client, batch->group, &event);
    }
    /* A server that is heard out is asked again for what it has reported already. */
    struct inspect_reply **report = &search->reports[work->views[index]].of[batch->group];
    if (!*report) {
        *report = xcalloc(1, sizeof **report);
        **report = event.reply.inspect;
        event.reply.inspect = (struct inspect_reply){0};
    }
    reply_free(&event.reply);
    return true;
}

static void plan_inspection(struct batch *batch, struct shard_search *work)
{
    const struct search *search = work->search;
    work->views = xcalloc(search->catalog.total, sizeof *work->views);
    for (size_t i = search->first_unread; i < search->catalog.total; i++) {
        char *key = xformat("%s%s", search->prefix, search->catalog.views[i].name);
        if (shard_has(work->shard, cluster_slot(key)))
            work->views[batch->count++] = i;
        free(key);
    }
    if (batch->count >= MANY_LOCKS && search->session.client.rules->identifies_servers)
        link_want_facts(batch->link);
    batch->send = ask_for_state;
    batch->receive = read_state;
}

static void check_enough_servers(struct search *search)
{
    const struct client *client = &search->session.client;
    bool is_up[MAX_SERVERS];
    for (size_t i = 0; i < client->count; i++)
        is_up[i] = !search->faults[i].kind;
    if (!client->rules->are_enough(client, is_up))
        search->failure = failure_from_faults(search->faults, client->count);
}

/* With `hears_out`, gives the servers that timed out before another moment, and asks no others. */
static void on_all_shards(struct search *search, bool hears_out,
                          void (*plan)(struct batch *, struct shard_search *))
{
    struct batch *batches = xcalloc(search->shards.count, sizeof *batches);
    struct shard_search *works = xcalloc(search->shards.count, sizeof *works);
    size_t count = 0;
    for (size_t i = 0; i < search->shards.count; i++) {
        const struct shard *shard = &search->shards.all[i];
        if (search->faults[shard->server].kind != (hears_out ? FAULT_TRANSIENT : FAULT_NONE))
            continue;
        works[count] = (struct shard_search){.search = search, .shard = shard};
        batches[count] =
            (struct batch){.link = shard->link, .group = shard->server, .context = &works[count]};
        plan(&batches[count], &works[count]);
        count++;
    }
    const size_t servers = search->session.client.count;
    const millis timeout = session_timeout(search->settings->redis_timeout);
    batch_run(batches, count, hears_out ? servers : servers / 2 + 1,
              hears_out ? look_hearing(timeout) : timeout);
    for (size_t i = 0; i < count; i++) {
        if (!batch_is_complete(&batches[i]))
            search->faults[batches[i].group] = batches[i].fault;
        free(works[i].views);
    }
    free(works);
    free(batches);
    check_enough_servers(search);
}

static void inspect(struct search *search)
{
    const struct client *client = &search->session.client;
    search->reports = xcalloc(search->catalog.total, sizeof *search->reports);
    on_all_shards(search, false, plan_inspection);
    bool is_in_doubt = false;
    for (size_t i = search->first_unread; i < search->catalog.total; i++)
        is_in_doubt |= client->rules->is_in_doubt(client, &search->reports[i]);
    if (is_in_doubt && !search->failure.reason)
        on_all_shards(search, true, plan_inspection);
    for (size_t i = search->first_unread; i < search->catalog.total; i++) {
        struct reports *reports = &search->reports[i];
        view_fill(&search->catalog.views[i], client->rules->reconcile(client, reports));
        for (size_t server = 0; server < client->count; server++) {
            if (reports->of[server])
                reply_free(&(struct reply){.inspect = *reports->of[server]});
            free(reports->of[server]);
        }
    }
    free(search->reports);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct view *)a)->name, ((const struct view *)b)->name);
}

/* Drops repeated names, and with `only_known` the locks that expired since the scan. */
static void weed(struct catalog *catalog, bool only_known)
{
    size_t kept = 0;
    for (size_t i = 0; i < catalog->total; i++) {
        struct view *view = &catalog->views[i];
        if ((kept && by_name(&catalog->views[kept - 1], view) == 0) ||
            (only_known && !view->is_known))
            view_free(view);
        else
            catalog->views[kept++] = *view;
    }
    catalog->count = catalog->total = kept;
}

static struct catalog look_through(struct search search)
{
    const struct settings *settings = search.settings;
    const size_t servers = settings->servers.count;
    search.pattern = keys_pattern(search.prefix);
    struct catalog *catalog = &search.catalog;
    connect_session(&search.session, settings);
    search.shards = shards_find(search.session.links, servers, servers / 2 + 1,
                                session_timeout(settings->redis_timeout), search.faults);
    if (strpbrk(search.glob, "*?[\\"))
        on_all_shards(&search, false, plan_scan);
    else if (!keys_check_name(search.glob, strlen(search.glob)))
        add_view(catalog, search.glob);
    check_enough_servers(&search);
    if (!search.failure.reason && catalog->total) {
        qsort(catalog->views, catalog->total, sizeof *catalog->views, by_name);
        weed(catalog, false);
        inspect(&search);
        weed(catalog, true);
    }
    while (!search.failure.reason) {
        search.first_unread = catalog->total;
        add_awaited(catalog);
        if (search.first_unread == catalog->total)
            break;
        inspect(&search);
    }
    views_link(catalog->views, catalog->total);
    shards_free(&search.shards);
    session_close(&search.session);
    free(search.pattern);
    catalog->failure = search.failure;
    return *catalog;
}

/* As in look.c, a user who may not write gets a second, read-only try. */
struct catalog catalog_try_all(const struct settings *settings, const char *glob)
{
    struct search search = {.settings = settings, .prefix = settings->terms.prefix, .glob = glob};
    struct catalog first = look_through(search);
    if (first.failure.fault.reason != REASON_NO_PERMISSION)
        return first;
    search.is_read_only = true;
    struct catalog second = look_through(search);
    catalog_free(second.failure.reason ? &second : &first);
    return second.failure.reason ? first : second;
}

static bool step_look(void *look, struct moment *now)
{
    return look_step(look, now);
}

static struct failure look_at(struct view *view, struct session *session,
                              const struct settings *settings, struct inspect_request request)
{
    struct keys keys = keys_new(settings->terms.prefix, view->name);
    session->client.keys = &keys;
    struct look look = {.client = &session->client,
                        .name = view->name,
                        .request = request,
                        .timeout = session_timeout(settings->redis_timeout)};
    session_run(session, 1, &(struct task){.context = &look, .step = step_look});
    session->client.keys = NULL;
    keys_free(&keys);
    view_free(view);
    *view = look.view;
    return look.failure;
}

struct catalog catalog_try_one(const struct settings *settings, struct inspect_request request)
{
    struct catalog catalog = {.count = 1};
    struct session session;
    connect_session(&session, settings);
    add_view(&catalog, settings->terms.name);
    catalog.failure = look_at(catalog.views, &session, settings, request);
    add_awaited(&catalog);
    /* An awaited job that cannot be read excuses nothing, but the lock itself can be shown. */
    for (size_t i = 1; i < catalog.total; i++) {
        if (look_at(&catalog.views[i], &session, settings, (struct inspect_request){0}).reason)
            break;
        add_awaited(&catalog);
    }
    views_link(catalog.views, catalog.total);
    session_close(&session);
    return catalog;
}

static _Noreturn void give_up(struct catalog *catalog, int status)
{
    catalog_free(catalog);
    exit(status);
}

int catalog_tell_unreadable(const struct view *view)
{
    message_error("%s", phrase_unreadable(view->is_newer_layout).text);
    return EX_UNAVAILABLE;
}

struct catalog catalog_one(const struct settings *settings, struct inspect_request request)
{
    struct catalog catalog = catalog_try_one(settings, request);
    if (catalog.failure.reason)
        give_up(&catalog, remedy_report(&catalog.failure));
    if (catalog.views->is_unreadable)
        give_up(&catalog, catalog_tell_unreadable(catalog.views));
    return catalog;
}

struct catalog catalog_all(const struct settings *settings, const char *glob)
{
    struct catalog catalog = catalog_try_all(settings, glob);
    if (catalog.failure.reason)
        give_up(&catalog, remedy_report(&catalog.failure));
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->total; i++)
        view_free(&catalog->views[i]);
    free(catalog->views);
}
