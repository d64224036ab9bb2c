#include "crontab/guard.h"

#include "base/memory.h"
#include "crontab/line.h"
#include "crontab/probes.h"

#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define NOWHERE SIZE_MAX

/* How much of what follows it a condition decides on. */
enum reach {
    REACH_PART,   /* [ -f x ] && a; b */
    REACH_CHOICE, /* [ -f x ] && a || b */
    REACH_ALL,
};

static bool runs(const struct piece *piece, const struct command *command, const char *programs)
{
    return command < piece->commands + piece->count &&
           shell_is_one_of(outline_program(piece, command), programs);
}

static bool is_test(const struct piece *piece, const struct command *command)
{
    return known_as(ROLE_TEST, outline_program(piece, command));
}

static bool is_and_or(const char *symbol)
{
    return shell_is_one_of(symbol, "&& ||");
}

static const struct token *first_token(const struct piece *piece, const struct command *command)
{
    return &piece->script.tokens[command->from];
}

/* Whether the command is a test outside any compound command, with && or || and more after it. */
static bool is_link(const struct piece *piece, const struct command *command)
{
    return command + 1 < piece->commands + piece->count && is_test(piece, command) &&
           piece->script.tokens[command->program].depth == 0 &&
           is_and_or(outline_operator(piece, command));
}

/* Whether the test is followed as in `TEST || exit; job`. */
static bool exits(const struct piece *piece, const struct command *test)
{
    const struct command *next = test + 1;
    if (!is_and_or(outline_operator(piece, test)) || !runs(piece, next, "exit") ||
        next->head != next->from || next + 1 == piece->commands + piece->count)
        return false;
    const char *after = outline_operator(piece, next);
    return *after == ';' || (strcmp(after, "&&") == 0 && *outline_operator(piece, test) == '|');
}

/* Whether it makes no difference if the command is left out, as in `job || true` or `job & wait`.
 */
static bool is_idle(const struct piece *piece, const struct command *command)
{
    if (command->from == command->end ||
        shell_is_syntax(first_token(piece, command), "} fi esac done"))
        return true;
    if (command->head == command->end)
        return command != piece->commands && *outline_operator(piece, command - 1) == ')';
    return runs(piece, command, "true : exit wait disown") && command->end - command->from <= 2 &&
           piece->script.tokens[command->end - 1].kind == TOKEN_WORD &&
           command->head == command->from && !command->inputs;
}

/* `depth` is that of the condition, which is `command` or starts with it. */
static enum reach find_reach(const struct piece *piece, const struct command *command, size_t depth)
{
    const char *decider = outline_operator(piece, command);
    bool is_after_list = false;
    bool is_after_choice = false;
    enum reach reach = REACH_ALL;
    for (command++; command < piece->commands + piece->count; command++) {
        const struct token *joint = first_token(piece, command) - 1;
        if (joint->depth <= depth && !shell_is_syntax(first_token(piece, command), "} )")) {
            is_after_list |= shell_is_syntax(joint, "; &");
            is_after_choice |= is_and_or(joint->symbol) && strcmp(joint->symbol, decider) != 0;
        }
        if (is_after_list && !is_idle(piece, command))
            return REACH_PART;
        if (is_after_choice && is_and_or(decider) && !is_idle(piece, command))
            reach = REACH_CHOICE;
    }
    return reach;
}

/* The last of the tests that are joined to `command` by && and ||. */
static const struct command *last_link(const struct piece *piece, const struct command *command)
{
    while (is_link(piece, command + 1))
        command++;
    return command;
}

size_t guard_skip(const struct piece *piece)
{
    if (!piece->count)
        return 0;
    const struct command *command = piece->commands;
    while (is_link(piece, command))
        command += exits(piece, command) ? 2 : 1;
    return command->from;
}

/* Writes the commands from `first` to `last`, with the operator after each and a blank. */
static void put_commands(FILE *out, const char *text, const struct piece *piece,
                         const struct command *first, const struct command *last)
{
    const size_t start = first_token(piece, first)->start;
    fprintf(out, "%.*s ", (int)(piece->script.tokens[last->end].end - start), text + start);
}

/* Sorts the tests from `first` to `last` into the two parts: those of the date go inside, if their
 * order does not matter. */
static void sort_tests(const char *text, const struct piece *piece, const struct command *first,
                       const struct command *last, FILE *outside, FILE *inside,
                       struct guarded *guarded)
{
    bool may_reorder = !exits(piece, last);
    for (const struct command *test = first; test < last; test++)
        may_reorder &= strcmp(outline_operator(piece, test), outline_operator(piece, last)) == 0;
    for (const struct command *test = first; test <= last; test++) {
        const bool goes_inside = may_reorder && test->inputs == INPUT_DATE;
        put_commands(goes_inside ? inside : outside, text, piece, test, test);
        if (!goes_inside && test->inputs & INPUT_DATE)
            guarded->note = "the leading test looks at the date and at this host, so --health "
                            "reads 'missed' whenever it turns every node away; to avoid that, test "
                            "the date apart, as in [ HOST ] && [ DATE ] && job";
    }
}

