#include "cli/arguments.h"

#include "base/secret.h"
#include "cli/help.h"
#include "cli/types.h"
#include "output/message.h"
#include "redis/url.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

enum {
    LONG_OPTION = 256
};

#define SEE_HELP "; see redlock-run --help"

struct grammar {
    struct option longs[OPTION_COUNT + 1];
    char shorts[sizeof "+:" + 2 * (size_t)OPTION_COUNT];
};

static void make_grammar(struct grammar *grammar)
{
    *grammar = (struct grammar){.shorts = "+:"};
    struct option *next_long = grammar->longs;
    char *next_short = strchr(grammar->shorts, '\0');
    for (int id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = &option_specs[id];
        if (spec->help)
            *next_long++ =
                (struct option){spec->name, spec->argument != NULL, NULL, LONG_OPTION + id};
        if (spec->letter)
            *next_short++ = spec->letter;
        if (spec->letter && spec->argument)
            *next_short++ = ':';
    }
}

/* An option as typed, without a value that may be attached to it. The caller frees it. */
static char *without_value(const char *word)
{
    if (word[1] != '-')
        return xformat("%.2s", word);
    return xstrndup(word, strspn(word, "abcdefghijklmnopqrstuvwxyz-_"));
}

static enum option_id find_short(int letter)
{
    enum option_id id = 0;
    while (id < OPTION_COUNT && option_specs[id].letter != letter)
        id++;
    return id;
}

static char *refuse_long(const char *word)
{
    char *shown = without_value(word);
    const char *rest = word + strlen(shown);
    const bool is_run_together =
        *rest && options_find(shown + 2, strlen(shown + 2)) != OPTION_COUNT;
    char *complaint =
        is_run_together
            ? xformat("%s and its value are one argument; write %s=VALUE, or quote them apart",
                      shown, shown)
            : xformat("unknown option %s%s" SEE_HELP, shown, *rest && *rest != '=' ? "..." : "");
    free(shown);
    return complaint;
}

/* Finds which option getopt_long() has just read from `word`, returning `code`. A complaint never
 * quotes a value, which may be a secret. */
static char *identify(int code, const char *word, enum option_id *id)
{
    const bool is_long = strncmp(word, "--", 2) == 0;
    const int letter = code == '?' || code == ':' ? optopt : code;
    /* getopt_long() takes abbreviations, which the next new option could break. */
    *id = is_long ? options_find(word + 2, strcspn(word + 2, "=")) : find_short(letter);
    if (*id == OPT_PASSWORD)
        return xstrdup("unknown option --password, since ps would show it; use --password-file");
    if (!is_long && letter == 'c')
        return xstrdup("-c goes after the lock's name: redlock-run NAME -c 'SHELL STRING'");
    if (*id == OPTION_COUNT && is_long)
        return refuse_long(word);
    if (*id == OPTION_COUNT)
        return xformat("unknown option -%c" SEE_HELP, letter);
    if (code == ':')
        return xformat("--%s needs a value" SEE_HELP, option_specs[*id].name);
    if (code == '?')
        return xformat("--%s takes no value", option_specs[*id].name);
    return NULL;
}

/* Takes the secrets out of the command line that ps shows. */
static void wipe(const struct option_spec *spec, char *argument)
{
    if (spec->type == TYPE_URLS)
        url_wipe(argument);
    else if (spec->is_secret || secret_is_in(argument))
        memset(argument, '*', strlen(argument));
}

static char *take_option(struct arguments *arguments, struct values *values, enum option_id id)
{
    const struct option_spec *spec = &option_specs[id];
    if (spec->selects && arguments->mode && arguments->mode != spec->selects)
        return xformat("--%s and --%s exclude each other", options_of_mode(arguments->mode)->name,
                       spec->name);
    if (spec->selects)
        arguments->mode = spec->selects;

    char origin[64];
    format_into(origin, sizeof origin, "--%s", spec->name);
    id = spec->stands_for ? *spec->stands_for : id;
    values_set(values, id, spec->argument ? optarg : "yes", SOURCE_COMMAND_LINE, origin);
    if (spec->argument)
        wipe(spec, optarg);
    for (const enum option_id *other = option_specs[id].cancels; other && *other != OPTION_COUNT;
         other++)
        values_unset(values, *other);
    return NULL;
}

static bool asks_about_us(const struct values *values)
{
    return values->of[OPT_HELP].text || values->of[OPT_VERSION].text;
}

/* Leaves optind at the first operand. */
static char *take_options(struct arguments *arguments, struct values *values, int argc, char **argv)
{
    struct grammar grammar;
    make_grammar(&grammar);
    /* 0 makes getopt_long() forget any earlier command line, and start at 1. */
    optind = 0;
    char *complaint = NULL;
    while (!complaint && !asks_about_us(values)) {
        const char *word = argv[optind ? optind : 1];
        const int code = getopt_long(argc, argv, grammar.shorts, grammar.longs, NULL);
        if (code == -1)
            break;
        enum option_id id = OPTION_COUNT;
        complaint = identify(code, word, &id);
        if (!complaint)
            complaint = take_option(arguments, values, id);
    }
    return complaint;
}

