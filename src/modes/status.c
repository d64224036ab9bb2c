/* Looking at locks: --status, --list and --history. */
#include "base/duration.h"
#include "inspect/catalog.h"
#include "inspect/pattern_list.h"
#include "inspect/reason.h"
#include "inspect/status_json.h"
#include "modes/modes.h"
#include "output/message.h"
#include "output/phrase.h"
#include "output/remedy.h"
#include "output/table.h"

#include <inttypes.h>

static enum colour colour_of(const struct record *record)
{
    return record->run.outcome == OUTCOME_SUCCEEDED ? COLOUR_GOOD : COLOUR_BAD;
}

static void add_run(struct table *table, const struct record *record)
{
    if (record)
        table_add(table, colour_of(record), "%s", phrase_run(record).text);
    else
        table_add(table, COLOUR_NONE, "never");
}

static void add_health(struct table *table, const struct health *health)
{
    const enum colour colour = health_is_trouble(health->state) ? COLOUR_BAD
                               : health->state == HEALTH_OK     ? COLOUR_GOOD
                               : health->state                  ? COLOUR_NOTABLE
                                                                : COLOUR_NONE;
    table_add(table, colour, "%s", phrase_or_dash(health_names[health->state]));
}

static void add_next_run(struct table *table, const struct health *health)
{
    table_add(table, COLOUR_NONE, "%s",
              health->next_due == ABSENT ? "-" : phrase_due(health->next_due, health->due_in).text);
}

static void add_holder_rows(struct table *table, const struct holders *holders)
{
    table_add(table, COLOUR_HEADING, "state");
    if (!holders->count)
        table_add(table, COLOUR_NONE, "free");
    for (size_t i = 0; i < holders->count; i++) {
        const struct holder *holder = &holders->all[i];
        if (i)
            table_add(table, COLOUR_NONE, "%s", "");
        if (holder->run.shared)
            table_add(table, COLOUR_NOTABLE, "shared, %s", phrase_holder(holder).text);
        else if (holders->count > 1 || holder->run.slot > 1)
            table_add(table, COLOUR_NOTABLE, "slot %" PRId64 " %s", holder->run.slot,
                      phrase_holder(holder).text);
        else
            table_add(table, COLOUR_NOTABLE, "%s", phrase_holder(holder).text);
    }
}

static void print_status(const struct view *view, const struct health *health)
{
    struct table table = {.columns = 2};
    table_add(&table, COLOUR_HEADING, "lock");
    table_add(&table, COLOUR_NONE, "%s", view->name);
    add_holder_rows(&table, &view->holders);
    if (view_pause(view)) {
        table_add(&table, COLOUR_NONE, "%s", "");
        table_add(&table, COLOUR_NOTABLE, "%s", phrase_pause(view_pause(view)).text);
    }
    table_add(&table, COLOUR_HEADING, "waiters");
    table_add(&table, COLOUR_NONE, "%" PRId64, view->waiters);
    for (size_t i = 0; i < view->waiting.count; i++) {
        table_add(&table, COLOUR_NONE, "%s", "");
        table_add(&table, COLOUR_NONE, "%s", phrase_waiter(&view->waiting.all[i]).text);
    }
    table_add(&table, COLOUR_HEADING, "last run");
    add_run(&table, view_last_run(view));
    table_add(&table, COLOUR_HEADING, "last success");
    add_run(&table, view_last_success(view));
    if (view->sequence != ABSENT) {
        table_add(&table, COLOUR_HEADING, "sequence");
        table_add(&table, COLOUR_NONE, "%" PRId64, view->sequence);
    }
    if (health->state) {
        table_add(&table, COLOUR_HEADING, "health");
        add_health(&table, health);
    }
    if (health_is_trouble(health->state)) {
        table_add(&table, COLOUR_NONE, "%s", "");
        table_add(&table, COLOUR_NONE, "%s", reason_for(view, health).text);
    }
    if (view->schedule.expression) {
        table_add(&table, COLOUR_HEADING, "schedule");
        table_add(&table, COLOUR_NONE, "%s", view->schedule.expression);
        table_add(&table, COLOUR_HEADING, "next run");
        add_next_run(&table, health);
    }
    table_print(&table);
}

