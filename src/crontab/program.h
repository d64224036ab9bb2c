/* What a shell line runs, seen through the likes of cd, nice and flock. These are guesses from
 * well-known names, so nothing that decides what a converted line does may rest on them. */
#pragma once

#include "shell/scan.h"

/* The index of the program in the simple command at `from`, or else the end of that command. */
size_t program_find(const struct script *script, size_t from);

/* A short name for the line's program or task, of letters, digits, - and _. The caller frees it. */
char *program_title(const struct script *script);

/* The file that the line locks with flock(1), or NULL. It belongs to the script. */
const char *program_flock_file(const struct script *script);
