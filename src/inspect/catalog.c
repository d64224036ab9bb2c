#include "inspect/catalog.h"

#include "output/message.h"
#include "output/remedy.h"
#include "redis/shards.h"
#include "run/session.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

struct search {
    const struct settings *settings;
    struct session session;
    const char *prefix;
    const char *glob;
    char *pattern;
    struct inspect_request request;
    bool is_read_only;
    struct shards shards;
    struct fault faults[MAX_SERVERS];
    struct failure failure;
    struct catalog catalog;
    uint16_t *witnesses; /* for each view, a bit for each server that has reported on it */
};

/* A search's work on one shard. */
struct shard_search {
    struct search *search;
    const struct shard *shard;
    char cursor[32];
    size_t *views;
};

static void add_view(struct catalog *catalog, const char *name)
{
    catalog->views = xgrow(catalog->views, catalog->count, sizeof *catalog->views);
    catalog->views[catalog->count++] = (struct view){.name = xstrdup(name)};
}

static void ask_for_keys(struct batch *batch, size_t index)
{
    (void)index;
    const struct shard_search *work = batch->context;
    const char *const words[] = {"SCAN",  work->cursor, "MATCH", work->search->pattern,
                                 "COUNT", "1000",       NULL};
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
    for (size_t i = 0; i < reply_count(keys); i++) {
        const redisReply *key = reply_element(keys, i);
        const char *name = reply_text(key) ? keys_name(search->prefix, key->str, key->len) : NULL;
        if (name && (fnmatch(search->glob, name, 0) == 0 || strcmp(search->glob, name) == 0))
            add_view(&search->catalog, name);
    }
    format_into(work->cursor, sizeof work->cursor, "%s", cursor);
    batch->count += strcmp(cursor, "0") != 0;
    return true;
}

static void plan_scan(struct batch *batch, struct shard_search *work)
{
    format_into(work->cursor, sizeof work->cursor, "0");
    batch->count = 1;
    batch->send = ask_for_keys;
    batch->receive = read_keys;
}

static void ask_for_state(struct batch *batch, size_t index)
{
    const struct shard_search *work = batch->context;
    const struct search *search = work->search;
    struct keys keys = keys_new(search->prefix, search->catalog.views[work->views[index]].name);
    /* Once is enough to learn which server this is. */
    const bool identifies = search->session.quorum.count > 1 && index == 0;
    const struct request request = {.operation = OPERATION_INSPECT,
                                    .keys = &keys,
                                    .is_read_only = search->is_read_only,
                                    .caller.has_queue =
                                        search->session.quorum.count == 1 && !batch->fault.kind,
                                    .caller.via = identifies ? (int64_t)batch->group : ABSENT,
                                    .inspect = search->request};
    session_send(batch->link, request, 0);
    keys_free(&keys);
}

/* A server that is listed twice reports twice. */
static bool is_new_witness(const struct quorum *quorum, uint16_t *witnesses, size_t server)
{
    for (size_t i = 0; i < quorum->count; i++)
        if ((*witnesses >> i & 1) &&
            vote_same_server(&quorum->ballots[i], &quorum->ballots[server]))
            return false;
    *witnesses |= (uint16_t)(1U << server);
    return true;
}

/* As trust.is_sure() in the script, which would need a call of INFO for each lock. */
static bool is_sure(const struct quorum *quorum, size_t server, const char *sure_for)
{
    const char *lifetime = quorum->ballots[server].server;
    return quorum->count == 1 ||
           (sure_for && (strlen(sure_for) != strlen(lifetime) || strcmp(sure_for, lifetime) == 0));
}

static bool read_state(struct batch *batch, size_t index, struct response *response)
{
    const struct shard_search *work = batch->context;
    struct search *search = work->search;
    struct quorum *quorum = &search->session.quorum;
    struct event event = session_decode(batch->link, OPERATION_INSPECT, response);
    batch->fault = event.fault;
    if (event.fault.kind)
        return false;
    if (index == 0 && quorum->count > 1) {
        link_peer(batch->link, event.peer);
        vote_identify(&quorum->ballots[batch->group], event.reply.server, event.peer);
    }
    if (is_new_witness(quorum, &search->witnesses[work->views[index]], batch->group))
        view_add(&search->catalog.views[work->views[index]], &event.reply.inspect,
                 is_sure(quorum, batch->group, event.reply.inspect.sure_for));
    reply_free(&event.reply);
    return true;
}

static void plan_inspection(struct batch *batch, struct shard_search *work)
{
    const struct search *search = work->search;
    work->views = xcalloc(search->catalog.count, sizeof *work->views);
    for (size_t i = 0; i < search->catalog.count; i++) {
        char *key = xformat("%s%s", search->prefix, search->catalog.views[i].name);
        if (shard_has(work->shard, cluster_slot(key)))
            work->views[batch->count++] = i;
        free(key);
    }
    batch->send = ask_for_state;
    batch->receive = read_state;
}