/* Since its end, or a long job would look stale the moment it succeeded. */
static millis age_of(const struct record *success)
{
    return success ? millis_max(success->age - success->run.duration, 0) : FOREVER;
}

static void print_freshness(const struct view *view, millis max_age)
{
    const struct record *success = view_last_success(view);
    const struct record *last = view_last_run(view);
    const bool is_fresh = age_of(success) <= max_age;
    struct phrase since = {"has never succeeded"};
    if (success)
        format_into(since.text, sizeof since.text, "last succeeded %s ago on %s",
                    duration_show(age_of(success)).text, phrase_or_dash(success->origin.host));
    const bool has_news = last && last->run.outcome != OUTCOME_SUCCEEDED;
    table_print_line(is_fresh ? COLOUR_GOOD : COLOUR_BAD, "%s: %s %s (limit %s)%s%s",
                     is_fresh ? "OK" : "CRITICAL", view->name, since.text,
                     duration_show(max_age).text, has_news ? "; last run " : "",
                     has_news ? phrase_run(last).text : "");
}

static int report_status(const struct settings *settings, const struct view *view)
{
    const struct health health = health_of(view, clock_wall(), settings->grace);
    if (settings->wants_json)
        json_print(json_of_status(view, &health), stdout);
    else if (settings->max_age)
        print_freshness(view, settings->max_age);
    else
        print_status(view, &health);
    if (settings->max_age)
        return age_of(view_last_success(view)) <= settings->max_age ? 0 : EXIT_CRITICAL;
    return view->holders.count ? settings->conflict_status : 0;
}

/* A monitoring system shows what a check has printed on stdout, and drops the rest. */
static void print_unknown(const struct settings *settings, const char *cause)
{
    if (settings->max_age && !settings->wants_json)
        table_print_line(COLOUR_BAD, "UNKNOWN: %s cannot be checked: %s", settings->terms.name,
                         cause);
}

int mode_status(const struct settings *settings)
{
    struct catalog catalog = catalog_try_one(settings, (struct inspect_request){.run_count = 1});
    const struct view *view = catalog.views;
    int status = 0;
    if (catalog.failure.reason) {
        print_unknown(settings, remedy_for_failure(&catalog.failure).text);
        status = remedy_report(&catalog.failure);
    } else if (view->is_unreadable) {
        print_unknown(settings, phrase_unreadable(view->is_newer_layout).text);
        status = catalog_tell_unreadable(view);
    } else {
        status = report_status(settings, view);
    }
    catalog_free(&catalog);
    return status;
}

static void add_state(struct table *table, const struct view *view)
{
    const struct holders *holders = &view->holders;
    if (view->is_unreadable)
        table_add(table, COLOUR_BAD, "%s", phrase_unreadable(view->is_newer_layout).text);
    else if (holders->count)
        table_add(table, COLOUR_NOTABLE, "%s%s%s", view_pause(view) ? "paused, " : "",
                  holders->all[0].run.shared ? "shared, " : "",
                  phrase_holders(holders->all, (int64_t)holders->count).text);
    else if (view_pause(view))
        table_add(table, COLOUR_NOTABLE, "%s", phrase_pause(view_pause(view)).text);
    else
        table_add(table, COLOUR_NONE, "free");
}

/* The standing patterns that have to do with the locks which `glob` asks for. */
static void add_patterns(struct table *table, const struct settings *settings)
{
    const char *glob = settings->arguments.name;
    struct pattern_book book = pattern_list(settings, (struct pattern_order){0});
    if (book.failure.reason)
        message_error("warning: cannot list the paused patterns: %s",
                      remedy_for_failure(&book.failure).text);
    for (size_t i = 0; i < book.patterns.count; i++) {
        const struct pattern *pattern = &book.patterns.all[i];
        if (!pattern_stands(pattern) ||
            !(glob_covers(glob, pattern->glob) || glob_covers(pattern->glob, glob)))
            continue;
        table_add(table, COLOUR_NONE, "%s", pattern->glob);
        table_add(table, COLOUR_NOTABLE, "pattern, %s", phrase_pause(&pattern->pause).text);
        for (size_t column = 2; column < table->columns; column++)
            table_add(table, COLOUR_NONE, "-");
    }
    pattern_book_free(&book);
}

