/* The modes that change a lock and run no job: --renew, --release, --revoke, --pause, --resume and
 * --forget. Each may read the lock first, and then sends an errand. A step function, as the keeper
 * is. */
#pragma once

#include "inspect/look.h"
#include "lock/errand.h"
#include "run/lock.h"

struct change;

/* What is particular to one mode. The functions may print messages, and set the change's status. */
struct change_kind {
    bool looks_first;
    struct inspect_request look;
    /* Fills in the errand's request. False if no errand is to be sent. */
    bool (*plan)(struct change *change);
    /* NULL, or called whenever the errand has to wait. */
    void (*watch)(struct change *change);
    /* NULL, or called at the end unless there is a status. An unsent errand is ERRAND_NEW. */
    void (*conclude)(struct change *change);
};

enum change_state {
    CHANGE_LOOKING,
    CHANGE_PLANNING,
    CHANGE_SENDING,
    CHANGE_DONE,
};

/* It must not be moved. */
struct change {
    const struct change_kind *kind;
    const struct settings *settings;
    struct lock lock;
    struct look look;
    const struct view *view; /* the lock as it was, if the kind looks first */
    struct errand errand;

    enum change_state state;
    bool has_explained_delay;
    int status; /* to exit with */
};

/* `view` is NULL for the lock that the settings name. Otherwise it is a lock that has been read. */
void change_init(struct change *change, const struct change_kind *kind,
                 const struct applicant *applicant, const struct view *view, struct client *client);

/* True once it is done. */
bool change_step(struct change *change, struct moment *now);

/* The reply that decides the errand's latest question. */
const struct reply *change_reply(const struct change *change);

void change_free(struct change *change);
