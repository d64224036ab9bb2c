/* Opens a session as the settings ask. */
#pragma once

#include "cli/settings.h"
#include "lock/session.h"

static inline void connect_session(struct session *session, const struct settings *settings)
{
    const struct servers *servers = &settings->servers;
    session_open(session, servers->urls, servers->count, &servers->sentinel_login,
                 settings->redis_timeout);
    /* A timeout that the user has given is kept exactly. */
    for (size_t i = 0; i < servers->count && !settings->has_redis_timeout; i++)
        link_allow_for_lookups(session->links[i], session_timeout(settings->redis_timeout));
}
