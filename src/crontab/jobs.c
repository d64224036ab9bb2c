#include "crontab/jobs.h"

#include "base/memory.h"
#include "crontab/guard.h"
#include "crontab/names.h"
#include "crontab/sharing.h"
#include "crontab/variables.h"
#include "schedule/zone.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* --schedule and its value, -s, --wait-all and a name. */
    MAX_ADDED_WORDS = 5
};

/* What the jobs have in common. */
struct context {
    const struct converter *converter;
    struct calendar *calendar;
    struct map taken_names;
    struct map variables;
    struct sharing sharing;
    struct row *first_vague; /* the first job whose invented name says little, or NULL */
    size_t vague_count;
};

/* A job that does not call us yet. */
struct job {
    struct row *row;
    const struct directive *named; /* the comment that names it, or NULL */
    struct choices choices;
    struct invented invented; /* unless it is named */
    struct survey survey;
    struct guarded guarded;
};

static char *check_call(struct context *context, const struct row *row, const struct audit *call)
{
    if (call->complaint)
        return xstrdup(call->complaint);
    char *complaint = call->schedule ? zones_check_schedule(&row->zones, context->calendar,
                                                            &row->line.schedule, call->schedule)
                                     : NULL;
    return complaint ? complaint : sharing_check_name(&context->sharing, row, call);
}

static void check_written(struct context *context, struct row *row, const struct audit *call)
{
    row_fail(row, check_call(context, row, call));
    sharing_add_name(&context->sharing, row, call);
    const enum directive_kind kind = row_steered_by(row);
    if (!kind || !call->name || row->is_held_back || row->error)
        return;
    if (kind == DIRECTIVE_OFF ? !call->needs_off
                              : strcmp(directive_name(&row->steering->directive), call->name) != 0)
        row_note(row->steering, xstrdup("this comment has no effect on a line that already calls "
                                        "redlock-run; edit the line itself"));
}

/* A job below a TZ line would read its schedule in that zone, so the schedule gets the cron's. */
static char *in_declared_zone(const struct row *row, const char *expression)
{
    const char *zone = row->zones.declared;
    return zone && !strstr(expression, "CRON_TZ=") ? xformat("CRON_TZ=%s %s", zone, expression)
                                                   : xstrdup(expression);
}

/* The words between the binary and the job, which are copies. */
struct words {
    char **items;
    size_t count;
    bool depends_on_zone; /* they have a --schedule that names no zone */
};

static void add_schedule(struct words *words, const struct row *row, const char *expression)
{
    words->items[words->count++] = xstrdup("--schedule");
    words->items[words->count] = in_declared_zone(row, expression);
    words->depends_on_zone = !strstr(words->items[words->count++], "CRON_TZ=");
}

static void add_options(struct words *words, const struct row *row, const struct directive *from)
{
    for (size_t i = 0; from && i < from->count; i++) {
        const char *word = from->words[i];
        if (strcmp(word, "--schedule") == 0 && i + 1 < from->count)
            add_schedule(words, row, from->words[++i]);
        else if (strncmp(word, "--schedule=", strlen("--schedule=")) == 0)
            add_schedule(words, row, strchr(word, '=') + 1);
        else
            words->items[words->count++] = xstrdup(word);
    }
}

static struct words list_words(const struct job *job)
{
    const struct row *row = job->row;
    const size_t given =
        (row->defaults ? row->defaults->count : 0) + (job->named ? job->named->count : 0);
    struct words words = {.items = xcalloc(2 * given + MAX_ADDED_WORDS, sizeof *words.items)};
    if (!job->choices.has_tick)
        add_schedule(&words, row, row->line.expression);
    if (job->survey.is_dispatcher && !job->choices.has_sharing)
        words.items[words.count++] = xstrdup("-s");
    if (job->survey.leaves_background && !job->choices.waits_for_all)
        words.items[words.count++] = xstrdup("--wait-all");
    add_options(&words, row, row->defaults);
    add_options(&words, row, job->named);
    if (!job->named)
        words.items[words.count++] = xstrdup(job->invented.name);
    return words;
}

