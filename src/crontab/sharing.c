#include "crontab/sharing.h"

#include "base/memory.h"

#include <stdlib.h>

/* The entry of a name has an array of these. Each line is compared with all of them, so they hold
 * copies, which lie close together. */
struct namesake {
    const struct map_entry *work; /* equal work has one entry */
    size_t line;
    struct schedule schedule;
};

char *sharing_check_name(struct sharing *sharing, const struct row *row, const struct audit *call)
{
    const struct map_entry *name = call->name ? map_find(&sharing->names, call->name) : NULL;
    if (!name)
        return NULL;
    const struct map_entry *work = map_find(&sharing->works, call->work);
    const struct namesake *namesakes = name->item;
    for (size_t i = name->number; i--;)
        if (namesakes[i].work != work &&
            schedule_overlaps(&namesakes[i].schedule, &row->line.schedule))
            return xformat("line %zu has the name '%s' too, for another command, and can fire in "
                           "the same minute, so one would be dropped; give each its own name",
                           namesakes[i].line, call->name);
    return NULL;
}

void sharing_add_name(struct sharing *sharing, const struct row *row, const struct audit *call)
{
    if (!call->name)
        return;
    struct map_entry *name = map_add(&sharing->names, call->name);
    struct namesake *namesakes = name->item = xgrow(name->item, name->number, sizeof *namesakes);
    namesakes[name->number++] =
        (struct namesake){map_add(&sharing->works, call->work), row->number, row->line.schedule};
}

/* The entry of a local lock. */
struct user {
    size_t line;
    bool is_converted;
};

char *sharing_add_local_locks(struct sharing *sharing, const struct row *row,
                              const struct survey *survey)
{
    char *note = NULL;
    for (size_t i = 0; i < survey->lock_count; i++) {
        const struct local_lock *lock = &survey->locks[i];
        struct map_entry *entry = map_add(&sharing->local_locks, lock->name);
        struct user *other = entry->item = entry->item ? entry->item : xcalloc(1, sizeof *other);
        if (!note && other->line && other->line != row->number &&
            (row->is_converted || other->is_converted))
            note = xformat("line %zu uses %s on %s too, which no longer keeps the two apart once "
                           "they run on different nodes; in the converted lines, drop %s, and give "
                           "redlock-run '-w 1h --lock NAME', with one NAME for all",
                           other->line, lock->program, lock->name, lock->program);
        if (!other->line || row->is_converted)
            *other = (struct user){row->number, row->is_converted};
    }
    return note;
}

void sharing_free(struct sharing *sharing)
{
    map_free(&sharing->names);
    map_free(&sharing->works);
    map_free(&sharing->local_locks);
}
