/* Copies a completion script from stdin to stdout, and writes the lines between its two marks anew
 * from the table of options. `make completions` runs it as: generate bash|zsh|fish */
#include "cli/options.h"

#include <stdio.h>
#include <string.h>

#define BEGIN_MARK "# Begin of what `make completions` writes"
#define END_MARK "# End of what `make completions` writes"

/* The first option at `spec` or after it that --help shows, or NULL. */
static const struct option_spec *shown_from(const struct option_spec *spec)
{
    while (spec < option_specs + OPTION_COUNT && !spec->help)
        spec++;
    return spec < option_specs + OPTION_COUNT ? spec : NULL;
}

/* How each shell completes a value. The row's words follow, with `after` behind them. */
static const struct completion {
    const char *bash, *zsh, *fish, *zsh_after, *fish_after;
    bool has_words;
} durations =
    {"duration", ": :_redlock_run_durations ", "-xka '(__redlock_run_durations ", "", ")'", true},
  words = {"words", ":value:(", "-xka '", ")", "'", true},
  paths = {"file", ":file:_files", "-rF", "", "", false},
  locks = {"name", ": :_redlock_run_names", "-x", "", "", false},
  texts = {"text", ":value", "-x", "", "", false};

static const struct completion *completion_of(const struct option_spec *spec)
{
    static const struct completion *const by_type[TYPE_COUNT] = {
        [TYPE_DURATION] = &durations, [TYPE_PERIOD] = &durations, [TYPE_CHOICE] = &words,
        [TYPE_SCHEDULE] = &words,     [TYPE_PATH] = &paths,       [TYPE_OTHER_LOCK] = &locks};
    return by_type[spec->type] ? by_type[spec->type] : &texts;
}

static const char *words_of(const struct option_spec *spec)
{
    return spec->words && completion_of(spec)->has_words ? spec->words : "";
}

/* What the scripts call the operands that follow an option, or NULL if it does not change them. */
static const char *mode_of(const struct option_spec *spec)
{
    static const char *const names[] = {[OPERAND_NAME] = "named",
                                        [OPERAND_GLOB] = "named",
                                        [OPERAND_GLOB_OR_ALL] = "named",
                                        [OPERAND_FILE_OR_STDIN] = "crontab",
                                        [OPERAND_NONE] = "bare"};
    return names[spec->operand];
}

/* For use inside single quotes. */
static void print_help(const struct option_spec *spec, const char *specials)
{
    for (const char *letter = spec->help; *letter; letter++)
        if (*letter == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr(specials, *letter) ? "\\" : "", *letter);
}

static void print_spellings(const struct option_spec *spec, const char *separator)
{
    if (spec->letter)
        printf("-%c%s", spec->letter, separator);
    printf("--%s", spec->name);
}

static void write_bash(void)
{
    puts("_redlock_run_options() {");
    for (const struct option_spec *spec = shown_from(option_specs); spec;
         spec = shown_from(spec + 1)) {
        printf("    echo --%s\n", spec->name);
    }
    puts("}\n\n_redlock_run_look_up() {\n    case $1 in");
    for (const struct option_spec *spec = shown_from(option_specs); spec;
         spec = shown_from(spec + 1)) {
        if (!spec->argument && !mode_of(spec))
            continue;
        fputs("    ", stdout);
        print_spellings(spec, " | ");
        if (spec->argument)
            printf(") kind='%s' choices='%s' ;;\n", completion_of(spec)->bash, words_of(spec));
        else
            printf(") mode='%s' ;;\n", mode_of(spec));
    }
    puts("    esac\n}");
}

static void print_zsh_rivals(const enum option_id *list)
{
    for (; list && *list != OPTION_COUNT; list++) {
        putchar(' ');
        print_spellings(&option_specs[*list], " ");
    }
}

/* `dashes` and `name` spell the option, and `joint` says how its value may be attached. */
static void print_zsh_option(const struct option_spec *spec, const char *dashes, const char *name,
                             const char *joint)
{
    const struct completion *completion = completion_of(spec);
    fputs("        ", stdout);
    if (mode_of(spec)) {
        printf("\"($modes%s *)\"'", spec->operand == OPERAND_NONE ? " :" : "");
    } else if (spec->most_items || spec->type == TYPE_URLS) {
        fputs("'*", stdout);
    } else {
        fputs("'(", stdout);
        print_spellings(spec, " ");
        print_zsh_rivals(spec->cancels);
        print_zsh_rivals(spec->excludes);
        putchar(')');
    }
    printf("%s%s%s[", dashes, name, spec->argument ? joint : "");
    print_help(spec, "[]:");
    putchar(']');
    if (spec->argument)
        printf("%s%s%s", completion->zsh, words_of(spec), completion->zsh_after);
    puts("'");
}

static void write_zsh(void)
{
    fputs("    local modes='", stdout);
    for (const struct option_spec *spec = shown_from(option_specs); spec;
         spec = shown_from(spec + 1)) {
        if (spec->selects)
            printf(" --%s", spec->name);
    }
    puts("'\n    local -a specs=(");
    for (const struct option_spec *spec = shown_from(option_specs); spec;
         spec = shown_from(spec + 1)) {
        if (spec->letter)
            print_zsh_option(spec, "-", (char[]){spec->letter, '\0'}, "+");
        print_zsh_option(spec, "--", spec->name, "=");
    }
    puts("    )");
}

static void write_fish(void)
{
    puts("set -g __redlock_run_specs\nset -g __redlock_run_modes");
    for (const struct option_spec *spec = shown_from(option_specs); spec;
         spec = shown_from(spec + 1)) {
        const struct completion *completion = completion_of(spec);
        const bool repeats = spec->most_items || spec->type == TYPE_URLS;
        printf("set -a __redlock_run_specs %.1s%s%s%s\n", &spec->letter, spec->letter ? "/" : "",
               spec->name,
               repeats          ? "=+"
               : spec->argument ? "="
                                : "");
        if (mode_of(spec))
            printf("set -a __redlock_run_modes %s:%s\n", spec->name, mode_of(spec));
        printf("complete $option%s%.1s -l %s", spec->letter ? " -s " : "", &spec->letter,
               spec->name);
        if (spec->argument)
            printf(" %s%s%s", completion->fish, words_of(spec), completion->fish_after);
        fputs(" -d '", stdout);
        print_help(spec, "\\");
        puts("'");
    }
}

static void copy_script(void (*write_options)(void))
{
    bool is_between_marks = false;
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        is_between_marks &= !strstr(line, END_MARK);
        if (!is_between_marks)
            fputs(line, stdout);
        if (strstr(line, BEGIN_MARK)) {
            write_options();
            is_between_marks = true;
        }
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*write_options)(void);
    } shells[] = {{"bash", write_bash}, {"zsh", write_zsh}, {"fish", write_fish}};
    for (size_t i = 0; argc == 2 && i < sizeof shells / sizeof *shells; i++) {
        if (strcmp(argv[1], shells[i].name) == 0) {
            copy_script(shells[i].write_options);
            return fflush(stdout) != 0;
        }
    }
    fputs("usage: generate bash|zsh|fish <OLD >NEW\n", stderr);
    return 1;
}
