/* Asking all servers at once, and going on as soon as their answers decide the matter. */
#pragma once

#include "lock/script.h"
#include "lock/vote.h"

/* What a script answers. Of several refusals, the last in this order is the one to report. */
enum verdict {
    VERDICT_NONE,
    VERDICT_DETOUR, /* not a case for a quick script; the question is put again */
    VERDICT_YES,
    VERDICT_YOUNG,
    VERDICT_CONTENDED,
    VERDICT_NO,
    VERDICT_BUSY,
    VERDICT_SKIPPED,
    VERDICT_STANDBY,
    VERDICT_ALREADY_RAN,
    VERDICT_OTHER_LIMIT,
    VERDICT_NESTED,
    VERDICT_SKEWED,
};

struct seat {
    enum verdict verdict;
    redisReply *reply;  /* to the current question, or NULL */
    struct fault fault; /* the latest, until a reply comes */
    millis sent_at;     /* of the request that `reply` answers */
    uint32_t connection;
    bool was_heard;    /* ever */
    bool in_doubt;     /* a request got no reply, and may have been executed or may yet be */
    bool was_rerouted; /* the latest request */
    size_t unanswered;
};

/* Puts the current question to one server with quorum_send(). It is called again after a fault, so
 * the question must be safe to repeat. */
typedef void ask_function(void *context, size_t seat);

struct quorum {
    size_t count;
    struct link *links[MAX_SERVERS];
    struct seat seats[MAX_SERVERS];
    struct ballot ballots[MAX_SERVERS];
    uint64_t question;
    bool is_repeating; /* the question is being put for a second time or more */

    int interrupt_fd;
    bool (*is_interrupted)(void *context);
    void *interrupt_context;
    bool was_interrupted;
};

void quorum_init(struct quorum *quorum, const struct url *urls, size_t count,
                 const char *sentinel_password);
void quorum_free(struct quorum *quorum);

/* From now on, whenever `fd` is readable, `is_interrupted` says whether to stop waiting. -1 ends
 * that, and forgets any interruption. */
void quorum_watch(struct quorum *quorum, int fd, bool (*is_interrupted)(void *context),
                  void *context);

void quorum_set_patience(struct quorum *quorum, millis first, millis most);

void quorum_send(struct quorum *quorum, size_t seat, struct call *call);

/* Asks every server a new question. Answers to earlier ones will be ignored. */
void quorum_ask(struct quorum *quorum, ask_function *ask, void *context);

/* Takes one response of a seat into its ballot. False if there is none. */
bool quorum_collect(struct quorum *quorum, size_t seat);

/* Asks, and waits for a result, which is RESULT_OPEN at `until` or after an interruption. Once a
 * majority has answered without deciding, the others get `patience`. */
enum result quorum_poll(struct quorum *quorum, ask_function *ask, void *context, millis patience,
                        millis until);

/* Waits for the network once. False at `until`, or after an interruption. */
bool quorum_wait(struct quorum *quorum, millis until);

/* Lets time pass, and with it any answers that are still to come. */
void quorum_pause(struct quorum *quorum, millis until);

/* Gives the servers that a majority has left behind until `until` to answer too. Those that never
 * answered anything are likely frozen, and are awaited only with `all`. */
void quorum_linger(struct quorum *quorum, bool all, millis until);

struct tally quorum_tally(const struct quorum *quorum);

/* Why there is no result. */
struct fault quorum_fault(const struct quorum *quorum);

/* The same, from the faults of all servers. */
struct fault quorum_sum_up(const struct fault *faults, size_t count);

/* The first seat with the weightiest verdict. */
const struct seat *quorum_spokesman(const struct quorum *quorum);

/* Notes in `ballot` which server gave a script's `reply`. */
void quorum_identify(struct ballot *ballot, const struct link *link, const redisReply *reply);
