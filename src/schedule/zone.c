#include "schedule/zone.h"

#include "base/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char *path_of(const char *name)
{
    const char *folder = getenv("TZDIR");
    return *name == '/'
               ? xstrdup(name)
               : xformat("%s/%s", folder && *folder ? folder : "/usr/share/zoneinfo", name);
}

bool zone_exists(const char *name)
{
    if (*name == '/' || strchr(name, '.'))
        return false;
    char *path = path_of(name);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return false;
    char magic[sizeof "TZif"] = "";
    const bool is_zone = fgets(magic, sizeof magic, file) && strcmp(magic, "TZif") == 0;
    fclose(file);
    return is_zone;
}

/* A zone's file ends with its present rule, on a line of its own. NULL if that cannot be read. */
static const char *read_rule(const char *name)
{
    static char end[128];
    char *path = path_of(name);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    free(path);
    if (fd < 0)
        return NULL;
    /* In a shorter file this fails, and the read starts at the beginning. */
    lseek(fd, -(off_t)sizeof end, SEEK_END);
    const ssize_t size = read(fd, end, sizeof end);
    close(fd);
    if (size <= 0 || end[size - 1] != '\n')
        return NULL;
    end[size - 1] = '\0';
    const char *newline = memrchr(end, '\n', (size_t)size);
    return newline && newline[1] ? newline + 1 : NULL;
}

const char *zone_own_rule(void)
{
    const char *name = getenv("TZ");
    name = name ? name + (*name == ':') : "/etc/localtime";
    const char *rule = *name ? read_rule(name) : NULL;
    /* As in the C library, what is no file is a rule itself, or else stands for UTC. */
    return rule ? rule : zone_is_rule(name) ? name : "UTC0";
}

bool zone_is_rule(const char *text)
{
    return *text && *text != '/' && *text != ':' && !strstr(text, "..");
}

struct zone_visit zone_enter(const char *name)
{
    struct zone_visit visit = {.has_moved = *name != '\0'};
    if (visit.has_moved) {
        const char *own_zone = getenv("TZ");
        visit.own_zone = own_zone ? xstrdup(own_zone) : NULL;
        setenv("TZ", name, 1);
        tzset();
    }
    return visit;
}

void zone_leave(struct zone_visit visit)
{
    if (!visit.has_moved)
        return;
    if (visit.own_zone)
        setenv("TZ", visit.own_zone, 1);
    else
        unsetenv("TZ");
    tzset();
    free(visit.own_zone);
}

millis zone_offset(millis unix_time)
{
    struct tm local = {0};
    localtime_r(&(time_t){unix_time / SECOND}, &local);
    return local.tm_gmtoff * SECOND;
}