/* The user's options and name can have the faults of a line that was written by hand. */
static char *check_and_add(struct context *context, const struct row *row, const char *text)
{
    struct line line;
    char *error = line_parse(text, !context->converter->user, &line);
    struct audit call = error ? (struct audit){0} : audit_job(context->converter, &line, false);
    if (!error && !call.calls_us)
        error = xstrdup("the lock would not be a command of its own in this line; move the job "
                        "into a script");
    if (!error)
        error = check_call(context, row, &call);
    if (!error)
        sharing_add_name(&context->sharing, row, &call);
    audit_free(&call);
    line_free(&line);
    return error;
}

static char *rewrite(struct context *context, const struct job *job, const struct words *words)
{
    struct row *row = job->row;
    const struct line *line = &row->line;
    if (!*line->command || strchr("#-", *line->command))
        return xformat("there is no command to lock, because %s", line->doubt);
    char *inside = xformat("%s%s", job->guarded.inside, line->has_stray_percent ? "" : line->input);
    const struct wrapping wrapping = {job->guarded.outside, (const char *const *)words->items,
                                      words->count, inside};
    char *command = NULL;
    char *error = wrap_job(context->converter, &row->shell, &wrapping, &command);
    char *text = error ? NULL : xformat("%.*s%s", (int)line->command_at, row->text, command);
    free(command);
    free(inside);
    if (!error)
        error = check_and_add(context, row, text);
    row->is_converted = !error;
    free(error ? text : row->text);
    row->text = error ? row->text : text;
    return error;
}

/* Why locking the job could keep it from running where it should, and how to settle that; or NULL.
 */
static char *explain_doubt(const struct job *job)
{
    const char *of_fields = job->row->line.doubt;
    const char *reason = of_fields              ? of_fields
                         : job->survey.per_host ? job->survey.per_host
                                                : job->guarded.doubt;
    if (job->named || !reason)
        return NULL;
    const char *former = job->invented.former;
    return xformat("%s; %s this line, put '# redlock-run: off' to leave it as it is, or "
                   "'# redlock-run: %s' to run it once in the fleet%s%s",
                   reason, of_fields ? "or above" : "above", job->invented.name,
                   former ? "; release 1.1.0 named it " : "", former ? former : "");
}

static void add_notes(struct context *context, const struct job *job)
{
    struct row *row = job->row;
    const struct survey *survey = &job->survey;
    if (job->invented.former)
        row_note(row, xformat("release 1.1.0 named this job %s, and under two names it runs twice; "
                              "while any node has that name, keep it with '# redlock-run: %s' "
                              "above the original line",
                              job->invented.former, job->invented.former));
    if (job->invented.says_little && !context->vague_count++)
        context->first_vague = row;
    if (job->guarded.note && !job->named)
        row_note(row, xstrdup(job->guarded.note));
    if (survey->has_host_in_path && !job->named)
        row_note(row, xstrdup("a path in this job has the host's name in it; if the job is meant "
                              "for each host, put '# redlock-run: off' above the original line"));
    if (survey->is_dispatcher && survey->lock_count && !job->choices.has_sharing)
        row_note(row, xformat("a skipped call would lose tasks, so this job got -s, and %s keeps "
                              "its calls apart only on one node; for one call at a time, put "
                              "'# redlock-run: -x NAME' above the original line",
                              survey->locks[0].program));
    if (wrap_suspects_percent(&row->line))
        row_note(row, xstrdup("most crons end the command at this %, and take the rest as its "
                              "input; if it belongs to the command, write \\% and convert the "
                              "original again"));
}

/* `outline` is that of `text`. */
static void lock_job(struct context *context, struct job *job, const char *text,
                     const struct outline *outline)
{
    struct row *row = job->row;
    job->named = row->steering ? &row->steering->directive : NULL;
    if (job->named || row->defaults)
        job->choices = (job->named ? job->named : row->defaults)->choices;
    if (!job->named)
        job->invented = names_invent(&context->taken_names, &row->line,
                                     row->line.user ? row->line.user : context->converter->user,
                                     outline, &context->variables);
    job->guarded = guard_split(text, outline, &context->variables, wrap_is_bourne(&row->shell));
    struct words words = list_words(job);

    row_fail(row, explain_doubt(job));
    if (!row->error && words.depends_on_zone && zones_are_in_doubt(&row->zones))
        row_fail(row, zones_explain_doubt(&row->zones, context->calendar,
                                          context->converter->system_zone));
    if (!row->error)
        row_fail(row, rewrite(context, job, &words));
    if (!row->error)
        add_notes(context, job);

    while (words.count)
        free(words.items[--words.count]);
    free((void *)words.items);
    guard_free(&job->guarded);
}