static bool tests_only_the_date(const struct command *first, const struct command *last)
{
    while (first <= last && first->inputs == INPUT_DATE)
        first++;
    return first > last;
}

/* Whether the job may read what the tests up to `last` leave behind in the shell. */
static bool needs_same_shell(const char *text, const struct piece *piece,
                             const struct command *last)
{
    const size_t guard_length = piece->script.tokens[last->end].start;
    const struct command *next = last + 1;
    const size_t next_end = next->end < piece->script.count ? piece->script.tokens[next->end].start
                                                            : piece->script.length;
    return strstr(text, "BASH_REMATCH") || memmem(text, guard_length, ":=", 2) ||
           (*outline_operator(piece, last) == '|' && !exits(piece, last) &&
            memmem(text, next_end, "$?", 2));
}

static void move_leading_tests(const char *text, const struct piece *line, struct guarded *guarded)
{
    size_t sizes[2];
    FILE *outside = allocated(open_memstream(&guarded->outside, &sizes[0]));
    FILE *inside = allocated(open_memstream(&guarded->inside, &sizes[1]));
    const struct command *rest = line->commands;
    for (bool may_go_on = true; may_go_on && is_link(line, rest);) {
        const struct command *last = last_link(line, rest);
        may_go_on = exits(line, last);
        if (tests_only_the_date(rest, last) || needs_same_shell(text, line, last) ||
            (!may_go_on && find_reach(line, last, 0) != REACH_ALL))
            break;
        sort_tests(text, line, rest, last, outside, inside, guarded);
        if (may_go_on)
            put_commands(outside, text, line, last + 1, last + 1);
        rest = last + (may_go_on ? 2 : 1);
    }
    fputs(text + first_token(line, rest)->start, inside);
    fclose(outside);
    fclose(inside);
}

/* A copy of a text, with changes that are made from left to right. */
struct editor {
    const char *text;
    size_t copied;
    FILE *out;
};

static void replace(struct editor *editor, size_t start, size_t end, const char *with)
{
    fprintf(editor->out, "%.*s%s", (int)(start - editor->copied), editor->text + editor->copied,
            with);
    editor->copied = end;
}

/* Whether an operator from `at` on, at a depth below `depth`, has another command follow. */
static bool goes_on(const struct script *script, size_t at, size_t depth)
{
    for (; at + 1 < script->count; at++)
        if (script->tokens[at].depth < depth && shell_is_syntax(&script->tokens[at], "&& || ; &") &&
            !shell_is_syntax(&script->tokens[at + 1], "} )"))
            return true;
    return false;
}

/* Makes a run succeed if this test of the date turns it away. The piece starts at `offset`. Returns
 * false if that is needed, but cannot be done. */
static bool excuse(struct editor *editor, size_t offset, const struct piece *piece,
                   const struct command *test)
{
    const struct token *tokens = piece->script.tokens;
    const size_t depth = tokens[test->program].depth;
    size_t first = test->from;
    while (shell_is_syntax(&tokens[first], "{"))
        first++;
    const bool ends_job = strcmp(outline_operator(piece, test), "&&") == 0 &&
                          test + 1 < piece->commands + piece->count &&
                          find_reach(piece, test, depth) == REACH_ALL;
    if (shell_is_syntax(&tokens[first], "while until") || (!ends_job && !exits(piece, test)))
        return true;
    if (offset == NOWHERE || goes_on(&piece->script, test->end, depth))
        return false;
    if (exits(piece, test)) {
        replace(editor, offset + tokens[test[1].from].start, offset + tokens[test[1].end - 1].end,
                "exit 0");
    } else {
        const size_t end = offset + tokens[test->end - 1].end;
        replace(editor, offset + tokens[first].start, offset + tokens[first].start, "{ ");
        replace(editor, end, end, " || exit 0; }");
    }
    return true;
}

/* Where the command's -c string starts in the text, if it can be edited there and ends the job. */
static size_t offset_of_string(const struct outline *outline, const struct piece *piece,
                               const struct command *command, const char *text, size_t offset)
{
    const struct token *word = &piece->script.tokens[outline->pieces[command->string].token];
    const bool is_plain = offset != NOWHERE && strchr("'\"", text[offset + word->start]) &&
                          word->end - word->start == strlen(word->text) + 2 &&
                          text[offset + word->start] == text[offset + word->end - 1];
    return is_plain && !goes_on(&piece->script, command->end, SIZE_MAX) ? offset + word->start + 1
                                                                        : NOWHERE;
}

/* The keyword that makes the command the start of an if or a case, or NULL. */
static const struct token *find_branch(const struct piece *piece, const struct command *command)
{
    for (size_t at = command->from; at < command->end; at++)
        if (shell_is_syntax(&piece->script.tokens[at], "if case"))
            return &piece->script.tokens[at];
    return NULL;
}

/* Whether an exit comes before the work that does not depend on the condition at `command`. */
static bool may_exit(const struct piece *piece, const struct command *command, size_t depth)
{
    for (; command < piece->commands + piece->count; command++) {
        if (runs(piece, command, "exit"))
            return true;
        if (*outline_operator(piece, command) == ';' &&
            piece->script.tokens[command->end].depth <= depth)
            break;
    }
    return false;
}

