/* --pause and --resume. */
#include "base/buffer.h"
#include "base/similar.h"
#include "inspect/broadcast.h"
#include "inspect/pattern_list.h"
#include "modes/modes.h"
#include "output/message.h"
#include "output/phrase.h"
#include "output/remedy.h"
#include "output/table.h"
#include "run/driver.h"

#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

enum {
    MOST_NAMES_TOLD = 5
};

static bool pauses(const struct settings *settings)
{
    return settings->arguments.mode == MODE_PAUSE;
}

/* A second pause never shortens the first, also on a server that has missed the first. */
static struct request request_for(const struct settings *settings, const struct view *view)
{
    const millis left = view_pause(view) ? pause_time_left(view_pause(view)) : 0;
    return (struct request){.operation = OPERATION_PAUSE,
                            .pause.pause_for = pauses(settings) ? settings->pause_for : ABSENT,
                            .pause.earlier_left = left};
}

static void tell_which_stands(const struct settings *settings, const struct holder *earlier)
{
    if (pause_time_left(earlier) > settings->pause_for)
        message_notice("the earlier, longer pause stands: %s", phrase_pause(earlier).text);
    else
        message_notice("this pause stands, in place of the earlier one: %s",
                       phrase_pause(earlier).text);
}

/* Some names for a message. */
struct names {
    struct buffer text;
    size_t count;
};

static void add_name(struct names *names, const char *name)
{
    if (names->count <= MOST_NAMES_TOLD) {
        buffer_add_text(&names->text, names->count ? ", " : "");
        buffer_add_text(&names->text, names->count < MOST_NAMES_TOLD ? name : "and more");
    }
    names->count++;
}

/* The caller frees the text. */
static char *text_of(struct names *names)
{
    buffer_add(&names->text, "", 1);
    return names->text.bytes;
}

static void tell_of_unknown_name(const struct settings *settings)
{
    const char *name = settings->terms.name;
    struct catalog catalog = catalog_try_all(settings, "*");
    struct names similar = {0};
    for (size_t i = 0; i < catalog.count && !catalog.failure.reason; i++) {
        const char *other = catalog.views[i].name;
        if (strcmp(other, name) != 0 &&
            (strcasestr(other, name) || strcasestr(name, other) || is_one_typo_away(name, other)))
            add_name(&similar, other);
    }
    char *text = text_of(&similar);
    message_notice("paused, but no lock of this name is known yet%s%s",
                   similar.count ? "; similar names: " : "", text);
    free(text);
    catalog_free(&catalog);
}

static bool plan(struct change *change)
{
    if (change->view->is_unreadable) {
        change->status = catalog_tell_unreadable(change->view);
        return false;
    }
    change->errand.request = request_for(change->settings, change->view);
    return pauses(change->settings) || view_pause(change->view);
}

static void conclude(struct change *change)
{
    if (pauses(change->settings) && view_pause(change->view))
        tell_which_stands(change->settings, view_pause(change->view));
}

const struct change_kind pause_or_resume = {
    .looks_first = true, .plan = plan, .conclude = conclude};

/* A plain name needs no search, and stands for its lock whether Redis knows that or not. */
static struct change_result change_one(const struct settings *settings)
{
    struct catalog catalog = catalog_one(settings, (struct inspect_request){0});
    const struct change_result result = driver_change(&pause_or_resume, settings, catalog.views);
    if (result.was_sent && !result.status)
        table_print_line(COLOUR_NONE, "%s", settings->terms.name);
    if (result.was_sent && !result.status && !catalog.views->is_known)
        tell_of_unknown_name(settings);
    catalog_free(&catalog);
    return result;
}

struct sweep {
    const struct settings *settings;
    struct caller caller;
};

/* The look at all locks has done the work of an errand's first half. */
static struct request compose(const void *context, const struct view *view)
{
    const struct sweep *sweep = context;
    struct request request = request_for(sweep->settings, view);
    request.caller = sweep->caller;
    request.caller.version = millis_max(sweep->caller.version, view->pause_version + 1);
    return request;
}

