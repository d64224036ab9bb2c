/* A configuration file sets only settings, to values that were judged, or its error has a line. It
 * never overrides the command line, and no error shows its password. */
#include "cli/config.h"

#include "base/memory.h"
#include "cli/types.h"
#include "fuzz.h"

#define PATH "/etc/fuzzed.conf"

static void check_error(const char *error, const char *text)
{
    long lines = 1;
    for (const char *letter = text; *letter; letter++)
        lines += *letter == '\n';
    assert(strncmp(error, PATH ":", strlen(PATH ":")) == 0);
    const long line = strtol(error + strlen(PATH ":"), NULL, 10);
    assert(line >= 1 && line <= lines);
}

static void check_value(enum option_id id, const char *text)
{
    assert(option_specs[id].is_setting);
    assert(option_specs[id].type != TYPE_PATH || *text == '/' ||
           options_has_word(&option_specs[id], text));
    /* Lines of URLs add up, and their sum is judged later. */
    char *complaint = id == OPT_URL ? NULL : types_parse(id, text, &(int64_t){0});
    assert(!complaint);
}

static void check_file(const char *text)
{
    struct values values = {0};
    values_set(&values, OPT_TTL, "7s", SOURCE_COMMAND_LINE, "--ttl");
    char *error = config_parse(&values, text, PATH, SOURCE_FILE);
    if (error)
        check_error(error, text);
    for (enum option_id id = 0; id < OPTION_COUNT; id++)
        if (values.of[id].text)
            check_value(id, values.of[id].text);
    assert(same_text(values.of[OPT_TTL].text, "7s"));
    free(error);
    values_free(&values);
}

/* Whatever follows a secret on its line, the secret stays out of the error. */
static void check_discretion(const char *start, const char *line)
{
    struct values values = {0};
    char *text = xformat("%s%s", start, line);
    char *error = config_parse(&values, text, PATH, SOURCE_FILE);
    assert(!error || !strstr(error, "hunter2"));
    free(error);
    free(text);
    values_free(&values);
}

static void check_quotes_keep(const char *password)
{
    struct values values = {0};
    char *text = xformat("password = \"%s\" # a comment\n", password);
    char *error = config_parse(&values, text, PATH, SOURCE_FILE);
    assert(!error && same_text(values.of[OPT_PASSWORD].text, password));
    free(text);
    values_free(&values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    /* For paths that start with ~. */
    setenv("HOME", "/home/fuzzed", 1);
    check_file(text);

    text[strcspn(text, "\r\n")] = '\0';
    check_discretion("password = hunter2", text);
    check_discretion("hunter2", text);
    check_discretion("password hunter2", text);
    check_discretion("url = redis://:hunter2", text);
    if (*text && !strchr(text, '"'))
        check_quotes_keep(text);
    free(text);
    return 0;
}
