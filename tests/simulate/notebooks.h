/* Each node's memory: run/notebook.h in the arena, in place of the files of run/state_dir.c. */
#pragma once

#include "run/notebook.h"

/* Empties them all. */
void notebooks_begin(void);

/* NULL for a node that has none. */
const struct notebook *notebook_of(size_t node);

/* Whether every node remembers some server. */
bool notebooks_all_know_a_server(void);

/* If it is set, it sees each note before that is written. */
extern void (*notebooks_watcher)(size_t node, enum note_kind kind, const struct note *note);
