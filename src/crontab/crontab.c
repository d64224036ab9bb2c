#include "crontab/crontab.h"

#include "base/memory.h"
#include "crontab/jobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void add_finding(struct conversion *conversion, size_t line, bool is_error, const char *text)
{
    conversion->findings =
        xgrow(conversion->findings, conversion->finding_count, sizeof *conversion->findings);
    conversion->findings[conversion->finding_count++] =
        (struct finding){line, is_error, xstrdup(text)};
}

static void convert_text(const struct converter *converter, const char *input, size_t size,
                         FILE *out, struct conversion *conversion)
{
    struct calendar calendar = {.now = converter->now};
    struct rows rows = rows_read(converter, &calendar, input, size);
    jobs_convert(converter, &calendar, &rows);
    for (size_t i = 0; i < rows.count; i++) {
        const struct row *row = &rows.items[i];
        /* The last line gets its newline too, without which cron refuses the file. */
        fprintf(out, "%s\n", row->text);
        if (row->error)
            add_finding(conversion, row->number, true, row->error);
        for (size_t j = 0; j < row->note_count; j++)
            add_finding(conversion, row->number, false, row->notes[j]);
    }
    rows_free(&rows);
    calendar_free(&calendar);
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
                    "the file is over 1 MiB, so nothing was converted; split it");
    else if (nul)
        add_finding(&conversion, line_at(input, nul), true,
                    "the file has NUL bytes, so nothing was converted; save it as UTF-8, "
                    "not UTF-16");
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