/* Sets the failure unless a majority of servers is still with us. Returns that majority. */
static size_t take_stock(struct search *search)
{
    struct quorum *quorum = &search->session.quorum;
    for (size_t i = 0; i < quorum->count; i++)
        quorum->ballots[i].vote = search->faults[i].kind ? VOTE_FAILING : VOTE_YES;
    const struct tally tally = quorum_tally(quorum);
    if (!vote_is_quorate(&tally))
        search->failure = failure_from_faults(search->faults, quorum->count);
    return tally.majority;
}

/* With `hears_out`, gives the servers that timed out before another moment, and asks no others. */
static size_t on_all_shards(struct search *search, bool hears_out,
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
    const size_t servers = search->session.quorum.count;
    const millis timeout = session_timeout(search->settings);
    batch_run(batches, count, hears_out ? servers : servers / 2 + 1,
              hears_out ? millis_min(SECOND, timeout / 2) : timeout);
    for (size_t i = 0; i < count; i++) {
        if (!batch_is_complete(&batches[i]))
            search->faults[batches[i].group] = batches[i].fault;
        free(works[i].views);
    }
    free(works);
    free(batches);
    return take_stock(search);
}

static void inspect(struct search *search)
{
    search->witnesses = xcalloc(search->catalog.count, sizeof *search->witnesses);
    const size_t majority = on_all_shards(search, false, plan_inspection);
    /* Where a majority rests on unsure servers, the only witness may be a slow one. */
    bool is_in_doubt = false;
    for (size_t i = 0; i < search->catalog.count; i++)
        is_in_doubt |= search->catalog.views[i].sure_on < majority;
    if (is_in_doubt && !search->failure.reason)
        on_all_shards(search, true, plan_inspection);
    for (size_t i = 0; i < search->catalog.count; i++)
        view_settle(&search->catalog.views[i], majority);
    free(search->witnesses);
}

static struct catalog finish(struct search *search)
{
    shards_free(&search->shards);
    session_close(&search->session);
    free(search->pattern);
    search->catalog.failure = search->failure;
    return search->catalog;
}

static struct catalog look_up(struct search search)
{
    session_open(&search.session, search.settings);
    search.shards = shards_assume(search.session.links, search.settings->servers.count);
    add_view(&search.catalog, search.settings->terms.name);
    inspect(&search);
    return finish(&search);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct view *)a)->name, ((const struct view *)b)->name);
}

/* Drops repeated names, and with `only_known` the locks that expired since the scan. */
static void weed(struct catalog *catalog, bool only_known)
{
    size_t kept = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        struct view *view = &catalog->views[i];
        if ((kept && by_name(&catalog->views[kept - 1], view) == 0) ||
            (only_known && !view->is_known))
            view_free(view);
        else
            catalog->views[kept++] = *view;
    }
    catalog->count = kept;
}

static struct catalog look_through(struct search search)
{
    const struct settings *settings = search.settings;
    const size_t servers = settings->servers.count;
    search.pattern = keys_pattern(search.prefix);
    struct catalog *catalog = &search.catalog;
    session_open(&search.session, settings);
    search.shards = shards_find(search.session.links, servers, servers / 2 + 1,
                                session_timeout(settings), search.faults);
    on_all_shards(&search, false, plan_scan);
    if (!search.failure.reason && catalog->count) {
        qsort(catalog->views, catalog->count, sizeof *catalog->views, by_name);
        weed(catalog, false);
        inspect(&search);
        weed(catalog, true);
    }
    return finish(&search);
}

/* Redis 7 takes a script to write its keys unless it is called as read-only, and 6.2 has no such
 * call. So that is the second try. */
static struct catalog as_permitted(struct catalog (*look)(struct search), struct search search)
{
    search.prefix = search.settings->terms.prefix;
    struct catalog first = look(search);
    if (first.failure.fault.reason != REASON_NO_PERMISSION)
        return first;
    search.is_read_only = true;
    struct catalog second = look(search);
    catalog_free(second.failure.reason ? &second : &first);
    return second.failure.reason ? first : second;
}

struct catalog catalog_try_one(const struct settings *settings, struct inspect_request request)
{
    return as_permitted(look_up, (struct search){.settings = settings, .request = request});
}

struct catalog catalog_try_all(const struct settings *settings, const char *glob)
{
    return as_permitted(
        look_through, (struct search){.settings = settings, .glob = glob, .request.run_count = 1});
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
        give_up(&catalog, remedy_tell(&catalog.failure, &settings->servers));
    if (catalog.views->is_unreadable)
        give_up(&catalog, catalog_tell_unreadable(catalog.views));
    return catalog;
}

struct catalog catalog_all(const struct settings *settings, const char *glob)
{
    struct catalog catalog = catalog_try_all(settings, glob);
    if (catalog.failure.reason)
        give_up(&catalog, remedy_tell(&catalog.failure, &settings->servers));
    return catalog;
}

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++)
        view_free(&catalog->views[i]);
    free(catalog->views);
}
