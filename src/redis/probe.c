#include "redis/probe.h"

#include <stdlib.h>
#include <string.h>

/* The questions go one at a time, so that the latency of TIME includes nothing else. */
enum step {
    STEP_HELLO,
    STEP_TIME,
    STEP_INFO,
    STEP_WAIT,
};

static void ask(struct batch *batch, size_t step)
{
    static const char *const requests[][4] = {[STEP_HELLO] = {"HELLO", "2"},
                                              [STEP_TIME] = {"TIME"},
                                              [STEP_INFO] = {"INFO"},
                                              [STEP_WAIT] = {"WAIT", "0", "1"}};
    struct probe *probe = batch->context;
    probe->asked_at_us = clock_now_us();
    link_send(batch->link,
              &(struct command){.words = requests[step], .refusal_is_reply = step != STEP_TIME});
}

static void copy(char *into, size_t size, const char *text)
{
    if (text)
        format_into(into, size, "%.*s", (int)strcspn(text, "\r\n"), text);
}

static bool is_set(const redisReply *info, const char *name)
{
    const char *value = reply_info_field(info, name);
    return value && *value != '0';
}

static void read_info(struct probe *probe, const redisReply *info)
{
    probe->allows_info = true;
    probe->lacks_append_only_file =
        reply_info_field(info, "aof_enabled") && !is_set(info, "aof_enabled");
    probe->is_in_cluster = is_set(info, "cluster_enabled");
    const char *replicas = reply_info_field(info, "connected_slaves");
    probe->replicas = replicas ? strtoul(replicas, NULL, 10) : 0;
    copy(probe->run_id, sizeof probe->run_id, reply_info_field(info, "run_id"));
    copy(probe->eviction_policy, sizeof probe->eviction_policy,
         reply_info_field(info, "maxmemory_policy"));
}

static bool read_reply(struct batch *batch, size_t step, struct response *response)
{
    const redisReply *reply = response->reply;
    struct probe *probe = batch->context;
    if (!reply) {
        probe->is_proxy = true;
    } else if (step == STEP_HELLO) {
        copy(probe->product, sizeof probe->product, reply_text(reply_field(reply, "server")));
        copy(probe->version, sizeof probe->version, reply_text(reply_field(reply, "version")));
        copy(probe->role, sizeof probe->role, reply_text(reply_field(reply, "role")));
    } else if (step == STEP_TIME) {
        const int64_t seconds = reply_number(reply_element(reply, 0), 0);
        if (!seconds || seconds > UINT32_MAX)
            return false;
        probe->has_time = true;
        probe->latency_us = clock_now_us() - probe->asked_at_us;
        probe->clock_offset = seconds * SECOND + reply_number(reply_element(reply, 1), 0) / 1000 -
                              (clock_wall() - probe->latency_us / 2000);
    } else if (step == STEP_WAIT) {
        probe->refuses_wait = reply->type == REDIS_REPLY_ERROR;
    } else if (reply_text(reply)) {
        read_info(probe, reply);
    }
    const bool can_fail_over = link_url(batch->link)->topology == TOPOLOGY_SENTINEL ||
                               (probe->is_in_cluster && probe->replicas);
    batch->count += step < (can_fail_over ? STEP_WAIT : STEP_INFO);
    return true;
}

struct batch probe_batch(struct probe *probe, struct link *link, size_t group)
{
    return (struct batch){.link = link,
                          .group = group,
                          .count = 1,
                          .context = probe,
                          .send = ask,
                          .receive = read_reply,
                          .can_do_without = true};
}
