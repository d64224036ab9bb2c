#include "links.h"

#include "arena.h"
#include "checker.h"
#include "network.h"
#include "process.h"
#include "redis/route.h"
#include "trace.h"

#include <string.h>

struct pending {
    struct command command;
    bool was_sent;
    millis sent_at;
    uint32_t connection;
    redisReply *reply;
    const char *fault;
    struct pending *next;
};

struct link {
    struct node_process *process;
    struct redis *server;
    struct route route;
    struct wire *wire; /* or NULL */
    bool is_open;
    uint32_t connection;
    millis attempt_began;
    millis stall_at;
    struct pending *first; /* the requests whose response is still to be given, oldest first */
};

static struct node_process *owner;

static millis time_of(const struct link *link)
{
    return process_now(link->process).time;
}

/* The oldest request that has neither a reply nor a fault. */
static struct pending *awaited(const struct link *link)
{
    struct pending *pending = link->first;
    while (pending && (pending->reply || pending->fault))
        pending = pending->next;
    return pending;
}

static micros patience(void *context)
{
    const struct link *link = context;
    const struct pending *pending = awaited(link);
    return (route_timeout(&link->route) + (pending ? pending->command.blocks_for : 0)) * MS;
}

static void note_progress(struct link *link)
{
    link->stall_at = time_of(link) + patience(link) / MS;
}

static void disconnect(struct link *link)
{
    if (link->wire)
        wire_close(link->wire);
    link->wire = NULL;
    link->is_open = false;
    link->connection++;
}

static void fail(struct link *link, bool has_stalled)
{
    const char *cause = has_stalled ? "timed out" : "connection reset";
    trace_detail("  %s x %c %s", link->process->name, link->server->name, cause);
    for (struct pending *pending = awaited(link); pending; pending = pending->next)
        pending->fault = cause;
    route_failed(&link->route, has_stalled, link->attempt_began);
    disconnect(link);
}

static void on_open(void *context)
{
    struct link *link = context;
    link->is_open = true;
    process_step(link->process);
}

static void on_reply(void *context, redisReply *reply)
{
    struct link *link = context;
    struct pending *pending = awaited(link);
    pending->reply = reply;
    route_succeeded(&link->route,
                    pending->command.blocks_for ? -1 : time_of(link) - pending->sent_at);
    note_progress(link);
    process_step(link->process);
}

static void on_reset(void *context)
{
    struct link *link = context;
    fail(link, false);
    process_step(link->process);
}

static const char *const *copy_words(const char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    const char **copy = arena_new((count + 1) * sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = arena_copy(words[i], strlen(words[i]));
    return copy;
}

void links_belong_to(struct node_process *process)
{
    owner = process;
}

struct link *link_new(const struct url *url, const struct url *for_sentinels)
{
    (void)for_sentinels;
    struct link *link = arena_new(sizeof *link);
    *link = (struct link){.process = owner, .server = server_at_url(url), .connection = 1};
    route_init(&link->route, &link->server->address, 1);
    return link;
}

void link_free(struct link *link)
{
    disconnect(link);
    route_free(&link->route);
}

void link_send(struct link *link, const struct command *command)
{
    struct pending **place = &link->first;
    while (*place)
        place = &(*place)->next;
    *place = arena_new(sizeof **place);
    (*place)->command = *command;
    (*place)->command.words = copy_words(command->words);
}

bool link_receive(struct link *link, struct response *response)
{
    if (link->wire && (!link->is_open || awaited(link)) && time_of(link) >= link->stall_at)
        fail(link, true);
    const struct pending *pending = link->first;
    if (pending == awaited(link))
        return false;
    link->first = pending->next;
    *response = (struct response){.tag = pending->command.tag,
                                  .reply = pending->reply,
                                  .was_sent = pending->was_sent,
                                  .sent_at = pending->sent_at,
                                  .connection = pending->connection};
    if (pending->fault)
        fault_set(&response->fault, FAULT_TRANSIENT, "%s", pending->fault);
    return true;
}

/* Replies live in the arena, so this replaces the function of hiredis. */
void freeReplyObject(void *reply)
{
    (void)reply;
}

void link_cancel(struct link *link)
{
    if (awaited(link))
        disconnect(link);
    link->first = NULL;
}

void link_retry_now(struct link *link)
{
    link->route.retry_at = 0;
}

void link_set_timeouts(struct link *link, millis first, millis most)
{
    link->route.first_timeout = first;
    link->route.longest_timeout = most;
}

millis link_first_timeout(const struct link *link)
{
    return link->route.first_timeout;
}

uint32_t link_connection(const struct link *link)
{
    return link->connection;
}

bool link_is_open(const struct link *link)
{
    return link->is_open;
}

const struct address *link_address(const struct link *link)
{
    return &link->server->address;
}

const struct url *link_url(const struct link *link)
{
    return &link->server->url;
}

void link_peer(const struct link *link, char text[ADDRESS_TEXT_SIZE])
{
    text[0] = link->server->name;
    text[1] = '\0';
}

millis links_transmit(struct link *link)
{
    struct pending *first = awaited(link);
    if (first && !link->wire) {
        if (time_of(link) < link->route.retry_at)
            return link->route.retry_at;
        const struct endpoint endpoint = {link,    link->process->name, on_open, on_reply, on_reset,
                                          patience};
        link->attempt_began = time_of(link);
        link->wire = wire_open(link->process->node, link->server, &endpoint);
        note_progress(link);
    }
    for (struct pending *pending = first; pending && link->is_open; pending = pending->next) {
        if (pending->was_sent)
            continue;
        if (pending == first)
            note_progress(link);
        pending->was_sent = true;
        pending->sent_at = time_of(link);
        pending->connection = link->connection;
        wire_send(link->wire, &pending->command);
    }
    return first ? link->stall_at : FOREVER;
}

/* The simulation has no second connections, names, proxies or replicas, and its scripts may call
 * TIME and INFO. */

void link_set_slowest_reply(struct link *link, millis slowest)
{
    (void)link, (void)slowest;
}

bool link_leave_deserted(struct link *link, bool is_deserted)
{
    (void)link, (void)is_deserted;
    return false;
}

millis link_patient_until(const struct link *link)
{
    (void)link;
    return 0;
}

bool link_notice_restart(struct link *link, const char *run_id)
{
    (void)link, (void)run_id;
    return false;
}

void link_reconnect(struct link *link)
{
    violate(VIOLATION_SCRIPT_ERROR, "%c says that its replicas have left", link->server->name);
}

const struct facts *link_facts(const struct link *link)
{
    (void)link;
    return NULL;
}

void link_want_facts(struct link *link)
{
    violate(VIOLATION_SCRIPT_ERROR, "%c asks for its own time or identity", link->server->name);
}
