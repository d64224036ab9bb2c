#include "crontab/probes.h"

#include <string.h>

/* Whether the status of the pipeline that ends with `last` decides on another command. */
static bool is_condition(const struct piece *piece, const struct command *last)
{
    const struct command *end = piece->commands + piece->count;
    while (last + 1 < end && *outline_operator(piece, last) == ')')
        last++;
    return last + 1 < end &&
           (shell_is_one_of(outline_operator(piece, last), "&& ||")
                ? !shell_is_one_of(outline_program(piece, last + 1), "true :")
                : shell_is_syntax(&piece->script.tokens[last[1].from], "then do"));
}

static bool tests_host(const struct piece *piece)
{
    bool has_host_in_variable = false;
    bool has_probe = false; /* these three concern the present pipeline */
    bool has_identity = false;
    bool follows_pipe = false;
    for (size_t i = 0; i < piece->count; i++) {
        const struct command *command = &piece->commands[i];
        const char *program = outline_program(piece, command);
        const bool reads_host =
            command->inputs & INPUT_HOST || (has_host_in_variable && command->inputs & INPUT_OTHER);
        if (reads_host && (known_as(ROLE_TEST, program) || strcmp(program, "case") == 0))
            return true;
        has_host_in_variable |= reads_host && (!*program || strcmp(program, "export") == 0);
        has_identity |= reads_host || known_as(ROLE_IDENTITY, program);
        has_probe |= outline_has_role(piece, command, command->head, ROLE_PROBE) ||
                     outline_has_role(piece, command, command->program, ROLE_PROBE);
        const bool is_piped = shell_is_one_of(outline_operator(piece, command), "| |&");
        const bool is_match = known_as(ROLE_MATCHER, program) &&
                              (has_identity || !follows_pipe ||
                               outline_has_role(piece, command, command->program, ROLE_MATCHER));
        if (!is_piped && (has_probe || is_match) && is_condition(piece, command))
            return true;
        follows_pipe = is_piped;
        has_probe &= is_piped;
        has_identity &= is_piped;
    }
    return false;
}

bool probes_find(const struct outline *outline)
{
    for (size_t i = 0; i < outline->count; i++)
        if (tests_host(&outline->pieces[i]))
            return true;
    return false;
}
