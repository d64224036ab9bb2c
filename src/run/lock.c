#include "run/lock.h"

#include "lock/session.h"

#define LONGEST_PATIENCE (15 * MINUTE)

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
    run.urgent = terms->is_urgent;
    return run;
}

struct terms lock_extra_terms(const struct terms *own, const char *name)
{
    return (struct terms){.prefix = own->prefix,
                          .name = name,
                          .token = own->token,
                          .enclosing = own->enclosing,
                          .ttl = own->ttl,
                          .least_age = own->least_age,
                          .least_age_with_past = own->least_age_with_past,
                          .is_urgent = own->is_urgent,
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
static int64_t checksum(const char *first, char *const *others)
{
    uint32_t sum = add_to_checksum(2166136261U, first ? first : "");
    for (; others && *others; others++)
        sum = add_to_checksum(sum, *others);
    return (sum >> 16 ^ sum) & UINT16_MAX;
}

/* How long a call keeps trying a Redis that does not answer. A tick that nobody runs is a lost
 * night, so a call with one outwaits an outage, unless somebody is there to see it fail. */
static millis patience_for(const struct applicant *applicant, millis delay, millis tick_left)
{
    const struct settings *settings = applicant->settings;
    const bool stands_by = settings->has_standby || applicant->retries_since;
    const millis as_asked = millis_max(delay + settings->wait, stands_by ? settings->standby : 0);
    const bool is_attended = settings->has_redis_timeout || settings->is_on_terminal;
    return millis_max(as_asked, is_attended ? 0 : millis_min(tick_left, delay + LONGEST_PATIENCE));
}

/* `claim` only supplies a random number, which is the same for all of a run's locks. */
static struct wait_limits limits_for(const struct applicant *applicant, struct claim *claim)
{
    const struct settings *settings = applicant->settings;
    const struct terms *own = &settings->terms;
    const bool is_extra = claim->lease->terms->is_extra;
    const millis tick_left = millis_max(own->tick.ends_at - settings->began_at, 0);
    const millis splay = settings->is_on_terminal ? 0 : millis_min(own->splay, tick_left / 2);
    const millis delay = splay && !applicant->retries_since ? claim_jitter(claim, 0, splay) : 0;
    const millis wait = millis_max(delay + settings->wait, splay);
    const millis outage = session_timeout(settings->redis_timeout);
    const bool is_long_tick = own->tick.ends_at - own->tick.begins_at >= MINUTE;
    return (struct wait_limits){
        .delay = is_extra ? 0 : delay,
        .wait = wait,
        .wait_for_retry = own->retries > 0 ? settings->standby : 0,
        .standby = is_extra ? 0 : settings->standby,
        .after = settings->wait || settings->values.of[OPT_WAIT].text ? wait : tick_left,
        .patience = patience_for(applicant, delay, tick_left),
        .yield = is_long_tick && !is_extra ? LONGEST_YIELD : 0,
        .outage = outage,
        .last_request = (settings->redis_timeout - outage) / 4,
    };
}

void lock_init(struct lock *lock, const struct applicant *applicant, const struct terms *terms,
               struct client *client)
{
    const struct settings *settings = applicant->settings;
    const char *shell_string = settings->arguments.shell_string;
    *lock = (struct lock){
        .terms = *terms,
        .extra_run = run_unknown(),
        .lease = {.client = client,
                  .terms = &lock->terms,
                  .origin = applicant->origin,
                  .run = terms->is_extra ? &lock->extra_run : applicant->run,
                  .job = checksum(applicant->origin->user, settings->arguments.command),
                  .shell_sum = shell_string ? checksum(shell_string, NULL) : ABSENT,
                  .called_at = settings->began_at,
                  .nonces = applicant->nonces,
                  .asked_at = applicant->retries_since},
        .wait = {.main_run = terms->is_extra ? applicant->run : NULL, .claim.lease = &lock->lease},
    };
    lock->extra_run.urgent = terms->is_urgent;
    lock->lease.run->has_max_runtime = settings->max_runtime != FOREVER;
    lock->wait.limits = limits_for(applicant, &lock->wait.claim);
    lease_init(&lock->lease);
}

void lock_free(struct lock *lock)
{
    wait_free(&lock->wait);
    lease_free(&lock->lease);
}
