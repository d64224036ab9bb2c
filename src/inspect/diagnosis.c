#include "inspect/diagnosis.h"

#include "base/duration.h"
#include "inspect/connect.h"
#include "output/remedy.h"
#include "redis/shards.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static struct examined *add_server(struct diagnosis *diagnosis, const struct link *link, size_t url)
{
    struct examined *server = &diagnosis->servers[diagnosis->server_count++];
    address_format(link_address(link), server->address);
    server->url = url;
    server->counts = link_sentinel_counts(link);
    return server;
}

static void examine_servers(struct diagnosis *diagnosis, const struct settings *settings)
{
    struct session session;
    const size_t url_count = settings->servers.count;
    struct fault faults[MAX_SERVERS];
    const millis timeout = session_timeout(settings->redis_timeout);
    connect_session(&session, settings);
    struct shards shards = shards_find(session.links, url_count, url_count, timeout, faults);
    diagnosis->servers = xcalloc(shards.count + url_count, sizeof *diagnosis->servers);
    struct batch *batches = xcalloc(shards.count, sizeof *batches);
    size_t count = 0;
    for (size_t url = 0; url < url_count; url++) {
        if (faults[url].kind)
            add_server(diagnosis, session.links[url], url)->fault = faults[url];
        for (const struct shard *shard = shards.all; shard < shards.all + shards.count; shard++)
            if (shard->server == url)
                batches[count++] =
                    probe_batch(&add_server(diagnosis, shard->link, url)->probe, shard->link, url);
    }
    batch_run(batches, count, url_count, timeout);
    for (size_t i = 0, next = 0; i < diagnosis->server_count && next < count; i++)
        if (batches[next].context == &diagnosis->servers[i].probe)
            diagnosis->servers[i].fault = batches[next++].fault;
    free(batches);
    shards_free(&shards);
    session_close(&session);
}

/* A failure unless a majority of the URLs could be examined. */
static struct failure reachability(const struct diagnosis *diagnosis, size_t url_count)
{
    struct fault faults[MAX_SERVERS] = {0};
    size_t failing = 0;
    for (size_t i = 0; i < diagnosis->server_count; i++) {
        const struct examined *server = &diagnosis->servers[i];
        if (server->fault.kind && !faults[server->url].kind) {
            faults[server->url] = server->fault;
            failing++;
        }
    }
    return url_count - failing > url_count / 2 ? (struct failure){0}
                                               : failure_from_faults(faults, url_count);
}

void diagnosis_warn(struct diagnosis *diagnosis, char *warning)
{
    diagnosis->warnings = xgrow(diagnosis->warnings, diagnosis->warning_count, sizeof warning);
    diagnosis->warnings[diagnosis->warning_count++] = warning;
}

/* Dead servers that the sentinels still count make it harder to vouch for the master. */
static void warn_of_dead_peers(struct diagnosis *diagnosis, const struct examined *server)
{
    const struct sentinel_counts *counts = &server->counts;
    const size_t replicas_up =
        server->probe.allows_info ? server->probe.replicas : counts->replicas;
    if (counts->sentinels_down || replicas_up < counts->replicas)
        diagnosis_warn(
            diagnosis,
            xformat("only %zu of %zu sentinels and %zu of %zu replicas of %s are up; if the others "
                    "were replaced, run SENTINEL RESET on each sentinel, 30s apart",
                    counts->sentinels - counts->sentinels_down, counts->sentinels, replicas_up,
                    counts->replicas, server->address));
}

