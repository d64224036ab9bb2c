/* --forget. */
#include "modes/modes.h"
#include "output/message.h"
#include "output/phrase.h"
#include "run/driver.h"

#include <sysexits.h>

static int refuse(const char *holders)
{
    message_error("not forgotten, because it is %s", holders);
    return EX_TEMPFAIL;
}

static bool plan(struct change *change)
{
    const struct holders *holders = &change->view->holders;
    if (holders->count)
        change->status = refuse(phrase_holders(holders->all, (int64_t)holders->count).text);
    else if (!change->view->is_known)
        message_notice("not known, so there is nothing to forget");
    change->errand.request = (struct request){.operation = OPERATION_FORGET};
    return !holders->count && change->view->is_known;
}

static void conclude(struct change *change)
{
    if (change->errand.state == ERRAND_REFUSED)
        change->status = refuse("held");
    else if (view_pause(change->view))
        message_notice("it stays paused, and so listed, until --resume");
}

const struct change_kind forgetting = {.looks_first = true, .plan = plan, .conclude = conclude};

int mode_forget(const struct settings *settings)
{
    return driver_change(&forgetting, settings, NULL).status;
}
