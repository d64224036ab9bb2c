#include "lock/catalog.h"

#include "redis/shards.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

struct search {
    struct quorum *quorum;
    const char *prefix;
    const char *glob;
    char *pattern;
    int64_t runs;
    millis timeout;
    struct shards shards;
    struct fault faults[MAX_SERVERS];
    struct catalog catalog;
    uint16_t *witnesses; /* for each view, a bit for each server that has reported on it */
};

/* A search's work on one shard. */
struct task {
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
    const struct task *task = batch->context;
    const char *const words[] = {"SCAN",  task->cursor, "MATCH", task->search->pattern,
                                 "COUNT", "1000",       NULL};
    link_send(batch->link, &(struct request){.words = words});
}

static bool read_keys(struct batch *batch, size_t index, const redisReply *reply)
{
    (void)index;
    struct task *task = batch->context;
    struct search *search = task->search;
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
    format_into(task->cursor, sizeof task->cursor, "%s", cursor);
    batch->count += strcmp(cursor, "0") != 0;
    return true;
}

static void plan_scan(struct batch *batch, struct task *task)
{
    format_into(task->cursor, sizeof task->cursor, "0");
    batch->count = 1;
    batch->send = ask_for_keys;
    batch->receive = read_keys;
}

static void ask_for_state(struct batch *batch, size_t index)
{
    const struct task *task = batch->context;
    const struct search *search = task->search;
    struct keys keys = keys_new(search->prefix, search->catalog.views[task->views[index]].name);
    struct call call;
    call_init(&call, SCRIPT_INSPECT, &keys, false);
    call_number(&call, "runs", search->runs);
    /* Once is enough to learn which server this is. */
    if (search->quorum->count > 1 && index == 0)
        call_number(&call, "via", (int64_t)batch->group);
    call_send(&call, batch->link, 0);
    keys_free(&keys);
}

static bool read_state(struct batch *batch, size_t index, const redisReply *reply)
{
    const struct task *task = batch->context;
    const struct search *search = task->search;
    struct ballot *ballots = search->quorum->ballots;
    if (index == 0 && search->quorum->count > 1)
        quorum_identify(&ballots[batch->group], batch->link, reply);
    uint16_t *witnesses = &search->witnesses[task->views[index]];
    for (size_t i = 0; i < search->quorum->count; i++)
        if ((*witnesses >> i & 1) && vote_same_server(&ballots[i], &ballots[batch->group]))
            return true;
    *witnesses |= (uint16_t)(1U << batch->group);
    return view_add(&search->catalog.views[task->views[index]], reply);
}

static void plan_inspection(struct batch *batch, struct task *task)
{
    const struct search *search = task->search;
    task->views = xcalloc(search->catalog.count, sizeof *task->views);
    for (size_t i = 0; i < search->catalog.count; i++) {
        char *key = xformat("%s%s", search->prefix, search->catalog.views[i].name);
        if (shard_has(task->shard, cluster_slot(key)))
            task->views[batch->count++] = i;
        free(key);
    }
    batch->send = ask_for_state;
    batch->receive = read_state;
}

/* Sets the catalog's fault unless a majority of servers is still with us. Returns that majority. */
static size_t take_stock(struct search *search)
{
    struct quorum *quorum = search->quorum;
    for (size_t i = 0; i < quorum->count; i++)
        quorum->ballots[i].vote = search->faults[i].kind ? VOTE_FAILING : VOTE_YES;
    const struct tally tally = quorum_tally(quorum);
    if (!vote_is_quorate(&tally))
        search->catalog.fault = quorum_sum_up(search->faults, quorum->count);
    return tally.majority;
}

static size_t on_all_shards(struct search *search, void (*plan)(struct batch *, struct task *))
{
    struct batch *batches = xcalloc(search->shards.count, sizeof *batches);
    struct task *tasks = xcalloc(search->shards.count, sizeof *tasks);
    size_t count = 0;
    for (size_t i = 0; i < search->shards.count; i++) {
        const struct shard *shard = &search->shards.all[i];
        if (search->faults[shard->server].kind)
            continue;
        tasks[count] = (struct task){.search = search, .shard = shard};
        batches[count] =
            (struct batch){.link = shard->link, .group = shard->server, .context = &tasks[count]};
        plan(&batches[count], &tasks[count]);
        count++;
    }
    batch_run(batches, count, search->quorum->count / 2 + 1, search->timeout);
    for (size_t i = 0; i < count; i++) {
        if (!batch_is_complete(&batches[i]))
            search->faults[batches[i].group] = batches[i].fault;
        free(tasks[i].views);
    }
    free(tasks);
    free(batches);
    return take_stock(search);
}

static void inspect(struct search *search)
{
    search->witnesses = xcalloc(search->catalog.count, sizeof *search->witnesses);
    const size_t majority = on_all_shards(search, plan_inspection);
    for (size_t i = 0; i < search->catalog.count; i++)
        view_settle(&search->catalog.views[i], majority);
    free(search->witnesses);
}

struct catalog catalog_one(struct quorum *quorum, const char *prefix, const char *name,
                           int64_t runs, millis timeout)
{
    struct search search = {.quorum = quorum, .prefix = prefix, .runs = runs, .timeout = timeout};
    search.shards = shards_assume(quorum->links, quorum->count);
    add_view(&search.catalog, name);
    inspect(&search);
    shards_free(&search.shards);
    return search.catalog;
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

struct catalog catalog_all(struct quorum *quorum, const char *prefix, const char *glob,
                           millis timeout)
{
    struct search search = {.quorum = quorum,
                            .prefix = prefix,
                            .glob = glob,
                            .pattern = keys_pattern(prefix),
                            .runs = 1,
                            .timeout = timeout};
    struct catalog *catalog = &search.catalog;
    search.shards =
        shards_find(quorum->links, quorum->count, quorum->count / 2 + 1, timeout, search.faults);
    on_all_shards(&search, plan_scan);
    if (!catalog->fault.kind && catalog->count) {
        qsort(catalog->views, catalog->count, sizeof *catalog->views, by_name);
        weed(catalog, false);
        inspect(&search);
        weed(catalog, true);
    }
    shards_free(&search.shards);
    free(search.pattern);
    return *catalog;
}

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->count; i++)
        view_free(&catalog->views[i]);
    free(catalog->views);
}