static void judge_condition(const struct piece *piece, const struct command *command,
                            struct guarded *guarded)
{
    const struct token *branch = find_branch(piece, command);
    const size_t depth = (branch ? branch : &piece->script.tokens[command->program])->depth;
    const struct command *end = piece->commands + piece->count;
    while (!branch && command + 1 < end && is_and_or(outline_operator(piece, command)) &&
           is_test(piece, command + 1))
        command++;
    /* A test that stands alone acts through `set -e` or $?. */
    const bool stands_alone = !branch && *outline_operator(piece, command) == ';';
    const enum reach reach = stands_alone || may_exit(piece, command, depth)
                                 ? REACH_ALL
                                 : find_reach(piece, command, depth);
    if (branch && reach != REACH_PART)
        guarded->doubt = "an if or a case decides on the whole job, and only the node that wins "
                         "the lock would evaluate it";
    else if (reach == REACH_ALL && command + 1 < end)
        guarded->doubt = "a test that cannot stay outside the lock decides on the whole job, and "
                         "only the node that wins would make it";
    else if (reach == REACH_CHOICE)
        guarded->note = "the test chooses between two commands, so only the node that wins makes "
                        "it; if the nodes differ, write one line for each command";
}

/* Looks at the conditions that come before the job's first work. `offset` is 0, or NOWHERE if the
 * text must stay as it is. */
static void read_conditions(const struct outline *outline, struct editor *editor, size_t offset,
                            struct guarded *guarded)
{
    const struct piece *piece = outline->pieces;
    for (size_t i = 0; i < piece->count;) {
        const struct command *command = &piece->commands[i++];
        assert(piece->script.tokens);
        if (find_branch(piece, command) ||
            (is_test(piece, command) && command->inputs != INPUT_DATE)) {
            judge_condition(piece, command, guarded);
            return;
        }
        if (command->string) {
            offset = offset_of_string(outline, piece, command, editor->text, offset);
            piece = &outline->pieces[command->string];
            i = 0;
        } else if (is_test(piece, command)) {
            if (!excuse(editor, offset, piece, command))
                guarded->note = "a run that the test of the date turns away may count as failed; "
                                "to avoid that, make the test the first command of the line";
        } else if (outline_is_work(piece, command)) {
            return;
        }
    }
}

static char *list_operators(const char *text)
{
    struct script script = shell_scan(text);
    char *list = xcalloc(strlen(text) + 1, 1);
    char *end = list;
    for (size_t i = 0; i < script.count; i++)
        if (script.tokens[i].kind == TOKEN_OPERATOR)
            end = stpcpy(end, script.tokens[i].symbol);
    shell_free(&script);
    return list;
}

/* Whether every cron and every shell finds the same commands in the line. */
static bool can_take_apart(const char *text, const struct script *script)
{
    /* Shells differ only from a dollar sign, a backslash or a hash sign on. */
    const char *tail = text + strcspn(text, "$\\#");
    const bool may_hide_list = strchr(tail, ';') || (strstr(tail, "&&") && strstr(text, "||")) ||
                               (strstr(tail, "||") && strstr(text, "&&"));
    if (script->is_unclosed || (script->is_doubtful && may_hide_list))
        return false;
    if (!strstr(text, "\\\\"))
        return true;
    char *unescaped = line_unescape(text);
    char *lists[] = {list_operators(text), list_operators(unescaped)};
    const bool is_same = strcmp(lists[0], lists[1]) == 0;
    free(lists[0]);
    free(lists[1]);
    free(unescaped);
    return is_same;
}

struct guarded guard_split(const char *text, const struct outline *outline,
                           const struct map *variables, bool is_bourne)
{
    const struct piece *line = outline->pieces;
    const bool has_leading_test = line->count && is_link(line, line->commands);
    const bool may_edit = is_bourne && can_take_apart(text, &line->script);
    struct guarded guarded = {0};
    if (has_leading_test && may_edit)
        move_leading_tests(text, line, &guarded);
    else
        guarded = (struct guarded){.outside = xstrdup(""), .inside = xstrdup(text)};

    char *rest = guarded.inside;
    struct outline of_rest = *guarded.outside ? outline_read(rest, variables) : (struct outline){0};
    outline = *guarded.outside ? &of_rest : outline;
    size_t size = 0;
    struct editor editor = {rest, 0, allocated(open_memstream(&guarded.inside, &size))};
    read_conditions(outline, &editor, may_edit ? 0 : NOWHERE, &guarded);
    fputs(rest + editor.copied, editor.out);
    fclose(editor.out);

    if (has_leading_test && !may_edit)
        guarded.doubt = "shells or crons may differ on what the leading test decides, so it cannot "
                        "stay outside the lock, and only the node that wins would make it";
    if (!guarded.doubt && probes_find(outline))
        guarded.doubt =
            "the job tests the host that it runs on, and another node could win the lock";
    outline_free(&of_rest);
    free(rest);
    return guarded;
}

void guard_free(struct guarded *guarded)
{
    free(guarded->outside);
    free(guarded->inside);
}
