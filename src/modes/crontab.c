/* --crontab: the files and messages around crontab/crontab.h. */
#include "crontab/crontab.h"

#include "base/identity.h"
#include "base/memory.h"
#include "cli/invocation.h"
#include "modes/modes.h"
#include "output/message.h"
#include "schedule/zone.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

static bool lacks_interpreter(const char *program)
{
    const int fd = *program == '/' ? open(program, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    char start[4];
    const bool is_read = pread(fd, start, sizeof start, 0) == sizeof start;
    close(fd);
    return is_read && memcmp(start, "#!", 2) != 0 && memcmp(start, "\177ELF", 4) != 0;
}

static bool is_system_crontab(const char *path)
{
    char *real = realpath(path, NULL);
    const bool is_system =
        real && (strcmp(real, "/etc/crontab") == 0 || fnmatch("/etc/cron.d/*", real, 0) == 0);
    free(real);
    return is_system;
}

/* What the system calls its zone. Without a link, /etc/timezone may know. */
static const char *name_system_zone(void)
{
    static char text[PATH_MAX];
    const char *folder =
        readlink(SYSTEM_ZONE, text, sizeof text - 1) > 0 ? strstr(text, "zoneinfo/") : NULL;
    if (folder)
        return folder + strlen("zoneinfo/");
    FILE *file = fopen("/etc/timezone", "re");
    const bool is_read = file && fscanf(file, "%63s", text) == 1;
    if (file)
        fclose(file);
    return is_read ? text : "UTC";
}

/* Returns the exit status. */
static int report(const char *path, const struct conversion *conversion)
{
    int status = EXIT_SUCCESS;
    for (size_t i = 0; i < conversion->finding_count; i++) {
        const struct finding *finding = &conversion->findings[i];
        if (finding->is_error) {
            message_error("%s:%zu: %s", path, finding->line, finding->text);
            status = EX_DATAERR;
        } else {
            message_notice("%s:%zu: note: %s", path, finding->line, finding->text);
        }
    }
    return status;
}

static int convert(const struct converter *converter, FILE *file, const char *path)
{
    static char buffer[CRONTAB_MAX_BYTES + 1];
    size_t size = fread(buffer, 1, sizeof buffer, file);
    if (ferror(file))
        message_usage("%s: %s", path, strerror(errno));
    struct conversion conversion = crontab_convert(converter, buffer, size);
    fwrite(conversion.text, 1, conversion.size, stdout);
    /* The rest of a file that is too large. */
    while (!feof(file) && !ferror(file) && !ferror(stdout)) {
        size = fread(buffer, 1, sizeof buffer, file);
        fwrite(buffer, 1, size, stdout);
    }
    const int status = report(path, &conversion);
    crontab_free(&conversion);
    return status;
}

int mode_crontab(const struct settings *settings)
{
    const char *path = settings->arguments.file;
    const bool is_stdin = strcmp(path, "-") == 0;
    FILE *file = is_stdin ? stdin : fopen(path, "re");
    if (!file)
        message_usage("%s: %s", path, strerror(errno));
    char *binary = realpath("/proc/self/exe", NULL);
    if (!binary) {
        message_error("cannot find our own path in /proc: %s", strerror(errno));
        exit(EX_OSERR);
    }
    const bool has_user_field = settings->values.of[OPT_SYSTEM].text || is_system_crontab(path);
    /* A copy, since looking at other zones changes the environment for a moment. */
    const char *variable = getenv("TZ");
    char *own_zone = variable ? xstrdup(variable) : NULL;
    const struct converter converter = {
        .binary = binary,
        .user = has_user_field ? NULL : identity_user(),
        .system_zone = name_system_zone(),
        .own_zone = own_zone,
        .now = clock_wall(),
        .read_invocation = invocation_read,
        .lacks_interpreter = lacks_interpreter,
    };
    const int status = convert(&converter, file, is_stdin ? "stdin" : path);
    free(own_zone);
    free(binary);
    fclose(file);
    return status;
}
