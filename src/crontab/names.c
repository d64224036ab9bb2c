#include "crontab/names.h"

#include "base/memory.h"
#include "crontab/program.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct taken_name {
    char *name;
    size_t line;
    unsigned clashes; /* how many later jobs have wanted this name too */
};

static int compare(const void *a, const void *b)
{
    return strcmp(((const struct taken_name *)a)->name, ((const struct taken_name *)b)->name);
}

static void free_entry(void *entry)
{
    free(((struct taken_name *)entry)->name);
    free(entry);
}

/* Takes over `name`, and sets `entry` to its place. False if it was there already. */
static bool add(struct names *names, char *name, struct taken_name **entry)
{
    struct taken_name *fresh = xcalloc(1, sizeof *fresh);
    fresh->name = name;
    *entry = *(struct taken_name **)allocated(tsearch(fresh, &names->tree, compare));
    if (*entry == fresh)
        return true;
    free_entry(fresh);
    return false;
}

size_t *names_reserve(struct names *names, const char *name)
{
    struct taken_name *entry = NULL;
    add(names, xstrdup(name), &entry);
    return &entry->line;
}

/* The hash is FNV-1a, folded to 24 bits. */
static char *make_name(const char *title, const char *identity, unsigned attempt)
{
    char *text = xformat("%u\n%s", attempt, identity);
    uint32_t hash = 2166136261;
    for (const char *letter = text; *letter; letter++)
        hash = (hash ^ (unsigned char)*letter) * 16777619;
    free(text);
    return xformat("%s-%06x", title, (hash >> 24 ^ hash) & 0xffffff);
}

const char *names_invent(struct names *names, const struct line *job, const char *user)
{
    char *text = line_shell_text(job);
    struct script script = shell_scan(text);
    char *title = program_title(&script);
    char *identity = xformat("%s\n%s\n%s%s", job->expression, user, job->command, job->input);
    /* Editors add and remove blanks at the end of a line unasked. */
    for (char *end = strchr(identity, '\0'); isblank((unsigned char)end[-1]); end--)
        end[-1] = '\0';

    struct taken_name *first = NULL;
    bool is_new = add(names, make_name(title, identity, 0), &first);
    struct taken_name *entry = first;
    while (!is_new)
        is_new = add(names, make_name(title, identity, ++first->clashes), &entry);

    free(identity);
    free(title);
    shell_free(&script);
    free(text);
    return entry->name;
}

void names_free(struct names *names)
{
    tdestroy(names->tree, free_entry);
}