static void warn_of_server(struct diagnosis *diagnosis, const struct examined *server)
{
    const struct probe *probe = &server->probe;
    const char *address = server->address;
    if (server->fault.kind) {
        if (!diagnosis->failure.reason)
            diagnosis_warn(
                diagnosis,
                xformat("%s is out, so the quorum has less to spare; repair it", address));
        return;
    }
    warn_of_dead_peers(diagnosis, server);
    if (probe->is_proxy && !probe->allows_info)
        diagnosis_warn(diagnosis,
                       xformat("%s is a proxy that lacks INFO; see for yourself that the Redis "
                               "behind it has appendonly yes and maxmemory-policy noeviction",
                               address));
    else if (!probe->allows_info)
        diagnosis_warn(diagnosis,
                       xformat("%s denies INFO, so a restart or a failover goes unnoticed, and "
                               "jobs may then overlap; add +info to the user's ACL",
                               address));
    if (probe->refuses_wait)
        diagnosis_warn(diagnosis,
                       xformat("%s denies WAIT, so a tick may start before a replica has it, and "
                               "jobs stop when most sentinels or masters are out of reach; add "
                               "+wait to the user's ACL",
                               address));
    if (*probe->eviction_policy && strcmp(probe->eviction_policy, "noeviction") != 0)
        diagnosis_warn(diagnosis,
                       xformat("%s has the eviction policy %s, and may evict a held lock, which "
                               "stops its job; set "
                               "maxmemory-policy noeviction",
                               address, probe->eviction_policy));
    if (probe->lacks_append_only_file)
        diagnosis_warn(diagnosis,
                       xformat("%s has no persistence by append-only file, so a crash can lose "
                               "--acquire locks, pauses, history, and the ticks that no node "
                               "remembers; set appendonly yes",
                               address));
    if (llabs(probe->clock_offset) > HOUR)
        diagnosis_warn(diagnosis,
                       xformat("the clock of %s is %s from ours, so ticks are refused; use NTP",
                               address, duration_show(llabs(probe->clock_offset)).text));
}

static bool is_listed_earlier(const struct diagnosis *diagnosis, const struct examined *server)
{
    for (const struct examined *earlier = diagnosis->servers; earlier->url < server->url; earlier++)
        if (*server->probe.run_id ? strcmp(earlier->probe.run_id, server->probe.run_id) == 0
                                  : strcmp(earlier->address, server->address) == 0)
            return true;
    return false;
}

static void warn_of_servers(struct diagnosis *diagnosis, size_t url_count)
{
    bool is_twin[MAX_SERVERS] = {0};
    size_t voters = url_count;
    for (size_t i = 0; i < diagnosis->server_count; i++) {
        const struct examined *server = &diagnosis->servers[i];
        if (!is_listed_earlier(diagnosis, server)) {
            warn_of_server(diagnosis, server);
        } else if (!is_twin[server->url]) {
            is_twin[server->url] = true;
            voters--;
            diagnosis_warn(diagnosis,
                           xformat("%s is the same server as an earlier URL's, and has one vote; "
                                   "list it once",
                                   server->address));
        }
    }
    if (voters % 2 == 0)
        diagnosis_warn(diagnosis,
                       xformat("an even quorum of %zu survives no more failures than one of %zu; "
                               "use an odd number of servers",
                               voters, voters - 1));
}

static void warn_of_password_file(struct diagnosis *diagnosis, const char *path)
{
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_mode & S_IROTH)
        diagnosis_warn(diagnosis,
                       xformat("the password file %s is world-readable; chmod o-r it", path));
}

static void warn_of_verification(struct diagnosis *diagnosis, const struct servers *servers)
{
    enum verification weakest = VERIFY_FULL;
    for (const struct url *url = servers->urls; url < servers->urls + servers->count; url++)
        if (url->tls && url->verification > weakest)
            weakest = url->verification;
    if (weakest == VERIFY_CA)
        diagnosis_warn(diagnosis,
                       xstrdup("with --tls-verify ca, any certificate from a trusted authority "
                               "passes for Redis's; give --tls-ca an authority of your own"));
    if (weakest == VERIFY_NONE)
        diagnosis_warn(diagnosis,
                       xstrdup("with --tls-verify none or ssl_cert_reqs=none, anybody on the way "
                               "can pose as Redis and read the password; use --tls-ca instead"));
}

struct diagnosis diagnosis_make(const struct settings *settings)
{
    struct diagnosis diagnosis = {0};
    examine_servers(&diagnosis, settings);
    diagnosis.failure = reachability(&diagnosis, settings->servers.count);
    warn_of_verification(&diagnosis, &settings->servers);
    warn_of_servers(&diagnosis, settings->servers.count);
    warn_of_password_file(&diagnosis, settings->values.of[OPT_PASSWORD_FILE].text);
    warn_of_password_file(&diagnosis, settings->values.of[OPT_SENTINEL_PASSWORD_FILE].text);
    return diagnosis;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->warning_count; i++)
        free(diagnosis->warnings[i]);
    free(diagnosis->warnings);
    free(diagnosis->servers);
}
