/* Aligned columns on stdout, coloured only for a terminal that wants it. */
#pragma once

#include "base/memory.h"

enum colour {
    COLOUR_NONE,
    COLOUR_HEADING,
    COLOUR_GOOD,
    COLOUR_NOTABLE,
    COLOUR_BAD,
};

/* Starts out zeroed, but for `columns`. */
struct table {
    size_t columns;
    struct cell *cells;
    size_t count;
};

/* From now on, all cells are written for a monitoring system: see text_for_monitor(). */
void table_write_for_monitor(void);

/* `names` has one for each column. */
void table_heading(struct table *table, const char *const *names);

/* Fills the next cell, with the text made inert. */
void table_add(struct table *table, enum colour colour, const char *format, ...) PRINTF_LIKE(3);

/* Also empties the table. */
void table_print(struct table *table);

/* Prints a table of one cell. */
void table_print_line(enum colour colour, const char *format, ...) PRINTF_LIKE(2);
