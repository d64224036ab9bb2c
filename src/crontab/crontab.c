#include "crontab/crontab.h"

#include "base/memory.h"
#include "crontab/audit.h"
#include "crontab/directive.h"
#include "crontab/names.h"
#include "crontab/program.h"
#include "crontab/wrap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BOM "\xef\xbb\xbf"

/* A line, and all that we have learnt about it. */
struct row {
    char *text; /* as it will come out */
    struct line line;
    struct surroundings surroundings;
    struct directive directive; /* which this line is */
    struct audit audit;
    const struct row *namesake; /* an earlier line with the same lock name, or NULL */
    bool is_converted;
    char *error;
    char *note;
};

struct crontab {
    const struct converter *converter;
    struct row *rows;
    size_t count;
    struct names names;
    struct names flock_files;
};

static void split_lines(struct crontab *crontab, const char *input, size_t size)
{
    const char *end = input + size;
    const char separator = memchr(input, '\n', size) ? '\n' : '\r';
    while (input < end) {
        const char *stop = memchr(input, separator, (size_t)(end - input));
        const char *next = stop ? stop + 1 : end;
        stop = stop ? stop : end;
        /* Files that were joined have a BOM in the middle too. */
        while ((size_t)(stop - input) >= strlen(BOM) && memcmp(input, BOM, strlen(BOM)) == 0)
            input += strlen(BOM);
        if (input == end)
            break;
        while (stop > input && stop[-1] == '\r')
            stop--;
        crontab->rows = xgrow(crontab->rows, crontab->count, sizeof *crontab->rows);
        crontab->rows[crontab->count++] =
            (struct row){.text = xstrndup(input, (size_t)(stop - input))};
        input = next;
    }
}

static void read_variable(struct row *row, struct surroundings *surroundings)
{
    const struct line *line = &row->line;
    if (strcmp(line->variable, "SHELL") == 0)
        surroundings->shell = line->value;
    if (strcmp(line->variable, "BASH_ENV") == 0)
        surroundings->has_bash_env = true;
    if (shell_is_one_of(line->variable, "TZ CRON_TZ")) {
        surroundings->zone = line->value;
        row->note = xformat("crons disagree on what %s does to a schedule, so the jobs below get "
                            "--cron, which lets a late node run them again; to get --schedule, "
                            "set the zone inside the commands instead",
                            line->variable);
    }
}

static void read_job(struct crontab *crontab, struct row *row)
{
    row->audit = audit_job(crontab->converter, &row->line, row->surroundings.zone);
    if (row->audit.name)
        names_reserve(&crontab->names, row->audit.name);
}

/* Comes before any line is converted, since a name that we invent must differ from those below. */
static void read_rows(struct crontab *crontab)
{
    struct surroundings surroundings = {0};
    for (size_t i = 0; i < crontab->count; i++) {
        struct row *row = &crontab->rows[i];
        row->error = line_parse(row->text, !crontab->converter->user, &row->line);
        row->surroundings = surroundings;
        if (row->line.kind == LINE_VARIABLE)
            read_variable(row, &surroundings);
        if (row->line.kind == LINE_JOB)
            read_job(crontab, row);
        if (row->line.kind == LINE_DIRECTIVE)
            row->error = directive_parse(crontab->converter, row->line.value, &row->directive);
        if (row->directive.count)
            names_reserve(&crontab->names, row->directive.words[row->directive.count - 1]);
    }
}

static size_t number_of(const struct crontab *crontab, const struct row *row)
{
    return (size_t)(row - crontab->rows) + 1;
}

static const struct row *row_of(const struct crontab *crontab, size_t number)
{
    return number ? &crontab->rows[number - 1] : NULL;
}

