/* --forget. */
#include "inspect/catalog.h"
#include "modes/modes.h"
#include "output/message.h"
#include "output/phrase.h"
#include "output/remedy.h"
#include "run/errands.h"

#include <sysexits.h>

static int refuse(const char *holders)
{
    message_error("not forgotten, because it is %s", holders);
    return EX_TEMPFAIL;
}

static int forget(const struct settings *settings)
{
    struct errand_run work;
    errands_init(&work, settings, &settings->terms,
                 (struct request){.operation = OPERATION_FORGET});
    int status = 0;
    if (errands_run(&work, &status) && work.errand.state == ERRAND_REFUSED)
        status = refuse("held");
    errands_free(&work);
    return status;
}

int mode_forget(const struct settings *settings)
{
    struct catalog catalog = catalog_try_one(settings, (struct inspect_request){0});
    const struct view *view = catalog.views;
    int status = 0;
    if (catalog.failure.reason)
        status = remedy_tell(&catalog.failure, &settings->servers);
    else if (view->holders.count)
        status = refuse(phrase_holders(view->holders.all, (int64_t)view->holders.count).text);
    else if (view->is_known)
        status = forget(settings);
    else
        message_notice("not known, so there is nothing to forget");
    if (!status && view_pause(view))
        message_notice("it stays paused, and so listed, until --resume");
    catalog_free(&catalog);
    return status;
}
