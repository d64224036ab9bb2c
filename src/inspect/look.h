/* Reading one lock from all of its servers. A step function. */
#pragma once

#include "inspect/view.h"
#include "lock/client.h"

enum look_state {
    LOOK_NEW,
    LOOK_ASKING,
    LOOK_HEARING_OUT, /* slow servers, because those that have answered leave a doubt */
    LOOK_DONE,
};

/* Starts out zeroed, but for the members up to `timeout`. The client has the lock's keys. */
struct look {
    struct client *client;
    const char *name;
    struct inspect_request request;
    millis timeout;

    enum look_state state;
    bool is_read_only;
    millis hears_until;
    struct failure failure; /* if it has a reason, the view is empty */
    struct view view;       /* for the caller to free */
};

/* True once there is a view or a failure. */
bool look_step(struct look *look, struct moment *now);

/* How long to hear out slow servers. */
millis look_hearing(millis timeout);
