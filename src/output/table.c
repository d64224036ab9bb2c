#include "output/table.h"

#include "output/text.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    GUTTER = 2,
    /* A longer cell pushes its own row out, rather than widening all. */
    WIDEST_COLUMN = 64,
};

struct cell {
    char *text;
    size_t width;
    enum colour colour;
};

static char *(*make_inert)(const char *text) = text_printable;

void table_write_for_monitor(void)
{
    make_inert = text_for_monitor;
}

__attribute__((format(printf, 3, 0))) static void add_cell(struct table *table, enum colour colour,
                                                           const char *format, va_list arguments)
{
    char *raw = NULL;
    const int length = vasprintf(&raw, format, arguments);
    char *text = make_inert(allocated(length < 0 ? NULL : raw));
    free(raw);
    table->cells = xgrow(table->cells, table->count, sizeof *table->cells);
    table->cells[table->count++] = (struct cell){text, text_width(text), colour};
}

void table_add(struct table *table, enum colour colour, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_cell(table, colour, format, arguments);
    va_end(arguments);
}

void table_print_line(enum colour colour, const char *format, ...)
{
    struct table line = {.columns = 1};
    va_list arguments;
    va_start(arguments, format);
    add_cell(&line, colour, format, arguments);
    va_end(arguments);
    table_print(&line);
}

void table_heading(struct table *table, const char *const *names)
{
    for (size_t i = 0; i < table->columns; i++)
        table_add(table, COLOUR_HEADING, "%s", names[i]);
}

static bool wants_colour(void)
{
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refusal && *refusal) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

void table_print(struct table *table)
{
    static const char *const codes[] = {
        [COLOUR_HEADING] = "1", [COLOUR_GOOD] = "32", [COLOUR_NOTABLE] = "33", [COLOUR_BAD] = "31"};
    const bool is_coloured = wants_colour();
    size_t *widths = xcalloc(table->columns, sizeof *widths);
    for (size_t i = 0; i < table->count; i++) {
        const size_t width = table->cells[i].width;
        if (width > widths[i % table->columns] && width <= WIDEST_COLUMN)
            widths[i % table->columns] = width;
    }
    for (size_t i = 0; i < table->count; i++) {
        const struct cell *cell = &table->cells[i];
        const size_t width = widths[i % table->columns];
        if (is_coloured && cell->colour)
            printf("\033[%sm%s\033[0m", codes[cell->colour], cell->text);
        else
            fputs(cell->text, stdout);
        if ((i + 1) % table->columns == 0)
            putchar('\n');
        else
            printf("%*s", (int)(width > cell->width ? width - cell->width : 0) + GUTTER, "");
        free(cell->text);
    }
    free(widths);
    free(table->cells);
    *table = (struct table){.columns = table->columns};
}