static struct change_result change_all(const struct sweep *sweep, const struct holder *earlier)
{
    const struct settings *settings = sweep->settings;
    struct catalog catalog = catalog_all(settings, settings->arguments.name);
    bool *is_chosen = xcalloc(catalog.count + 1, sizeof *is_chosen);
    struct change_result result = {0};
    for (size_t i = 0; i < catalog.count; i++) {
        const struct view *view = &catalog.views[i];
        /* A lock that is in its first use may be just about to take over the pattern's pause. */
        is_chosen[i] =
            !view->is_unreadable && (pauses(settings) || view_pause(view) || !view_last_run(view));
    }
    const struct failure failure =
        broadcast_run(&(struct broadcast){&catalog, is_chosen, compose, sweep}, settings);
    for (size_t i = 0; i < catalog.count && !failure.reason; i++) {
        const struct view *view = &catalog.views[i];
        const struct holder *pause = view_pause(view);
        message_set_subject(view->name);
        if (view->is_unreadable) {
            result.status = catalog_tell_unreadable(view);
        } else if (pauses(settings) || pause) {
            table_print_line(COLOUR_NONE, "%s", view->name);
            result.was_sent = true;
        }
        if (pause && (!earlier || pause_time_left(pause) > pause_time_left(earlier) + SECOND))
            earlier = pause;
    }
    message_set_subject(settings->arguments.name);
    if (failure.reason)
        result.status = remedy_report(&failure);
    else if (pauses(settings) && earlier)
        tell_which_stands(settings, earlier);
    else if (pauses(settings) && !catalog.count)
        message_notice(
            "no known lock matches; the pause covers those that are first used while it lasts");
    free(is_chosen);
    catalog_free(&catalog);
    return result;
}

/* Returns whether the --resume has ended any. */
static bool tell_of_patterns_left(const struct pattern_book *book, const char *glob)
{
    struct names left = {0};
    bool has_ended_any = false;
    for (size_t i = 0; i < book->patterns.count; i++) {
        const struct pattern *pattern = &book->patterns.all[i];
        if (pattern_stands(pattern) && glob_covers(glob, pattern->glob))
            has_ended_any = true;
        else if (pattern_stands(pattern))
            add_name(&left, pattern->glob);
    }
    char *text = text_of(&left);
    if (left.count)
        message_notice("still paused, for the locks that they cover and for new ones: %s", text);
    free(text);
    return has_ended_any;
}

static const struct holder *earlier_pause(const struct pattern_book *book, const char *glob)
{
    for (size_t i = 0; i < book->patterns.count; i++)
        if (pattern_stands(&book->patterns.all[i]) && strcmp(book->patterns.all[i].glob, glob) == 0)
            return &book->patterns.all[i].pause;
    return NULL;
}

/* The pattern is changed first. A lock that the search then misses is so new that it will look. */
static int change_with_patterns(const struct settings *settings, bool is_pattern)
{
    const char *glob = settings->arguments.name;
    const struct nonces nonces = driver_new_nonces();
    struct sweep sweep = {
        settings,
        {.id = nonces.id, .origin = driver_origin(settings, getppid()), .run = run_unknown()}};
    struct pattern_book book = pattern_list(
        settings, (struct pattern_order){glob, pauses(settings) ? settings->pause_for : ABSENT,
                                         sweep.caller});
    sweep.caller.version = book.version;
    struct change_result result = {.status = EX_USAGE};
    if (book.failure.reason)
        result.status = remedy_report(&book.failure);
    else if (book.is_full)
        message_error("not paused: %d patterns are paused already; --resume some", MOST_PATTERNS);
    else
        result = is_pattern ? change_all(&sweep, earlier_pause(&book, glob)) : change_one(settings);
    if (!pauses(settings) && !result.status && !tell_of_patterns_left(&book, glob) &&
        !result.was_sent)
        message_notice("not paused, so there is nothing to resume");
    pattern_book_free(&book);
    return result.status;
}

int mode_pause_or_resume(const struct settings *settings)
{
    const bool is_pattern = strpbrk(settings->arguments.name, "*?[") != NULL;
    return is_pattern || !pauses(settings) ? change_with_patterns(settings, is_pattern)
                                           : change_one(settings).status;
}