/* Whether each option fits the mode and the lock's name. */
static char *check_fit(const struct arguments *arguments, const struct values *values)
{
    const enum mode mode = arguments->mode;
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const struct option_spec *spec = &option_specs[id];
        const struct value *value = &values->of[id];
        if (!value->text)
            continue;
        const bool applies = spec->modes >> mode & 1;
        if (!applies && mode == MODE_RUN)
            return xformat("%s does not apply to running a command" SEE_HELP, value->origin);
        if (!applies)
            return xformat("%s does not apply to --%s", value->origin, options_of_mode(mode)->name);
        if (spec->type == TYPE_OTHER_LOCK && values_has_item(value, arguments->name))
            return xformat("%s %s is the lock's own name; it must name another", value->origin,
                           arguments->name);
    }
    return NULL;
}

static char *check_name(const char *name)
{
    const char *complaint = types_check_name(name);
    return complaint ? xformat("the lock's name %s", complaint) : NULL;
}

void arguments_refuse(const char *complaint)
{
    if (complaint)
        message_usage("%s", complaint);
}

static _Noreturn void refuse_misplaced(const char *word, const char *operand)
{
    message_usage("misplaced option %s: options go before %s", without_value(word), operand);
}

/* Returns a copy of `words`, and leaves only `shown` in their place. A program can wipe a secret
 * from its own arguments, but ps would go on showing ours. Frees `shown`. */
static char **move_out_of_sight(char **words, char *shown)
{
    size_t count = 0;
    while (words[count])
        count++;
    char **copy = (char **)xcalloc(count + 1, sizeof *copy);
    for (size_t i = 0; i < count; i++) {
        copy[i] = xstrdup(words[i]);
        memset(words[i], '\0', strlen(copy[i]));
    }
    format_into(words[0], strlen(copy[0]) + 1, "%s", shown);
    free(shown);
    return copy;
}

static void take_command(struct arguments *arguments, char **words)
{
    if (*words && (strcmp(*words, "-c") == 0 || strcmp(*words, "--command") == 0)) {
        if (!words[1] || words[2])
            message_usage("-c takes exactly one argument, the shell string; quote it");
        char **string = move_out_of_sight(words + 1, secret_free_start(words[1]));
        arguments->shell_string = *string;
        /* The -- keeps a string that starts with a dash from passing for an option. */
        char *shell_command[] = {"/bin/sh", "-c", "--", *string, NULL};
        arguments->command = memcpy(arguments->shell_command, shell_command, sizeof shell_command);
        free((void *)string);
        return;
    }
    if (*words && strcmp(*words, "--") == 0)
        words++;
    else if (*words && **words == '-')
        refuse_misplaced(*words, "the lock's name");
    if (!*words)
        message_usage("no command to run" SEE_HELP);
    arguments->command = move_out_of_sight(words, secret_free_program(*words));
}

/* Takes NAME, a glob or a file, and returns the words after it. */
static char **take_operand(struct arguments *arguments, enum operand operand, char **words)
{
    switch (operand) {
    case OPERAND_NONE:
        return words;
    case OPERAND_FILE_OR_STDIN:
        arguments->file = *words ? *words : "-";
        break;
    case OPERAND_GLOB_OR_ALL:
        arguments->name = *words ? *words : "*";
        break;
    case OPERAND_NAME_AND_COMMAND:
    case OPERAND_NAME:
    case OPERAND_GLOB:
        if (!*words)
            message_usage("no lock name%s given" SEE_HELP,
                          arguments->mode == MODE_RUN ? " and command" : "");
        arguments_refuse(check_name(*words));
        arguments->name = *words;
        message_set_subject(arguments->name);
        break;
    }
    if (*words && secret_is_in(*words))
        message_usage("the argument " HOLDS_PASSWORD);
    return words + (*words != NULL);
}

static void take_operands(struct arguments *arguments, char **words)
{
    if (arguments->mode == MODE_RUN) {
        take_command(arguments, take_operand(arguments, OPERAND_NAME_AND_COMMAND, words));
        return;
    }
    const struct option_spec *mode = options_of_mode(arguments->mode);
    const char *surplus = *take_operand(arguments, mode->operand, words);
    const bool takes_glob = mode->operand == OPERAND_GLOB || mode->operand == OPERAND_GLOB_OR_ALL;
    if (surplus && *surplus == '-')
        refuse_misplaced(surplus, arguments->file ? "the file" : "the lock's name");
    if (surplus)
        message_usage("too many arguments for --%s%s", mode->name,
                      takes_glob ? "; quote the glob" : "");
}

void arguments_parse(struct arguments *arguments, struct values *values, int argc, char **argv)
{
    arguments_refuse(take_options(arguments, values, argc, argv));
    if (values->of[OPT_HELP].text)
        help_print();
    if (values->of[OPT_VERSION].text)
        puts("redlock-run " VERSION);
    if (asks_about_us(values))
        exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EX_OSERR);
    take_operands(arguments, argv + optind);
    arguments_refuse(check_fit(arguments, values));
}

char *arguments_inspect(struct arguments *arguments, struct values *values, int argc, char **argv)
{
    char *complaint = take_options(arguments, values, argc, argv);
    if (complaint || asks_about_us(values) || arguments->mode != MODE_RUN)
        return complaint;
    if (!argv[optind])
        return xstrdup("no lock name given; put one after the options");
    arguments->name = argv[optind];
    arguments->command = argv + optind + 1;
    complaint = check_name(arguments->name);
    return complaint ? complaint : check_fit(arguments, values);
}
