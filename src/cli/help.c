#include "cli/help.h"

#include "base/memory.h"
#include "cli/options.h"

#include <stdio.h>

static void print_option(const struct option_spec *spec)
{
    char spelling[64];
    format_into(spelling, sizeof spelling, "%c%c%c --%s %s", spec->letter ? '-' : ' ',
                spec->letter ? spec->letter : ' ', spec->letter ? ',' : ' ', spec->name,
                spec->argument ? spec->argument : "");
    printf(" %-27s  %s", spelling, spec->help);
    if (spec->preset)
        printf(" (%s)", spec->preset);
    putchar('\n');
}

void help_print(void)
{
    const struct option_spec *const end = option_specs + OPTION_COUNT;
    puts("Usage: redlock-run [OPTION]... NAME [--] COMMAND [ARG]...\n"
         "       redlock-run [OPTION]... NAME -c 'SHELL STRING'\n"
         "       redlock-run --crontab [--system] [FILE]\n"
         "Run COMMAND only while holding the lock NAME in Redis.\n"
         "\nMost people need only these:");
    for (const struct option_spec *spec = option_specs; spec < end; spec++)
        if (spec->is_common)
            print_option(spec);
    for (const struct option_spec *spec = option_specs; spec < end; spec++) {
        if (spec->heading)
            printf("\n%s\n", spec->heading);
        if (spec->help && !spec->is_common)
            print_option(spec);
    }
    puts("\nD is a duration, such as 90s, 0.5 or 1h30m. Exit status: COMMAND's own; 75 busy;\n"
         "69 no Redis; 77 denied; 124 timed out; 125 lock lost. See redlock-run(1).");
}
