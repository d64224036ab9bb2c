#include "cli/config.h"

#include "cli/file.h"
#include "cli/key.h"
#include "cli/pasted.h"
#include "cli/types.h"
#include "output/message.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FILE_NAME "redlock-run.conf"
#define BLANKS " \t"
#define BOM "\xef\xbb\xbf"

struct parser {
    struct values *values;
    const char *path;
    enum source source;
    int line;
    int seen_on_line[OPTION_COUNT];
    int section_line; /* of the latest [heading], unless that is empty */
};

static char *trim(char *text)
{
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

static bool is_comment(const char *text)
{
    return *text == '#' || *text == ';';
}

/* This and the next return NULL, or what is wrong. */
static const char *strip_quotes(char *text)
{
    for (char *end = strchr(text + 1, *text); end; end = strchr(end + 1, *text)) {
        const size_t gap = strspn(end + 1, BLANKS);
        if (!end[1 + gap] || (gap && is_comment(end + 1 + gap))) {
            *end = '\0';
            memmove(text, text + 1, (size_t)(end - text));
            return NULL;
        }
    }
    return "the closing quote is missing";
}

static const char *strip_comment(char *text, bool is_verbatim)
{
    for (char *end = text; *end; end++) {
        const size_t gap = strspn(end, BLANKS);
        if ((gap || (end == text && !is_verbatim)) && is_comment(end + gap)) {
            *end = '\0';
            return is_verbatim ? "a comment, or part of the value? Put the value in quotes" : NULL;
        }
    }
    return NULL;
}

/* This and take_value() return NULL, or what is wrong, which the caller frees. */
static char *clean_value(char *text, enum option_type type)
{
    const bool is_quoted = *text == '"' || *text == '\'';
    const char *complaint =
        is_quoted ? strip_quotes(text) : strip_comment(text, type == TYPE_VERBATIM);
    if (complaint || is_quoted)
        return complaint ? xstrdup(complaint) : NULL;
    if (type != TYPE_VERBATIM && (*text == '=' || *text == '>'))
        return xstrdup("write a single = between the key and the value");
    char *fault = pasted_fault(text, type == TYPE_VERBATIM);
    char *advice = fault ? xformat("%s, or put the value in plain quotes to keep it", fault) : NULL;
    free(fault);
    return advice;
}

/* Paths start from the file's own folder: under cron, the working directory is unknown. */
static char *anchor(const struct parser *parser, enum option_id id, const char *text)
{
    const char *folder_end = strrchr(parser->path, '/');
    const char *home = getenv("HOME");
    const struct option_spec *spec = &option_specs[id];
    if (spec->type != TYPE_PATH || *text == '/' || options_has_word(spec, text))
        return xstrdup(text);
    if (strncmp(text, "~/", 2) == 0 && home)
        return xformat("%s%s", home, text + 1);
    return xformat("%.*s%s", folder_end ? (int)(folder_end - parser->path) + 1 : 0, parser->path,
                   text);
}

static char *take_value(struct parser *parser, enum option_id id, char *text, const char *origin)
{
    const enum option_type type = option_specs[id].type;
    if (parser->section_line)
        return xformat("is in the section that starts on line %d, but this file has no sections",
                       parser->section_line);
    char *complaint = clean_value(text, type);
    if (complaint)
        return complaint;
    if (parser->seen_on_line[id] && type != TYPE_URLS)
        return xformat("already set on line %d", parser->seen_on_line[id]);
    parser->seen_on_line[id] = parser->line;
    char *verdict = types_parse(id, text, &(int64_t){0});
    if (!verdict) {
        char *anchored = anchor(parser, id, text);
        values_set(parser->values, id, anchored, parser->source, origin);
        free(anchored);
    }
    return verdict;
}

/* This and the next return NULL, or the whole message, which the caller frees. */
static char *locate(const char *origin, char *complaint)
{
    char *error = complaint ? xformat("%s: %s", origin, complaint) : NULL;
    free(complaint);
    return error;
}

static char *take_line(struct parser *parser, char *line)
{
    if (!*line || is_comment(line))
        return NULL;
    if (*line == '[' && strchr(line, ']')) {
        parser->section_line = line[1] == ']' ? 0 : parser->line;
        return NULL;
    }
    char *mark = *line == '[' ? NULL : strpbrk(line, "=:");
    char *key = xstrndup(line, mark ? (size_t)(mark - line) : strlen(line));
    const enum option_id id = mark ? key_find(trim(key)) : OPTION_COUNT;
    char *origin = id == OPTION_COUNT ? xformat("%s:%d", parser->path, parser->line)
                                      : xformat("%s:%d: %s", parser->path, parser->line, key);
    char *error =
        locate(origin, id == OPTION_COUNT ? key_explain(key, mark)
                                          : take_value(parser, id, trim(mark + 1), origin));
    free(origin);
    free(key);
    return error;
}

char *config_parse(struct values *values, const char *text, const char *path, enum source source)
{
    struct parser parser = {.values = values, .path = path, .source = source};
    /* file_read() takes off one byte order mark, but some editors add a second. */
    char *copy = xstrdup(strncmp(text, BOM, strlen(BOM)) == 0 ? text + strlen(BOM) : text);
    char *error = NULL;
    for (char *rest = copy; rest && !error;) {
        parser.line++;
        error = take_line(&parser, trim(strsep(&rest, "\n")));
    }
    free(copy);
    return error;
}

static void load(struct values *values, const char *path, enum source source)
{
    /* After `sudo -u`, HOME may still be somebody else's, and closed to us. */
    if (!values->of[OPT_CONFIG].text && access(path, F_OK) != 0)
        return;
    const char *complaint = NULL;
    char *text = file_read(path, &complaint);
    if (!text)
        message_usage("%s: %s", path, complaint);
    const char *error = config_parse(values, text, path, source);
    free(text);
    if (error)
        message_usage("%s", error);
}

void config_load(struct values *values)
{
    if (values->of[OPT_CONFIG].text) {
        load(values, values->of[OPT_CONFIG].text, SOURCE_FILE);
        return;
    }
    load(values, "/etc/" FILE_NAME, SOURCE_SYSTEM_FILE);
    const char *folder = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    char path[4096];
    if (folder && *folder)
        format_into(path, sizeof path, "%s/" FILE_NAME, folder);
    else if (home && *home)
        format_into(path, sizeof path, "%s/.config/" FILE_NAME, home);
    else
        return;
    load(values, path, SOURCE_FILE);
}
