#include "run/lock.h"

#include "lock/session.h"

struct run lock_new_run(const struct terms *terms, millis now)
{
    struct run run = run_unknown();
    run.started = now;
    if (terms->tick.period)
        run.tick = terms->tick.number;
    run.duration = 0;
    run.waited = 0;
    run.sequence = terms->sequence;
    run.shared = terms->is_shared;
    return run;
}

struct terms lock_extra_terms(const struct terms *own, const char *name)
{
    return (struct terms){.prefix = own->prefix,
                          .name = name,
                          .token = own->token,
                          .enclosing = own->enclosing,
                          .ttl = own->ttl,
                          .min_uptime = own->min_uptime,
                          .min_promoted_for = own->min_promoted_for,
                          .retries = ABSENT,
                          .limit = 1,
                          .sequence = ABSENT,
                          .is_extra = true,
                          .reclaims_expired = own->reclaims_expired};
}

static uint32_t add_to_checksum(uint32_t sum, const char *word)
{
    /* FNV-1a, including the word's final NUL. */
    do
        sum = (sum ^ (unsigned char)*word) * 16777619U;
    while (*word++);
    return sum;
}

/* Only 16 bits, so that it gives nothing away of a secret among the arguments. */
static int64_t job_checksum(const struct origin *origin, char *const *command)
{
    uint32_t sum = add_to_checksum(2166136261U, origin->user ? origin->user : "");
    for (; command && *command; command++)
        sum = add_to_checksum(sum, *command);
    return (sum >> 16 ^ sum) & UINT16_MAX;
}

void lock_init(struct lock *lock, const struct applicant *applicant, const struct terms *terms,
               struct client *client)
{
    const struct settings *settings = applicant->settings;
    const millis outage = session_timeout(settings->redis_timeout);
    *lock = (struct lock){
        .terms = *terms,
        .extra_run = run_unknown(),
        .lease = {.client = client,
                  .terms = &lock->terms,
                  .origin = applicant->origin,
                  .run = terms->is_extra ? &lock->extra_run : applicant->run,
                  .job = job_checksum(applicant->origin, settings->arguments.command),
                  .nonces = applicant->nonces},
        .wait = {.limits = {.wait = settings->wait,
                            .standby = terms->is_extra ? 0 : settings->standby,
                            .outage = outage,
                            .last_request = (settings->redis_timeout - outage) / 4},
                 .claim.lease = &lock->lease},
    };
    lease_init(&lock->lease);
}

void lock_free(struct lock *lock)
{
    wait_free(&lock->wait);
    lease_free(&lock->lease);
}
