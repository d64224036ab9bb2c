/* --health: one check for all jobs that have ticks, in the manner of a Nagios plugin. */
#include "inspect/catalog.h"
#include "inspect/reason.h"
#include "inspect/status_json.h"
#include "modes/modes.h"
#include "output/remedy.h"
#include "output/table.h"

#include <string.h>

/* `counts` has the number of jobs in each state. */
static void print_summary(const size_t *counts, size_t jobs, bool is_critical)
{
    char states[256] = "";
    for (enum health_state state = HEALTH_UNREADABLE; state < HEALTH_STATE_COUNT; state++)
        if (counts[state])
            format_into(strchr(states, '\0'), sizeof states - strlen(states), "%s%zu %s",
                        *states ? ", " : "", counts[state], health_names[state]);
    table_print_line(is_critical ? COLOUR_BAD : COLOUR_GOOD, "%s: %zu job%s: %s",
                     is_critical ? "CRITICAL" : "OK", jobs, jobs == 1 ? "" : "s", states);
}

static void add_row(struct table *table, const struct view *view, const struct health *health)
{
    table_add(table, COLOUR_NONE, "%s", view->name);
    table_add(table, health_is_trouble(health->state) ? COLOUR_BAD : COLOUR_NOTABLE, "%s",
              health_names[health->state]);
    table_add(table, COLOUR_NONE, "%s", reason_for(view, health).text);
}

static int report(const struct settings *settings, const struct catalog *catalog)
{
    const millis now = clock_wall();
    json_t *list = settings->wants_json ? allocated(json_array()) : NULL;
    struct table table = {.columns = 3};
    size_t counts[HEALTH_STATE_COUNT] = {0};
    bool is_critical = false;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct view *view = &catalog->views[i];
        const struct health health = health_of(view, now, settings->grace);
        counts[health.state]++;
        is_critical |= health_is_trouble(health.state);
        if (health.state && list)
            json_array_append_new(list, json_of_status(view, &health));
        else if (health.state && health.state != HEALTH_OK)
            add_row(&table, view, &health);
    }
    const size_t jobs = catalog->count - counts[HEALTH_NONE];
    if (list)
        json_print(list, stdout);
    else if (jobs)
        print_summary(counts, jobs, is_critical);
    else
        table_print_line(COLOUR_BAD, "UNKNOWN: Redis knows no job with ticks that matches '%s'",
                         settings->arguments.name);
    table_print(&table);
    return !jobs ? EXIT_UNKNOWN : is_critical ? EXIT_CRITICAL : 0;
}

int mode_health(const struct settings *settings)
{
    struct catalog catalog = catalog_try_all(settings, settings->arguments.name);
    int status = EXIT_UNKNOWN;
    if (catalog.failure.reason)
        table_print_line(COLOUR_BAD, "UNKNOWN: cannot ask Redis: %s",
                         remedy_for_failure(&catalog.failure).text);
    else
        status = report(settings, &catalog);
    catalog_free(&catalog);
    return status;
}
