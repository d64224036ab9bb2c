#include "shell/background.h"

#include "shell/scan.h"

#include <string.h>

enum {
    MAX_NESTING = 4
};

/* NOLINTNEXTLINE(misc-no-recursion): `levels` bounds it. */
static bool has_mistake(const char *source, int levels)
{
    if (!levels || !strstr(source, "&>"))
        return false;
    struct script script = shell_scan(source);
    bool is_meant = false;
    bool has_redirection = false;
    for (size_t i = 0; i < script.count; i++) {
        const struct token *token = &script.tokens[i];
        is_meant |= shell_is_syntax(token, "&");
        /* Quoted text may be code, as in eval 'job &>log'. */
        has_redirection |=
            shell_is_one_of(token->symbol, "&> &>>") || has_mistake(token->text, levels - 1);
    }
    for (size_t i = 0; i < script.expansion_count; i++)
        has_redirection |= has_mistake(script.expansions[i].text, levels - 1);
    shell_free(&script);
    return has_redirection && !is_meant;
}

bool shell_backgrounds_by_mistake(const char *string)
{
    return has_mistake(string, MAX_NESTING);
}
