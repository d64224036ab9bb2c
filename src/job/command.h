/* Whether COMMAND can be started. A node that cannot must find out before it takes the tick. */
#pragma once

enum {
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

/* 0, or one of the above with a cause that the caller frees. */
int command_check(const char *program, char **cause);

/* The exit status for an errno of exec. */
int command_exit_status(int error);