static struct survey survey_with_variables(const struct context *context, const char *text,
                                           const struct outline *outline)
{
    char *expanded = variables_expand(&context->variables, text);
    if (!expanded)
        return survey_job(outline);
    struct outline of_expanded = outline_read(expanded, &context->variables);
    const struct survey survey = survey_job(&of_expanded);
    outline_free(&of_expanded);
    free(expanded);
    return survey;
}

static void convert_job(struct context *context, struct row *row, const struct audit *call)
{
    char *text = line_script(&row->line);
    struct outline outline = outline_read(text, &context->variables);
    struct job job = {.row = row, .survey = survey_with_variables(context, text, &outline)};
    if (call->calls_us)
        check_written(context, row, call);
    else if (!row->is_held_back && row_steered_by(row) != DIRECTIVE_OFF)
        lock_job(context, &job, text, &outline);
    row_note(row, sharing_add_local_locks(&context->sharing, row, &job.survey));
    survey_free(&job.survey);
    outline_free(&outline);
    free(text);
}

/* Returns the audit of each row. This comes first, since a name that we invent must differ from
 * those further down too. */
static struct audit *reserve_given_names(struct context *context, const struct rows *rows)
{
    struct audit *calls = xcalloc(rows->count, sizeof *calls);
    for (size_t i = 0; i < rows->count; i++) {
        const struct row *row = &rows->items[i];
        if (row->line.kind == LINE_JOB)
            calls[i] =
                audit_job(context->converter, &row->line, row_steered_by(row) == DIRECTIVE_OFF);
        if (calls[i].name)
            map_add(&context->taken_names, calls[i].name);
        if (row->directive.kind == DIRECTIVE_LOCK && row->directive.count)
            map_add(&context->taken_names, directive_name(&row->directive));
    }
    return calls;
}

static bool rests_on_system_zone(const struct row *row)
{
    return row->line.kind == LINE_JOB && !row->zones.declared && (row->is_converted || row->error);
}

/* Whoever converts with another TZ may have started cron with it, and cron does not pass it on. */
static void note_own_zone(const struct context *context, struct rows *rows)
{
    const char *zone = context->converter->own_zone;
    size_t i = 0;
    while (i < rows->count && !rests_on_system_zone(&rows->items[i]))
        i++;
    if (zone && i < rows->count && !calendar_zones_agree(context->calendar, zone, NULL))
        row_note(&rows->items[i],
                 xformat("TZ is '%s' here, but schedules are read in the system's zone; if cron is "
                         "started with that TZ, put '# redlock-run: zone %s' above the first job",
                         zone, zone_exists(zone_strip(zone)) ? zone_strip(zone) : "Area/City"));
}

void jobs_convert(const struct converter *converter, struct calendar *calendar, struct rows *rows)
{
    struct context context = {.converter = converter, .calendar = calendar};
    struct audit *calls = reserve_given_names(&context, rows);
    for (size_t i = 0; i < rows->count; i++) {
        struct row *row = &rows->items[i];
        if (row->line.kind == LINE_VARIABLE)
            variables_set(&context.variables, row->line.variable, row->line.value);
        if (row->line.kind == LINE_JOB)
            convert_job(&context, row, &calls[i]);
        audit_free(&calls[i]);
    }
    note_own_zone(&context, rows);
    if (context.first_vague)
        row_note(context.first_vague,
                 xformat("%zu %s a name that says little, such as cd-... or job-...%s; to "
                         "name a job, put a comment such as '# redlock-run: nightly-report' above "
                         "its original line",
                         context.vague_count, context.vague_count == 1 ? "job got" : "jobs got",
                         context.vague_count == 1 ? "" : ", and this is the first"));
    free(calls);
    map_free(&context.taken_names);
    map_free(&context.variables);
    sharing_free(&context.sharing);
}