static char *check_name_is_free(const struct crontab *crontab, const struct row *row)
{
    for (const struct row *other = row->namesake; other; other = other->namesake) {
        if (strcmp(other->audit.work, row->audit.work) != 0 &&
            schedule_overlaps(&other->line.schedule, &row->line.schedule))
            return xformat("line %zu has the name '%s' too, for another command, and can fire in "
                           "the same minute, so one would be dropped; give each its own name",
                           number_of(crontab, other), row->audit.name);
    }
    return NULL;
}

/* Whether a later line could learn nothing from this one that its namesake does not tell. */
static bool repeats_namesake(const struct row *row)
{
    return row->namesake && strcmp(row->namesake->audit.work, row->audit.work) == 0 &&
           schedule_includes(&row->namesake->line.schedule, &row->line.schedule);
}

static char *check_call(struct crontab *crontab, struct row *row)
{
    if (row->audit.name)
        row->namesake = row_of(crontab, *names_reserve(&crontab->names, row->audit.name));
    return row->audit.complaint ? xstrdup(row->audit.complaint) : check_name_is_free(crontab, row);
}

/* Lets later lines find this one by the name of its lock. */
static void remember_call(struct crontab *crontab, const struct row *row)
{
    if (row->audit.name && !repeats_namesake(row))
        *names_reserve(&crontab->names, row->audit.name) = number_of(crontab, row);
}

/* A line with the user's own options and name can have the faults of one written by hand. */
static char *check_converted(struct crontab *crontab, struct row *row, const char *text)
{
    struct line line;
    char *error = line_parse(text, !crontab->converter->user, &line);
    if (!error) {
        row->audit = audit_job(crontab->converter, &line, row->surroundings.zone);
        error = check_call(crontab, row);
    }
    line_free(&line);
    return error;
}

/* Converting such a line as a user's would put our path into its user field. */
static char *check_for_user_field(const struct line *job)
{
    char *word = xstrndup(job->command, strcspn(job->command, " \t"));
    char *error = NULL;
    if (!job->user && shell_is_one_of(word, "root nobody www-data"))
        error = xformat("'%s' looks like a user field; add --system, or write the program's path",
                        word);
    free(word);
    return error;
}

static char *convert_job(struct crontab *crontab, struct row *row,
                         const struct directive *directive)
{
    const struct converter *converter = crontab->converter;
    const struct line *job = &row->line;
    char *error = check_for_user_field(job);
    if (error)
        return error;
    const char *name = NULL;
    struct locking locking = {directive->words, directive->count};
    if (!directive->count) {
        name = names_invent(&crontab->names, job, job->user ? job->user : converter->user);
        locking = (struct locking){&name, 1};
    }
    char *command = NULL;
    error = wrap_job(converter, job, &row->surroundings, locking, &command);
    char *text = error ? NULL : xformat("%.*s%s", (int)job->command_at, row->text, command);
    free(command);
    if (!error && directive->count)
        error = check_converted(crontab, row, text);
    if (error) {
        free(text);
        return error;
    }
    free(row->text);
    row->text = text;
    row->is_converted = true;
    return NULL;
}

static char *note_on_flock(struct crontab *crontab, const struct row *row, const char *file)
{
    size_t *sharer = names_reserve(&crontab->flock_files, file);
    const struct row *other = row_of(crontab, *sharer);
    if (!other || row->is_converted)
        *sharer = number_of(crontab, row);
    if (!other || (!row->is_converted && !other->is_converted))
        return NULL;
    return xformat("line %zu uses flock on %s too, which no longer keeps the two apart once they "
                   "run on different nodes; in the converted lines, drop flock and its file, and "
                   "give redlock-run '-w 1h --lock NAME', with one NAME for all",
                   number_of(crontab, other), file);
}

static char *note_on_job(struct crontab *crontab, const struct row *row)
{
    struct script script = shell_scan(row->line.command);
    const char *file = program_flock_file(&script);
    char *note = file ? note_on_flock(crontab, row, file) : NULL;
    shell_free(&script);
    if (note || !row->is_converted || !wrap_suspects_percent(&row->line))
        return note;
    return xstrdup("most crons end the command at this %, and take the rest as its input; if it "
                   "belongs to the command, write \\% and convert the original again");
}

