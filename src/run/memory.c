#include "run/memory.h"

#include "lock/session.h"
#include "redis/cluster.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* Redis is in trouble again, and each further job would only cost another timeout. */
    MOST_FAILURES = 3
};

#define SIGHTING_LIFE (400 * DAY)

char *memory_location(const struct url *url)
{
    struct url anonymous = *url;
    anonymous.user = anonymous.password = NULL;
    return url_display(&anonymous);
}

/* A cluster has a server for each shard, so its sightings are kept by the lock's slot. */
static char *key_of_server(const struct memory *memory, const struct lock *lock, size_t server,
                           bool is_shard)
{
    char *url = memory_location(&memory->settings->servers.urls[server]);
    char *key =
        is_shard ? xformat("%s %u", url, cluster_slot(lock->lease.keys.lock)) : xstrdup(url);
    free(url);
    return key;
}

static struct sighting recall_server(const struct memory *memory, const struct lock *lock,
                                     size_t server, bool is_shard)
{
    char *key = key_of_server(memory, lock, server, is_shard);
    struct note note = memory->notebook->read(memory->notebook->context, NOTE_SERVER, key);
    struct sighting sighting = {.is_shard = is_shard};
    if (note.text) {
        char *rest = note.text;
        sighting.identity = strtoll(rest, &rest, 10);
        sighting.first_seen = strtoll(rest, &rest, 10);
        sighting.has_past = strtoll(rest, &rest, 10) != 0;
    }
    note_free(&note);
    free(key);
    return sighting;
}

void memory_recall(struct memory *memory, struct lock *locks, size_t count)
{
    const struct notebook *notebook = memory->notebook;
    if (!notebook)
        return;
    for (size_t i = 0; i < count; i++) {
        struct client *client = locks[i].lease.client;
        for (size_t server = 0; server < client->count; server++) {
            struct sighting sighting = recall_server(memory, &locks[i], server, false);
            if (!sighting.identity)
                sighting = recall_server(memory, &locks[i], server, true);
            client->servers[server].sighting = memory->noted[i][server] = sighting;
        }
    }
    struct note job = notebook->read(notebook->context, NOTE_JOB, locks->terms.name);
    locks->lease.wants_memento = true;
    locks->lease.client->memento = (struct memento){job.text, job.rank, 0};
    memory->noted_rank = job.rank;
    free(job.key);
}

static void note_server(struct memory *memory, const struct lock *lock, size_t server,
                        struct sighting *noted, const struct moment *now)
{
    const struct sighting seen = lock->lease.client->servers[server].sighting;
    if (seen.identity == noted->identity && seen.first_seen == noted->first_seen &&
        seen.has_past == noted->has_past)
        return;
    memory->is_replaced[server] |= noted->identity && noted->identity != seen.identity;
    struct note note = {
        key_of_server(memory, lock, server, seen.is_shard),
        xformat("%" PRId64 " %" PRId64 " %d", seen.identity, seen.first_seen, seen.has_past),
        .expires = now->wall + SIGHTING_LIFE};
    memory->notebook->write(memory->notebook->context, NOTE_SERVER, &note);
    note_free(&note);
    *noted = seen;
}

static void note_job(struct memory *memory, const struct lock *lock, const struct moment *now)
{
    const struct memento *memento = &lock->lease.client->memento;
    if (!memento->text || memento->rank <= memory->noted_rank)
        return;
    struct note note = {xstrdup(lock->terms.name), xstrdup(memento->text), memento->rank,
                        now->wall + memento->life};
    memory->notebook->write(memory->notebook->context, NOTE_JOB, &note);
    note_free(&note);
    memory->noted_rank = memento->rank;
}

static struct request compose_restoration(void *context, size_t server, const struct moment *now)
{
    (void)server;
    (void)now;
    const struct memory *memory = context;
    return (struct request){.operation = OPERATION_RESTORE,
                            .keys = &memory->keys,
                            .restore.memento = memory->jobs.all[memory->jobs.count - 1].text};
}

static void ask_for_next(struct memory *memory, const struct moment *now)
{
    if (!memory->jobs.count)
        return;
    if (!memory->client)
        memory->client = memory->spare.open(memory->spare.context);
    /* A slow server may have answered for the previous job after that was done. */
    free(memory->client->memento.text);
    memory->client->memento.text = NULL;
    keys_free(&memory->keys);
    memory->keys =
        keys_new(memory->settings->terms.prefix, memory->jobs.all[memory->jobs.count - 1].key);
    memory->client->keys = &memory->keys;
    const millis until =
        now->time + session_timeout(memory->settings->redis_timeout) / MOST_FAILURES;
    client_ask(
        memory->client,
        &(struct question){.compose = compose_restoration, .context = memory, .until = until}, now);
}

static void drop_jobs(struct notes *jobs, size_t kept)
{
    while (jobs->count > kept)
        note_free(&jobs->all[--jobs->count]);
    if (!kept) {
        free(jobs->all);
        jobs->all = NULL;
    }
}

/* Redis answers with a new text for a memento that has shown a loss, so that it shows it only once.
 */
static void note_acknowledgement(struct memory *memory, const struct lock *own)
{
    struct note *job = &memory->jobs.all[memory->jobs.count - 1];
    struct memento *answer = &memory->client->memento;
    struct memento *in_use = &own->lease.client->memento;
    if (!answer->text)
        return;
    if (in_use->text && strcmp(in_use->text, job->text) == 0) {
        free(in_use->text);
        in_use->text = xstrdup(answer->text);
    }
    free(job->text);
    job->text = answer->text;
    answer->text = NULL;
    memory->notebook->write(memory->notebook->context, NOTE_JOB, job);
}

static bool put_back(struct memory *memory, const struct lock *own, struct moment *now)
{
    while (memory->jobs.count) {
        if (!client_step(memory->client, now))
            return false;
        note_acknowledgement(memory, own);
        memory->failures += memory->client->result == RESULT_OPEN;
        drop_jobs(&memory->jobs, memory->failures < MOST_FAILURES ? memory->jobs.count - 1 : 0);
        ask_for_next(memory, now);
    }
    return true;
}

bool memory_step(struct memory *memory, struct lock *locks, size_t count, struct moment *now)
{
    if (!locks->lease.wants_memento)
        return true;
    for (size_t i = 0; i < count; i++)
        for (size_t server = 0; server < locks[i].lease.client->count; server++)
            note_server(memory, &locks[i], server, &memory->noted[i][server], now);
    note_job(memory, locks, now);
    struct client *own = locks->lease.client;
    /* A restart may have spared this job, and lost another. */
    const bool is_replaced = own->rules->are_enough(own, memory->is_replaced);
    if ((own->had_forgotten || is_replaced) && !memory->jobs.count) {
        own->had_forgotten = false;
        memset(memory->is_replaced, 0, sizeof memory->is_replaced);
        memory->failures = 0;
        memory->jobs = memory->notebook->read_all(memory->notebook->context, NOTE_JOB);
        ask_for_next(memory, now);
    }
    return put_back(memory, locks, now);
}

void memory_free(struct memory *memory)
{
    drop_jobs(&memory->jobs, 0);
    keys_free(&memory->keys);
}
