/* Whatever a server sends, we and hiredis agree where a reply ends, and what we make of it is
 * bounded, ordered and inert. */
#include "fuzz.h"
#include "inspect/reason.h"
#include "inspect/status_json.h"
#include "lock/client.h"
#include "lock/codec.h"
#include "output/phrase.h"
#include "output/text.h"
#include "redis/cluster.h"
#include "redis/fault.h"
#include "redis/frame.h"
#include "redis/route.h"

static const struct address first_node = {"first", 6379};

static void check_text(const char *text)
{
    char *printable = text_printable(text);
    for (const unsigned char *byte = (const unsigned char *)printable; *byte; byte++)
        assert(*byte >= ' ' && *byte != 0x7f && !(byte[0] == 0xc2 && byte[1] < 0xa0));
    assert(text_width(printable) <= strlen(printable));

    /* jansson has its own idea of valid UTF-8. */
    char *valid = text_valid(text);
    json_t *json[] = {json_string(text), json_string(valid), json_string(printable)};
    assert((json[0] != NULL) == same_text(valid, text) && json[1] && json[2]);
    for (size_t i = 0; i < 3; i++)
        json_decref(json[i]);
    free(valid);
    free(printable);
}

static void check_error(const char *error)
{
    struct fault fault;
    fault_from_error(&fault, error);
    assert(fault.kind >= FAULT_TRANSIENT);
    check_text(fault.cause);

    char *quoting = xformat("%s hunter2", error);
    fault_from_auth_error(&fault, quoting, "hunter2");
    assert(fault.kind >= FAULT_TRANSIENT && !strstr(fault.cause, "hunter2"));
    free(quoting);

    /* Port 0 would turn the server's text into the path of a local socket. */
    struct address node = first_node;
    if (cluster_redirection(error, &node) == REDIRECTION_NONE)
        assert(address_equal(&node, &first_node));
    assert(node.port && *node.host);
}

static void check_cluster_map(const redisReply *reply)
{
    struct route route;
    route_init(&route, &first_node, 1);
    route_learn(&route, reply);
    assert(route.host_count <= 16 && address_equal(&route.target, &first_node));
    for (size_t i = 0; i < route.host_count; i++) {
        assert(route.hosts[i].port && *route.hosts[i].host);
        for (size_t j = 0; j < i; j++)
            assert(!address_equal(&route.hosts[i], &route.hosts[j]));
    }
    route_free(&route);
}

static void check_figures(const struct run *run, millis a, millis b)
{
    const int64_t numbers[] = {run->fence, run->started, run->duration, a, b};
    for (size_t i = 0; i < COUNT(numbers); i++)
        assert(numbers[i] >= ABSENT && numbers[i] < FOREVER);
}

static void check_holder(const struct holder *holder)
{
    check_figures(&holder->run, holder->expires_in, holder->silent_for);
    check_text(phrase_holder(holder).text);
}

static void check_record(const struct record *record)
{
    check_figures(&record->run, record->age, 0);
    check_text(phrase_run(record).text);
}

static void check_json(const struct view *view)
{
    char *line = NULL;
    size_t size = 0;
    FILE *stream = allocated(open_memstream(&line, &size));
    const struct health health = health_of(view, 20000 * DAY, USUAL_GRACE);
    check_text(reason_for(view, &health).text);
    json_print(json_of_status(view, &health), stream);
    fclose(stream);
    for (size_t i = 0; i + 1 < size; i++)
        assert((unsigned char)line[i] >= ' ' && (unsigned char)line[i] < 0x80);

    json_t *status = json_loads(line, 0, NULL);
    const json_t *holders = json_object_get(status, "holders");
    assert(holders && json_array_size(holders) == view->holders.count);
    for (size_t i = 0; i < view->holders.count; i++) {
        const json_t *host = json_object_get(json_array_get(holders, i), "host");
        assert(host && json_is_string(host) == (view->holders.all[i].origin.host != NULL));
    }
    json_decref(status);
    free(line);
}

static void check_view(struct view *view, size_t servers)
{
    views_link(view, 1);
    assert(servers == 1 || view->holders.count <= 1 || view->holders.all[0].run.shared);
    assert(view->outputs.count <= 2);
    assert(view->runs.count <= HISTORY_LENGTH && view->waiters >= 0);
    for (size_t i = 0; i < view->holders.count; i++)
        check_holder(&view->holders.all[i]);
    for (size_t i = 0; i < view->runs.count; i++) {
        assert(!i || view->runs.all[i].run.fence < view->runs.all[i - 1].run.fence);
        check_record(&view->runs.all[i]);
    }
    check_json(view);
}

/* Takes over the replies. */
static void check_together(struct reply *replies, size_t servers)
{
    struct client client;
    struct reports reports = {0};
    client_init(&client, (struct transport){0}, servers);
    for (size_t i = 0; i < servers; i++) {
        client.servers[i].reply = replies[i];
        reports.of[i] = &client.servers[i].reply.inspect;
    }
    struct view view = {.name = xstrdup("fuzzed")};
    view_fill(&view, client.rules->reconcile(&client, &reports));
    check_view(&view, servers);
    view_free(&view);
    client_free(&client);
}

/* As connection_reply(). NULL if hiredis refuses what the frame let through, such as ":x". */
static redisReply *parse(const char *bytes, size_t length)
{
    size_t ignored = 0;
    assert(frame_measure(bytes, length - 1, &ignored) == FRAME_PARTIAL);
    assert(frame_measure(bytes, length / 2, &ignored) == FRAME_PARTIAL);

    redisReader *reader = allocated(redisReaderCreate());
    void *reply = NULL;
    redisReaderFeed(reader, bytes, length);
    /* Bytes left over, or missing, would pair the next request with the wrong reply. */
    if (redisReaderGetReply(reader, &reply) == REDIS_OK)
        assert(reply && reader->pos == reader->len);
    redisReaderFree(reader);
    return reply;
}

/* Successive replies stand for the servers of a quorum. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    struct reply inspections[MAX_SERVERS];
    size_t servers = 0;
    for (size_t length = 0;
         servers < MAX_SERVERS && frame_measure(bytes, size, &length) == FRAME_WHOLE;) {
        assert(length > 0 && length <= size);
        redisReply *reply = parse(bytes, length);
        if (!reply)
            break;
        if (reply->type == REDIS_REPLY_ERROR)
            check_error(reply->str);
        check_cluster_map(reply);
        for (enum operation operation = 0; operation < OPERATION_COUNT; operation++) {
            struct reply decoded = codec_decode(operation, reply);
            if (operation == OPERATION_INSPECT)
                inspections[servers] = decoded;
            else
                reply_free(&decoded);
        }
        servers++;
        freeReplyObject(reply);
        bytes += length;
        size -= length;
    }
    if (servers)
        check_together(inspections, servers);
    return 0;
}