static char *note_on_directive(const struct directive *directive, const struct row *below)
{
    const char *name = below->audit.name;
    if (!below->line.expression)
        return xstrdup("this comment has no effect; put it directly above a job");
    if (name && (directive->is_off || strcmp(directive->words[directive->count - 1], name) != 0))
        return xstrdup("this comment has no effect on a line that already calls redlock-run; edit "
                       "the line itself");
    return NULL;
}

static void convert_rows(struct crontab *crontab)
{
    static const struct row nothing;
    for (size_t i = 0; i < crontab->count; i++) {
        struct row *row = &crontab->rows[i];
        const struct row *above = i ? row - 1 : &nothing;
        const struct row *below = i + 1 < crontab->count ? row + 1 : &nothing;
        if (row->line.kind == LINE_DIRECTIVE && !row->error)
            row->note = note_on_directive(&row->directive, below);
        if (row->line.kind != LINE_JOB)
            continue;
        const bool is_misdirected = above->line.kind == LINE_DIRECTIVE && above->error;
        const bool calls_us = row->audit.calls_us;
        if (calls_us)
            row->error = check_call(crontab, row);
        else if (!above->directive.is_off && !is_misdirected)
            row->error = convert_job(crontab, row, &above->directive);
        if (calls_us || row->is_converted)
            remember_call(crontab, row);
        row->note = note_on_job(crontab, row);
    }
}

/* Takes over `text`, which may be NULL. */
static void add_finding(struct conversion *conversion, size_t line, bool is_error, char *text)
{
    if (!text)
        return;
    conversion->findings =
        xgrow(conversion->findings, conversion->finding_count, sizeof *conversion->findings);
    conversion->findings[conversion->finding_count++] = (struct finding){line, is_error, text};
}

static void convert_text(const struct converter *converter, const char *input, size_t size,
                         FILE *out, struct conversion *conversion)
{
    struct crontab crontab = {.converter = converter};
    split_lines(&crontab, input, size);
    read_rows(&crontab);
    convert_rows(&crontab);
    for (size_t i = 0; i < crontab.count; i++) {
        struct row *row = &crontab.rows[i];
        /* The last line gets its newline too, without which cron refuses the file. */
        fprintf(out, "%s\n", row->text);
        add_finding(conversion, i + 1, true, row->error);
        add_finding(conversion, i + 1, false, row->note);
        free(row->text);
        line_free(&row->line);
        directive_free(&row->directive);
        audit_free(&row->audit);
    }
    free(crontab.rows);
    names_free(&crontab.names);
    names_free(&crontab.flock_files);
}

static size_t line_at(const char *input, const char *place)
{
    size_t line = 1;
    for (; input < place; input++)
        line += *input == '\n';
    return line;
}

struct conversion crontab_convert(const struct converter *converter, const char *input, size_t size)
{
    struct conversion conversion = {0};
    FILE *out = allocated(open_memstream(&conversion.text, &conversion.size));
    const char *nul = memchr(input, '\0', size);
    if (size > CRONTAB_MAX_BYTES)
        add_finding(&conversion, line_at(input, input + CRONTAB_MAX_BYTES), true,
                    xstrdup("the file is over 1 MiB, so nothing was converted; split it"));
    else if (nul)
        add_finding(&conversion, line_at(input, nul), true,
                    xstrdup("the file has NUL bytes, so nothing was converted; save it as UTF-8, "
                            "not UTF-16"));
    if (conversion.finding_count)
        fwrite(input, 1, size, out);
    else
        convert_text(converter, input, size, out, &conversion);
    fclose(out);
    return conversion;
}

void crontab_free(struct conversion *conversion)
{
    for (size_t i = 0; i < conversion->finding_count; i++)
        free(conversion->findings[i].text);
    free(conversion->findings);
    free(conversion->text);
}