static void print_list(const struct settings *settings, const struct catalog *catalog, millis now)
{
    const millis grace = settings->grace;
    static const char *const headings[] = {"NAME",     "STATE",  "WAITERS",
                                           "LAST RUN", "HEALTH", "NEXT RUN"};
    bool shows_health = false;
    for (size_t i = 0; i < catalog->count; i++)
        shows_health |= catalog->views[i].has_ticks || catalog->views[i].is_unreadable;
    struct table table = {.columns = COUNT(headings) - (shows_health ? 0 : 2)};
    table_heading(&table, headings);
    for (size_t i = 0; i < catalog->count; i++) {
        const struct view *view = &catalog->views[i];
        table_add(&table, COLOUR_NONE, "%s", view->name);
        add_state(&table, view);
        if (view->is_unreadable) {
            table_add(&table, COLOUR_NONE, "-");
            table_add(&table, COLOUR_NONE, "-");
        } else {
            table_add(&table, COLOUR_NONE, "%" PRId64, view->waiters);
            add_run(&table, view_last_run(view));
        }
        if (shows_health) {
            const struct health health = health_of(view, now, grace);
            add_health(&table, &health);
            add_next_run(&table, &health);
        }
    }
    add_patterns(&table, settings);
    table_print(&table);
}

int mode_list(const struct settings *settings)
{
    struct catalog catalog = catalog_all(settings, settings->arguments.name);
    const millis now = clock_wall();
    if (settings->wants_json) {
        json_t *list = allocated(json_array());
        for (size_t i = 0; i < catalog.count; i++) {
            const struct health health = health_of(&catalog.views[i], now, settings->grace);
            json_array_append_new(list, json_of_status(&catalog.views[i], &health));
        }
        json_print(list, stdout);
    } else {
        print_list(settings, &catalog, now);
    }
    catalog_free(&catalog);
    return 0;
}

static void add_history_row(struct table *table, const struct record *record)
{
    table_add(table, COLOUR_NONE, "%s", phrase_time(record->run.started).text);
    table_add(table, colour_of(record), "%s", phrase_outcome(record).text);
    table_add(table, COLOUR_NONE, "%s", duration_show(record->run.duration).text);
    table_add(table, COLOUR_NONE, "%s", duration_show(record->run.waited).text);
    table_add(table, COLOUR_NONE, "%" PRId64, record->run.attempt);
    table_add(table, COLOUR_NONE, "%s", phrase_or_dash(record->origin.host));
    table_add(table, COLOUR_NONE, "%" PRId64, record->origin.pid);
    table_add(table, COLOUR_NONE, "%s", phrase_or_dash(record->origin.user));
    table_add(table, COLOUR_NONE, "%s", phrase_or_dash(record->origin.program));
}

static void print_history(const struct records *runs)
{
    static const char *const headings[] = {"STARTED", "OUTCOME", "TOOK", "WAITED",  "ATTEMPT",
                                           "HOST",    "PID",     "USER", "PROGRAM", "NOTE"};
    bool shows_notes = false;
    for (size_t i = 0; i < runs->count; i++)
        shows_notes |= runs->all[i].origin.note != NULL;
    struct table table = {.columns = COUNT(headings) - (shows_notes ? 0 : 1)};
    table_heading(&table, headings);
    for (size_t i = 0; i < runs->count; i++) {
        add_history_row(&table, &runs->all[i]);
        if (shows_notes)
            table_add(&table, COLOUR_NONE, "%s", phrase_or_dash(runs->all[i].origin.note));
    }
    table_print(&table);
}

int mode_history(const struct settings *settings)
{
    struct catalog catalog =
        catalog_one(settings, (struct inspect_request){.run_count = HISTORY_LENGTH});
    const struct view *view = catalog.views;
    if (settings->wants_json) {
        json_t *list = allocated(json_array());
        for (size_t i = 0; i < view->runs.count; i++)
            json_array_append_new(list, json_of_record(view->name, &view->runs.all[i]));
        json_print(list, stdout);
    } else {
        print_history(&view->runs);
    }
    catalog_free(&catalog);
    return 0;
}
