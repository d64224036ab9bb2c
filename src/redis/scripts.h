/* Which scripts a server is known to have or to lack, and so whether to send a script's text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum script_state {
    SCRIPT_UNKNOWN,
    SCRIPT_MISSING,
    SCRIPT_LOADED,
};

/* Starts out zeroed. */
struct scripts {
    struct known_script {
        const char *text;
        enum script_state state;
    } * all;
    size_t count;
    bool has_lacked_one; /* so it probably lacks the others too */
};

/* Where the state of the script is kept. The pointer lasts until the next call. */
enum script_state *scripts_state(struct scripts *scripts, const char *text);

/* For a new connection, which may lead to a server that has restarted. */
void scripts_forget_loaded(struct scripts *scripts);
