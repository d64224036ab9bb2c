/* Every line comes out: as it was, or with a lock that the converter's own checks accept.
 * Converting twice changes nothing. The input is also tried as one job, with no cron syntax around
 * it, so that more of the search goes into guards and programs. */
#include "crontab/crontab.h"

#include "base/memory.h"
#include "cli/invocation.h"
#include "fuzz.h"
#include "shell/background.h"

#define BINARY "/usr/bin/redlock-run"

static bool never(const char *program)
{
    (void)program;
    return false;
}

static bool has_error(const struct conversion *conversion, size_t line)
{
    for (size_t i = 0; i < conversion->finding_count; i++)
        if (conversion->findings[i].line == line && conversion->findings[i].is_error)
            return true;
    return false;
}

static void check_lines(const char *input, const struct conversion *once,
                        const struct conversion *twice)
{
    const char *output = once->text;
    for (size_t line = 1; *input; line++) {
        const size_t length = strcspn(input, "\n");
        const size_t new_length = strcspn(output, "\n");
        assert(output[new_length] == '\n');
        if (length != new_length || memcmp(input, output, length) != 0) {
            assert(new_length > length && memmem(output, new_length, BINARY, strlen(BINARY)));
            assert(!has_error(once, line) && !has_error(twice, line));
        }
        input += length + (input[length] == '\n');
        output += new_length + 1;
    }
    assert(!*output);
}

static void check(const char *user, const uint8_t *data, size_t size)
{
    const struct converter converter = {.binary = BINARY,
                                        .user = user,
                                        .system_zone = "UTC",
                                        .now = 60 * 365 * DAY,
                                        .read_invocation = invocation_read,
                                        .lacks_interpreter = never};
    struct conversion once = crontab_convert(&converter, (const char *)data, size);
    struct conversion twice = crontab_convert(&converter, once.text, once.size);
    assert(once.size == twice.size && memcmp(once.text, twice.text, once.size) == 0);

    char *text = text_of(data, size);
    if (strlen(text) < size)
        assert(once.size == size && memcmp(once.text, data, size) == 0 && once.finding_count);
    else if (!strchr(text, '\r') && !strstr(text, "\xef\xbb\xbf"))
        check_lines(text, &once, &twice);
    free(text);
    crontab_free(&once);
    crontab_free(&twice);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check("app", data, size);
    check(NULL, data, size);
    char *text = text_of(data, size);
    char *job = xformat("A=b\n@daily %s", text);
    check("app", (const uint8_t *)job, strlen(job));
    shell_backgrounds_by_mistake(text);
    free(job);
    free(text);
    return 0;
}
