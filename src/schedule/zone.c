#include "schedule/zone.h"

#include "base/memory.h"

#include <fcntl.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define ZONE_FOLDER "/usr/share/zoneinfo"
#define UTC_RULE "UTC0"

static bool is_utc(const char *name)
{
    static const char *const spellings[] = {"UTC",   "UCT",       "Universal", "Zulu",
                                            "Z",     "GMT",       "GMT0",      "GMT+0",
                                            "GMT-0", "Greenwich", UTC_RULE};
    if (strncasecmp(name, "Etc/", strlen("Etc/")) == 0)
        name += strlen("Etc/");
    for (size_t i = 0; i < COUNT(spellings); i++)
        if (strcasecmp(name, spellings[i]) == 0)
            return true;
    return false;
}

static char *path_of(const char *name)
{
    const char *folder = getenv("TZDIR");
    return *name == '/' ? xstrdup(name)
                        : xformat("%s/%s", folder && *folder ? folder : ZONE_FOLDER, name);
}

static bool has_file(const char *name)
{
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

bool zone_exists(const char *name)
{
    return is_utc(name) || (*name != '/' && !strchr(name, '.') && has_file(name));
}

#define ABBREVIATION "([A-Za-z]{3,}|<[-+A-Za-z0-9]{3,}>)"
#define MINUTES "(:[0-5]?[0-9]){0,2}"
#define OFFSET "[-+]?([01]?[0-9]|2[0-4])" MINUTES
#define CHANGE ",(J?[0-9]+|M(0?[1-9]|1[0-2])\\.[1-5]\\.[0-6])(/[-+]?[0-9]+" MINUTES ")?"
#define POSIX_RULE "^" ABBREVIATION OFFSET "(" ABBREVIATION "(" OFFSET ")?(" CHANGE CHANGE ")?)?$"

static bool is_posix_rule(const char *text)
{
    static regex_t rule;
    static bool is_compiled;
    is_compiled = is_compiled || regcomp(&rule, POSIX_RULE, REG_EXTENDED | REG_NOSUB) == 0;
    return is_compiled && regexec(&rule, text, 0, NULL, 0) == 0;
}

static const char *own_name(void)
{
    const char *name = getenv("TZ");
    return name ? name + (*name == ':') : SYSTEM_ZONE;
}

bool zone_is_known(const char *name)
{
    /* An empty TZ means UTC, and so does a system without a zone. */
    return !*name || strcmp(name, SYSTEM_ZONE) == 0 || is_utc(name) || has_file(name) ||
           is_posix_rule(name);
}

bool zone_own_is_known(void)
{
    return zone_is_known(own_name());
}

const char *zone_strip(const char *text)
{
    text += *text == ':';
    const size_t length = strlen(ZONE_FOLDER "/");
    return strncmp(text, ZONE_FOLDER "/", length) == 0 ? text + length : text;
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
    const char *name = own_name();
    const char *rule = has_file(name) ? read_rule(name) : NULL;
    if (rule)
        return rule;
    /* As in the C library, a name that cannot be resolved stands for UTC. */
    return zone_is_rule(name) && !is_utc(name) && zone_own_is_known() ? name : UTC_RULE;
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
        setenv("TZ", is_utc(name) ? UTC_RULE : name, 1);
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
