#include "crontab/line.h"

#include "base/memory.h"
#include "crontab/known.h"
#include "shell/scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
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

size_t line_command_length(const char *text)
{
    size_t length = 0;
    while (text[length] && text[length] != '%')
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length;
}

static void find_comment(const char *text, struct line *line)
{
    struct script script = shell_scan(line->command);
    line->has_stray_percent = script.is_unclosed && *line->input;
    if (line->has_stray_percent) {
        shell_free(&script);
        script = shell_scan(text + line->command_at);
    }
    line->comment_at = line->command_at + script.length;
    shell_free(&script);
}

/* Such as 1-5, MON-FRI, 2027 or ?, and Quartz's L and 6#3. */
static bool is_time_field(const char *word)
{
    static const char *const days[] = {"sun", "mon", "tue", "wed", "thu", "fri", "sat"};
    const char *start = word;
    while (*word && !isblank((unsigned char)*word)) {
        size_t length = strspn(word, word == start ? "0123456789*?L" : "0123456789*?LW#,/-");
        for (size_t i = 0; i < COUNT(days) && !length; i++)
            length = strncasecmp(word, days[i], 3) == 0 ? 3 : 0;
        if (!length)
            return false;
        word += length;
    }
    return word != start;
}

static bool is_evidently_command(const char *user)
{
    const char *extension = strrchr(user, '.');
    return strpbrk(user, "/=;&|<>(){}[]`'\"~!") || *user == '$' || known_only_as_program(user) ||
           shell_is_one_of(user, "if for while case eval") ||
           (extension && shell_is_one_of(extension, ".sh .py .pl .rb .php"));
}

/* Whether `text` can only be what follows a program, as in `| logger` or `>/dev/null 2>&1`. */
static bool lacks_program(const char *text)
{
    struct script script = shell_scan(text);
    size_t at = 0;
    while (at < script.count && script.tokens[at].kind == TOKEN_REDIRECTION)
        at++;
    const bool lacks =
        at < script.count ? shell_is_syntax(&script.tokens[at], "; & && | |& ||") : at > 0;
    shell_free(&script);
    return lacks;
}

/* Converting a line whose fields are shifted would put our path into one of them. */
static char *doubt_fields(const struct line *line)
{
    const char *sixth = line->user ? line->user : line->command;
    char *word = xstrndup(sixth, strcspn(sixth, BLANKS));
    char *doubt = NULL;
    if (is_time_field(word))
        doubt = xformat("'%.40s' looks like a time field, but cron has no more than five, and none "
                        "for seconds or years; remove the extra field",
                        word);
    else if (line->user && (is_evidently_command(word) ||
                            (!known_as(ROLE_USER, word) && lacks_program(line->command))))
        doubt = xstrdup("the user field looks like the start of a command; add the user, or leave "
                        "out --system");
    else if (!line->user && known_as(ROLE_USER, word) && !strchr(word, '/'))
        doubt = xformat("'%s' looks like a user field; add --system, or write the program's path",
                        word);
    free(word);
    return doubt;
}

static char *check_command(const struct line *line)
{
    const size_t length = strlen(line->command) + strlen(line->input);
    if (length > MAX_COMMAND_BYTES)
        return xformat("the command is too long for cron (%zu bytes, of at most %d); move it into "
                       "a script",
                       length, MAX_COMMAND_BYTES);
    if (line->doubt)
        return NULL;
    if (!*line->command || *line->command == '#')
        return xformat("the command is missing; give five time fields, %sand a command",
                       line->user ? "a user " : "");
    if (*line->command == '-')
        return xstrdup("the command starts with a dash; remove that option, which few crons have");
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
    line->command = xstrndup(rest, line_command_length(rest));
    line->input = xstrdup(rest + strlen(line->command));
    line->doubt = doubt_fields(line);
    complaint = check_command(line);
    if (complaint)
        return complaint;
    line->kind = LINE_JOB;
    find_comment(text, line);
    return NULL;
}

static bool is_disabled_job(const char *comment)
{
    struct line job = {0};
    const char *command = read_expression(comment + strspn(comment, "#" BLANKS), &job);
    char *complaint = strcmp(job.expression, "@reboot") == 0 ? NULL : check_expression(&job);
    const bool is_job = !complaint && *command;
    free(complaint);
    line_free(&job);
    return is_job;
}

char *line_parse(const char *text, bool has_user_field, struct line *line)
{
    *line = (struct line){.kind = LINE_OTHER};
    const char *start = skip_blanks(text);
    if (!*start)
        line->kind = LINE_BLANK;
    if (*start == '#')
        line->kind = is_disabled_job(start) ? LINE_DISABLED : LINE_COMMENT;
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
    free(line->doubt);
}

char *line_script(const struct line *job)
{
    return xformat("%s%s", job->command, job->has_stray_percent ? job->input : "");
}

char *line_unescape(const char *command)
{
    char *text = xstrdup(command);
    char *end = text;
    for (const char *next = command; *next; next++) {
        next += *next == '\\' && (next[1] == '%' || next[1] == '\\');
        *end++ = *next;
    }
    *end = '\0';
    return text;
}
