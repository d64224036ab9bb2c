/* --log: the output that --keep-output has stored. */
#include "base/base64.h"
#include "inspect/catalog.h"
#include "modes/modes.h"
#include "output/json.h"
#include "output/message.h"
#include "output/phrase.h"
#include "output/table.h"
#include "output/text.h"

#include <stdlib.h>
#include <unistd.h>

static void print_output(const struct record *record)
{
    table_print_line(COLOUR_HEADING, "==> %s: %s <==", phrase_time(record->run.started).text,
                     phrase_run(record).text);
    size_t size = 0;
    char *bytes = base64_decode(record->output, &size);
    if (isatty(STDOUT_FILENO)) {
        char *lines = text_printable_lines(bytes, size);
        fputs(lines, stdout);
        free(lines);
    } else {
        fwrite(bytes, 1, size, stdout);
    }
    if (!size)
        table_print_line(
            COLOUR_NONE,
            "(it wrote nothing to stdout or stderr; if it redirects its output, look on %s)",
            phrase_or_dash(record->origin.host));
    else if (bytes[size - 1] != '\n')
        putchar('\n');
    free(bytes);
}

static json_t *json_of_output(const char *name, const struct record *record)
{
    size_t size = 0;
    char *bytes = base64_decode(record->output, &size);
    json_t *json = json_of_record(name, record);
    json_object_set_new(json, "output", json_of_bytes(bytes, size));
    free(bytes);
    return json;
}

int mode_log(const struct settings *settings)
{
    struct catalog catalog = catalog_one(settings, (struct inspect_request){.wants_output = true});
    const struct records *outputs = &catalog.views->outputs;
    if (settings->wants_json) {
        json_t *list = allocated(json_array());
        for (size_t i = 0; i < outputs->count; i++)
            json_array_append_new(list, json_of_output(catalog.views->name, &outputs->all[i]));
        json_print(list, stdout);
    } else {
        for (size_t i = 0; i < outputs->count; i++)
            print_output(&outputs->all[i]);
    }
    const int status = outputs->count ? 0 : EXIT_NOTHING_FOUND;
    if (status)
        message_notice("no output has been kept; run the job with --keep-output");
    catalog_free(&catalog);
    return status;
}
