#include "redis/facts.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Clocks drift apart, and a proxy may put another server behind the same connection. */
    ANSWER_LIFE = 10 * SECOND,
    /* Clocks drift by less than one part in this many. */
    DRIFT = 1000,
    LONGEST_VALUE = 48,
};

void facts_reset(struct facts *facts, bool are_unobtainable)
{
    *facts = (struct facts){.are_wanted = facts->are_wanted,
                            .are_unobtainable = are_unobtainable,
                            .are_known = are_unobtainable,
                            .time_us = -1,
                            .uptime_s = -1};
}

bool facts_begin_asking(struct facts *facts)
{
    const bool are_stale = (facts->time_us >= 0 || facts->uptime_s >= 0) &&
                           clock_now() > facts->asked_at + ANSWER_LIFE;
    if (!facts->are_wanted || facts->are_unobtainable || (facts->asked_at && !are_stale))
        return false;
    facts->asked_at = clock_now();
    return true;
}

bool facts_are_awaited(const struct facts *facts)
{
    return facts->are_wanted && !facts->are_known;
}

void facts_take_time(struct facts *facts, const redisReply *time, millis asked_at)
{
    const int64_t seconds = reply_number(reply_element(time, 0), 0);
    const millis now = clock_now();
    const millis error_so_far = facts->time_error + (now - facts->time_heard_at_us / 1000) / DRIFT;
    if (!seconds || seconds > UINT32_MAX || (facts->time_us >= 0 && now - asked_at > error_so_far))
        return;
    facts->time_us = seconds * 1000000 + reply_number(reply_element(time, 1), 0) % 1000000;
    facts->time_heard_at_us = clock_now_us();
    facts->time_error = now - asked_at;
}

void facts_take_info(struct facts *facts, const redisReply *info)
{
    static const char *const kept[] = {"run_id",
                                       "redis_mode",
                                       "server_mode",
                                       "master_replid2",
                                       "aof_enabled",
                                       "rdb_last_load_keys_loaded",
                                       "rdb_last_load_keys_expired"};
    *facts->info = '\0';
    for (size_t i = 0; i < COUNT(kept); i++) {
        const char *value = reply_info_field(info, kept[i]);
        const size_t used = strlen(facts->info);
        if (value)
            format_into(facts->info + used, sizeof facts->info - used, "%s:%.*s\r\n", kept[i],
                        (int)millis_min((millis)strcspn(value, "\r\n"), LONGEST_VALUE), value);
    }
    const char *uptime = reply_info_field(info, "uptime_in_seconds");
    /* It is negative if the server's clock has been set back. Then it may have just started. */
    if (uptime)
        facts->uptime_s = millis_min(millis_max(strtoll(uptime, NULL, 10), 0), UINT32_MAX);
    facts->uptime_heard_at = clock_now();
    facts->are_known = true;
}

int64_t facts_time_us(const struct facts *facts)
{
    return facts->time_us < 0 ? -1 : facts->time_us + clock_now_us() - facts->time_heard_at_us;
}

static int64_t uptime_now(const struct facts *facts)
{
    const int64_t since = (clock_now() - facts->uptime_heard_at) / SECOND;
    return facts->uptime_s + since;
}

const char *facts_info(const struct facts *facts)
{
    static char text[2 * FACTS_INFO_SIZE];
    char uptime[64] = "";
    if (facts->uptime_s >= 0)
        format_into(uptime, sizeof uptime, "uptime_in_seconds:%" PRId64 "\r\n", uptime_now(facts));
    format_into(text, sizeof text, "# Server\r\n%s%s", uptime, facts->info);
    return *uptime || *facts->info ? text : NULL;
}
