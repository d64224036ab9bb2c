/* --pause and --resume. */
#include "inspect/catalog.h"
#include "modes/modes.h"
#include "output/message.h"
#include "output/table.h"
#include "run/errands.h"

#include <stdio.h>
#include <string.h>

/* A plain name needs no search, and stands for its lock whether Redis knows that or not. */
static struct catalog find_locks(const struct settings *settings)
{
    const char *glob = settings->arguments.name;
    return strpbrk(glob, "*?[") ? catalog_all(settings, glob)
                                : catalog_one(settings, (struct inspect_request){0});
}

static int change(const struct settings *settings, const char *name, millis pause_for)
{
    struct terms terms = settings->terms;
    terms.name = name;
    struct errand_run work;
    errands_init(&work, settings, &terms,
                 (struct request){.operation = OPERATION_PAUSE, .pause.pause_for = pause_for});
    int status = 0;
    if (errands_run(&work, &status))
        table_print_line(COLOUR_NONE, "%s", name);
    errands_free(&work);
    /* A message about the next lock must come after this line. */
    fflush(stdout);
    return status;
}

int mode_pause_or_resume(const struct settings *settings)
{
    const bool pauses = settings->arguments.mode == MODE_PAUSE;
    struct catalog catalog = find_locks(settings);
    size_t changed = 0;
    int status = 0;
    int unreadable_status = 0;
    /* Once Redis has failed, each further lock would only take another --redis-timeout. */
    for (size_t i = 0; i < catalog.count && !status; i++) {
        const struct view *view = &catalog.views[i];
        message_set_subject(view->name);
        if (view->is_unreadable) {
            unreadable_status = catalog_tell_unreadable(view);
        } else if (pauses || view_pause(view)) {
            status = change(settings, view->name, pauses ? settings->pause_for : ABSENT);
            changed++;
        }
    }
    message_set_subject(settings->arguments.name);
    catalog_free(&catalog);
    if (changed || unreadable_status)
        return status ? status : unreadable_status;
    if (pauses) {
        message_error("no known lock matches, so nothing is paused; see --list");
        return EXIT_NOTHING_FOUND;
    }
    message_notice("not paused, so there is nothing to resume");
    return 0;
}
