#include "crontab/rows.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define BOM "\xef\xbb\xbf"

/* What the rows that have been read mean for the next job. */
struct reader {
    const struct converter *converter;
    struct calendar *calendar;
    struct shell shell;
    struct zones zones;
    const struct directive *defaults;
    bool has_wrong_zone;
    struct row *steering; /* a comment that waits for its job, or NULL */
    const struct row
        *obstacle;     /* the first row since then that the comment does not reach across */
    bool has_conflict; /* between that comment and another */
};

void row_fail(struct row *row, char *text)
{
    if (row->error)
        free(text);
    else
        row->error = text;
}

void row_note(struct row *row, char *text)
{
    if (!text)
        return;
    row->notes = xgrow((void *)row->notes, row->note_count, sizeof *row->notes);
    row->notes[row->note_count++] = text;
}

enum directive_kind row_steered_by(const struct row *job)
{
    return job->steering && !job->steering->directive.is_wrong ? job->steering->directive.kind
                                                               : DIRECTIVE_NONE;
}

static void split_lines(struct rows *rows, const char *input, size_t size)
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
        rows->items = xgrow(rows->items, rows->count, sizeof *rows->items);
        rows->items[rows->count] = (struct row){.number = rows->count + 1,
                                                .text = xstrndup(input, (size_t)(stop - input))};
        rows->count++;
        input = next;
    }
}

static void read_variable(struct reader *reader, const struct line *line)
{
    if (strcmp(line->variable, "SHELL") == 0)
        reader->shell.path = line->value;
    if (strcmp(line->variable, "BASH_ENV") == 0)
        reader->shell.has_bash_env = true;
    zones_set(&reader->zones, reader->calendar, line->variable, line->value);
}

static bool has_wrong_defaults(const struct reader *reader)
{
    return reader->defaults && reader->defaults->is_wrong;
}

/* Returns the comment that was waiting, now with its options checked; or NULL. */
static struct row *take_steering(struct reader *reader)
{
    struct row *row = reader->steering;
    if (row && row->directive.kind == DIRECTIVE_LOCK && !row->directive.is_wrong &&
        !has_wrong_defaults(reader))
        row_fail(row, directive_check(reader->converter, reader->defaults, &row->directive));
    reader->steering = NULL;
    reader->obstacle = NULL;
    reader->has_conflict = false;
    return row;
}

static void drop_steering(struct reader *reader)
{
    struct row *row = take_steering(reader);
    if (row && !row->error)
        row_note(row, xstrdup("this comment has no effect; put it directly above a job"));
}

static void add_steering(struct reader *reader, struct row *row)
{
    if (reader->obstacle)
        drop_steering(reader);
    const struct row *other = reader->steering;
    if (other && !directive_equals(&other->directive, &row->directive)) {
        if (!other->error)
            row_fail(row, xformat("line %zu steers the same job in another way; remove one of the "
                                  "two comments",
                                  other->number));
        reader->has_conflict = true;
    }
    reader->steering = row;
}

static void read_directive(struct reader *reader, struct row *row, struct comment comment)
{
    struct directive *directive = &row->directive;
    row_fail(row, directive_parse(reader->converter, &comment, directive));
    free(comment.rest);
    if (directive->kind == DIRECTIVE_OFF || directive->kind == DIRECTIVE_LOCK) {
        add_steering(reader, row);
    } else if (directive->kind && row->line.kind == LINE_JOB) {
        row_fail(row,
                 xstrdup("this comment concerns the lines below it; give it a line of its own"));
    } else if (directive->kind == DIRECTIVE_DEFAULTS) {
        reader->defaults = directive;
    } else if (directive->kind == DIRECTIVE_ZONE) {
        reader->has_wrong_zone = directive->is_wrong;
        zones_declare(&reader->zones, directive->is_wrong ? NULL : directive_name(directive));
    }
}

static bool has_directive(const char *text, size_t length)
{
    char *copy = xstrndup(text, length);
    struct comment comment = comment_find(copy);
    free(comment.rest);
    free(copy);
    return comment.address > ADDRESS_LOOSE;
}

static void read_end_of_job(struct reader *reader, struct row *row)
{
    const struct line *job = &row->line;
    size_t unquoted_at = job->comment_at;
    while (unquoted_at > job->command_at && !strchr("'\"", row->text[unquoted_at - 1]))
        unquoted_at--;
    if (!job->has_stray_percent && has_directive(job->input, strlen(job->input)))
        row_fail(row, xstrdup("after a %, most crons take a comment for the job's input; move it "
                              "to a line of its own, above this one"));
    else if (has_directive(row->text + unquoted_at, job->comment_at - unquoted_at))
        row_fail(row, xstrdup("the shell takes this comment for part of the command; type a plain "
                              "space before its #"));
    else
        read_directive(reader, row, comment_find(row->text + job->comment_at));
}

static char *explain_obstacle(const struct row *obstacle, const struct row *job)
{
    const enum line_kind kind = obstacle->line.kind;
    return xformat("this comment does not reach the job in line %zu, since line %zu is %s; move it "
                   "directly above its job, or remove it",
                   job->number, obstacle->number,
                   kind == LINE_DISABLED ? "a job that is commented out"
                   : kind == LINE_BLANK  ? "blank"
                                         : "a variable");
}

static void read_job(struct reader *reader, struct row *row)
{
    read_end_of_job(reader, row);
    const struct row *obstacle = reader->obstacle;
    const bool has_conflict = reader->has_conflict;
    struct row *steering = take_steering(reader);
    if (obstacle)
        row_fail(steering, explain_obstacle(obstacle, row));
    row->steering = obstacle ? NULL : steering;
    row->is_held_back = row->error || (steering && steering->error) || has_conflict ||
                        reader->has_wrong_zone || has_wrong_defaults(reader);
    row->defaults = reader->defaults;
    row->shell = reader->shell;
    row->zones = reader->zones;
    reader->zones.has_job = true;
}

struct rows rows_read(const struct converter *converter, struct calendar *calendar,
                      const char *input, size_t size)
{
    struct rows rows = {0};
    struct reader reader = {.converter = converter, .calendar = calendar};
    split_lines(&rows, input, size);
    for (size_t i = 0; i < rows.count; i++) {
        struct row *row = &rows.items[i];
        row->error = line_parse(row->text, !converter->user, &row->line);
        const enum line_kind kind = row->line.kind;
        if (kind == LINE_VARIABLE)
            read_variable(&reader, &row->line);
        if (kind == LINE_COMMENT)
            read_directive(&reader, row, comment_read(row->text));
        else if (kind == LINE_JOB)
            read_job(&reader, row);
        else if (kind == LINE_OTHER)
            take_steering(&reader);
        else if (reader.steering && !reader.obstacle)
            reader.obstacle = row;
    }
    drop_steering(&reader);
    return rows;
}

void rows_free(struct rows *rows)
{
    for (size_t i = 0; i < rows->count; i++) {
        struct row *row = &rows->items[i];
        for (size_t j = 0; j < row->note_count; j++)
            free(row->notes[j]);
        free((void *)row->notes);
        free(row->error);
        free(row->text);
        line_free(&row->line);
        directive_free(&row->directive);
    }
    free(rows->items);
}
