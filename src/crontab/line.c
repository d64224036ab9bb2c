#include "crontab/line.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define DIRECTIVE "redlock-run"
#define NO_BREAK_SPACE "\xc2\xa0"

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

static char *copy_trimmed(const char *text)
{
    size_t length = strlen(text);
    while (length && isblank((unsigned char)text[length - 1]))
        length--;
    return xstrndup(text, length);
}

static void read_comment(const char *comment, struct line *line)
{
    /* A directive that was pasted from a web page must not pass for a plain comment. */
    char *copy = xstrdup(comment);
    for (char *space = copy; (space = strstr(space, NO_BREAK_SPACE));)
        memset(space, ' ', strlen(NO_BREAK_SPACE));
    const char *text = copy + strspn(copy, "#" BLANKS);
    const bool names_us = strncasecmp(text, DIRECTIVE, strlen(DIRECTIVE)) == 0;
    const char *colon = names_us ? skip_blanks(text + strlen(DIRECTIVE)) : "";
    if (*colon == ':') {
        line->kind = LINE_DIRECTIVE;
        line->value = copy_trimmed(skip_blanks(colon + 1));
    }
    free(copy);
}

static bool is_quote(char letter)
{
    return letter == '"' || letter == '\'';
}

/* Sets the variable's name and returns its value, or NULL if the line sets none. */
static const char *read_variable_name(const char *text, struct line *line)
{
    const char *closer = is_quote(*text) ? strchr(text + 1, *text) : NULL;
    const char *name = closer ? text + 1 : text;
    const char *name_end = closer ? closer : text + strcspn(text, "=" BLANKS);
    const char *sign = skip_blanks(closer ? closer + 1 : name_end);
    if (*sign != '=')
        return NULL;
    line->variable = xstrndup(name, (size_t)(name_end - name));
    return skip_blanks(sign + 1);
}

static char *read_variable_value(const char *value, struct line *line)
{
    const char *closer = is_quote(*value) ? strchr(value + 1, *value) : NULL;
    line->kind = LINE_VARIABLE;
    line->value = closer ? xstrndup(value + 1, (size_t)(closer - value - 1)) : copy_trimmed(value);
    if (is_quote(*value) && (!closer || *skip_blanks(closer + 1)))
        return xformat("the quotes do not enclose the whole value of %s; end the line with the "
                       "closing quote",
                       line->variable);
    return NULL;
}

/* Returns what follows the fields. */
static const char *read_expression(const char *text, struct line *line)
{
    line->expression = xcalloc(strlen(text) + 1, 1);
    char *end = line->expression;
    for (int left = *text == '@' ? 1 : 5; left && *text; left--) {
        const size_t length = strcspn(text, BLANKS);
        if (end != line->expression)
            *end++ = ' ';
        end = mempcpy(end, text, length);
        text = skip_blanks(text + length);
    }
    return text;
}

static char *check_expression(struct line *line)
{
    const char *expression = line->expression;
    if (strstr(expression, NO_BREAK_SPACE))
        return xstrdup("a no-break space is among the time fields; type a plain space instead");
    if (!isdigit((unsigned char)*expression) && !strchr("*@", *expression))
        return xstrdup("this is not a job, a variable or a comment; start it with five time "
                       "fields or with #, and keep each job on one line");
    return schedule_parse(expression, &line->schedule);
}

static void split_command(const char *text, struct line *line)
{
    size_t length = 0;
    while (text[length] && text[length] != '%')
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    line->command = xstrndup(text, length);
    line->input = xstrdup(text + length);
}

static char *check_command(const struct line *line)
{
    const size_t length = strlen(line->command) + strlen(line->input);
    if (line->user && strchr(line->user, '/'))
        return xstrdup("the user field is missing; add it, or leave out --system");
    if (!*line->command || *line->command == '#')
        return xformat("the command is missing; give five time fields, %sand a command",
                       line->user ? "a user " : "");
    if (strchr("*?", *line->command) || (line->user && strchr("*?", *line->user)))
        return xstrdup("more than five time fields; cron has none for seconds or years");
    if (*line->command == '-')
        return xstrdup("the command starts with a dash; remove that option, which few crons have");
    if (length > MAX_COMMAND_BYTES)
        return xformat("the command is too long for cron (%zu bytes, of at most %d); move it into "
                       "a script",
                       length, MAX_COMMAND_BYTES);
    return NULL;
}

static char *read_job(const char *text, bool has_user_field, struct line *line)
{
    const char *rest = read_expression(skip_blanks(text), line);
    if (strcmp(line->expression, "@reboot") == 0)
        return NULL;
    char *complaint = check_expression(line);
    if (complaint)
        return complaint;
    if (has_user_field) {
        line->user = xstrndup(rest, strcspn(rest, BLANKS));
        rest = skip_blanks(rest + strlen(line->user));
    }
    line->command_at = (size_t)(rest - text);
    split_command(rest, line);
    complaint = check_command(line);
    if (!complaint)
        line->kind = LINE_JOB;
    return complaint;
}

char *line_parse(const char *text, bool has_user_field, struct line *line)
{
    *line = (struct line){.kind = LINE_OTHER};
    const char *start = skip_blanks(text);
    if (*start == '#')
        read_comment(start, line);
    if (*start == '#' || !*start)
        return NULL;
    const char *value = read_variable_name(start, line);
    return value ? read_variable_value(value, line) : read_job(text, has_user_field, line);
}

void line_free(struct line *line)
{
    free(line->variable);
    free(line->value);
    free(line->expression);
    free(line->user);
    free(line->command);
    free(line->input);
}

char *line_shell_text(const struct line *line)
{
    char *text = xstrdup(line->command);
    char *end = text;
    for (const char *next = line->command; *next; next++) {
        next += *next == '\\' && (next[1] == '%' || next[1] == '\\');
        *end++ = *next;
    }
    *end = '\0';
    return text;
}
