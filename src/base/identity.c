#include "base/identity.h"

#include "base/memory.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

char *identity_host(void)
{
    static char host[HOST_NAME_MAX + 1];
    gethostname(host, sizeof host - 1);
    return host;
}

/* Asking the name service costs 3% of a run, and more where a directory server is slow. */
static const struct passwd *local_account(uid_t id)
{
    FILE *file = fopen("/etc/passwd", "re");
    if (!file)
        return NULL;
    const struct passwd *account = NULL;
    while ((account = fgetpwent(file)) && account->pw_uid != id)
        continue;
    fclose(file);
    return account;
}

char *identity_user(void)
{
    static char user[LOGIN_NAME_MAX];
    const uid_t id = geteuid();
    const struct passwd *account = local_account(id);
    if (account || (account = getpwuid(id)))
        format_into(user, sizeof user, "%s", account->pw_name);
    else
        format_into(user, sizeof user, "%u", id);
    return user;
}
