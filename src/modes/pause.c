/* --pause and --resume. */
#include "inspect/catalog.h"
#include "modes/modes.h"
#include "output/message.h"
#include "output/table.h"
#include "run/driver.h"

#include <stdio.h>
#include <string.h>

static bool plan(struct change *change)
{
    const bool pauses = change->settings->arguments.mode == MODE_PAUSE;
    if (change->view->is_unreadable) {
        change->status = catalog_tell_unreadable(change->view);
        return false;
    }
    change->errand.request =
        (struct request){.operation = OPERATION_PAUSE,
                         .pause.pause_for = pauses ? change->settings->pause_for : ABSENT};
    return pauses || view_pause(change->view);
}

const struct change_kind pause_or_resume = {.looks_first = true, .plan = plan};

static struct change_result change_one(const struct settings *settings, const struct view *view)
{
    const struct change_result result = driver_change(&pause_or_resume, settings, view);
    if (result.was_sent && !result.status)
        table_print_line(COLOUR_NONE, "%s", view ? view->name : settings->terms.name);
    /* A message about the next lock must come after this line. */
    fflush(stdout);
    return result;
}

static struct change_result change_all(const struct settings *settings, const char *glob)
{
    struct catalog catalog = catalog_all(settings, glob);
    struct change_result all = {0};
    for (size_t i = 0; i < catalog.count; i++) {
        message_set_subject(catalog.views[i].name);
        const struct change_result one = change_one(settings, &catalog.views[i]);
        all.was_sent |= one.was_sent;
        all.status = one.status ? one.status : all.status;
        /* Once Redis has failed, each further lock would only take another --redis-timeout. */
        if (one.was_sent && one.status)
            break;
    }
    message_set_subject(glob);
    catalog_free(&catalog);
    return all;
}

int mode_pause_or_resume(const struct settings *settings)
{
    /* A plain name needs no search, and stands for its lock whether Redis knows that or not. */
    const char *name = settings->arguments.name;
    const struct change_result result =
        strpbrk(name, "*?[") ? change_all(settings, name) : change_one(settings, NULL);
    if (result.was_sent || result.status)
        return result.status;
    if (settings->arguments.mode == MODE_PAUSE) {
        message_error("no known lock matches, so nothing is paused; see --list");
        return EXIT_NOTHING_FOUND;
    }
    message_notice("not paused, so there is nothing to resume");
    return 0;
}
