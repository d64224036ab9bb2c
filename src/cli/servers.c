#include "cli/servers.h"

#include "cli/file.h"
#include "output/message.h"
#include "redis/net/tls.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#define SPACES " \t\r\n"

/* Returns NULL, or what is wrong, which the caller frees. */
static char *parse_urls(struct servers *servers, const char *text)
{
    for (text += strspn(text, SPACES); *text; text += strspn(text, SPACES)) {
        if (servers->count == MAX_SERVERS)
            return xstrdup("too many servers; the limit for a quorum is 9");
        char *word = xstrndup(text, strcspn(text, SPACES));
        text += strlen(word);
        const char *complaint = url_parse(word, &servers->urls[servers->count++]);
        free(word);
        if (complaint && (servers->count > 1 || *text))
            return xformat("URL %zu: %s", servers->count, complaint);
        if (complaint)
            return xstrdup(complaint);
    }
    return servers->count ? NULL : xstrdup("the value is empty");
}

char *servers_validate_urls(const char *text)
{
    struct servers servers = {0};
    char *complaint = parse_urls(&servers, text);
    for (size_t i = 0; i < servers.count; i++)
        url_free(&servers.urls[i]);
    return complaint;
}

/* Returns the password, which the caller frees; or NULL, with `complaint` set. */
static char *read_password(const char *path, const char **complaint)
{
    char *text = file_read(path, complaint);
    if (!text)
        return NULL;
    const char *line = text + strspn(text, "\n");
    const size_t length = strcspn(line, "\n");
    if (!length)
        *complaint = "is empty";
    else if (line[length + strspn(line + length, SPACES)])
        *complaint = "has more than one line; it should hold the password alone";
    char *password = *complaint ? NULL : xstrndup(line, length);
    free(text);
    return password;
}

/* It is read again for each connection, since tokens expire and passwords are rotated. */
struct password_file {
    struct password_source source;
    const char *path;
    char *password;
};

static const char *reread_password(struct password_source *source)
{
    struct password_file *file = (struct password_file *)source;
    struct stat status;
    const char *complaint = NULL;
    /* A pipe has nothing more to give. While a file is being replaced, its last password stands. */
    const bool is_regular = stat(file->path, &status) == 0 && S_ISREG(status.st_mode);
    char *password = is_regular ? read_password(file->path, &complaint) : NULL;
    if (password) {
        free(file->password);
        file->password = password;
    }
    return file->password;
}

/* Whether a password may have been given where the path of its file belongs. */
static bool may_be_password(const char *path)
{
    const char *name = *path == '/' ? strrchr(path, '/') : path;
    return access(path, F_OK) != 0 && name[strspn(name, "abcdefghijklmnopqrstuvwxyz./_-")];
}

static void open_password_file(struct password_file *file, const struct value *value)
{
    const char *complaint = NULL;
    *file = (struct password_file){
        {reread_password}, value->text, read_password(value->text, &complaint)};
    if (file->password)
        return;
    if (may_be_password(value->text))
        message_usage("%s: %s; give the path of a file, not the password itself", value->origin,
                      complaint);
    message_usage("%s: %s: %s", value->origin, value->text, complaint);
}

static void apply_password(struct servers *servers, const struct values *values)
{
    static struct password_file from_file;
    const struct value *file = &values->of[OPT_PASSWORD_FILE];
    const struct value *plain = &values->of[OPT_PASSWORD];
    const struct value *chosen = plain->source > file->source ? plain : file;
    if (!chosen->text)
        return;
    if (chosen == file)
        open_password_file(&from_file, file);
    for (struct url *url = servers->urls; url < servers->urls + servers->count; url++) {
        if (!url->password || chosen->source > values->of[OPT_URL].source) {
            free(url->password);
            url->password = xstrdup(chosen == file ? from_file.password : plain->text);
            url->password_source = chosen == file ? &from_file.source : NULL;
        }
    }
}

static void apply_sentinel_login(struct servers *servers, const struct value *of)
{
    static struct password_file from_file;
    servers->sentinel_login.user = of[OPT_SENTINEL_USER].text;
    if (!of[OPT_SENTINEL_PASSWORD_FILE].text)
        return;
    open_password_file(&from_file, &of[OPT_SENTINEL_PASSWORD_FILE]);
    servers->sentinel_login.password_source = &from_file.source;
}

/* As with a password, what a URL says yields only to a setting from a higher source. */
static void apply_verification(struct servers *servers, const struct value *of)
{
    static const char *const names[] = {
        [VERIFY_FULL] = "full", [VERIFY_CA] = "ca", [VERIFY_NONE] = "none"};
    const struct value *value = &of[OPT_TLS_VERIFY];
    if (!value->text)
        return;
    enum verification verification = VERIFY_FULL;
    while (strcasecmp(value->text, names[verification]) != 0) {
        verification++;
        assert(verification < COUNT(names));
    }
    for (struct url *url = servers->urls; url < servers->urls + servers->count; url++)
        if (!url->verification || value->source > of[OPT_URL].source)
            url->verification = verification;
}

static void prepare_tls(const struct servers *servers, const struct value *of)
{
    bool is_needed = false;
    for (size_t i = 0; i < servers->count; i++)
        is_needed |= servers->urls[i].tls;
    static const enum option_id options[] = {OPT_TLS_VERIFY, OPT_TLS_CA, OPT_TLS_CERT, OPT_TLS_KEY};
    for (size_t i = 0; i < COUNT(options); i++) {
        const enum option_id id = options[i];
        /* Otherwise the password would travel in the clear, and the user be none the wiser. */
        if (!is_needed && of[id].source == SOURCE_COMMAND_LINE)
            message_usage("%s has no effect without TLS; use a rediss:// URL", of[id].origin);
        const char *path = option_specs[id].type == TYPE_PATH ? of[id].text : NULL;
        if (path && is_needed && access(path, R_OK) != 0)
            message_usage("%s: %s: %s", of[id].origin, of[id].text, strerror(errno));
    }
    if (!is_needed)
        return;
    if (of[OPT_TLS_KEY].text && !of[OPT_TLS_CERT].text)
        message_usage("%s needs --tls-cert", of[OPT_TLS_KEY].origin);
    struct fault fault = {0};
    tls_prepare(
        &(struct tls_files){of[OPT_TLS_CA].text, of[OPT_TLS_CERT].text, of[OPT_TLS_KEY].text},
        &fault);
    if (fault.kind == FAULT_DENIED) {
        const enum option_id id = fault.reason == REASON_CA_FILE    ? OPT_TLS_CA
                                  : fault.reason == REASON_KEY_FILE ? OPT_TLS_KEY
                                                                    : OPT_TLS_CERT;
        message_usage("--%s %s", option_specs[id].name, fault.cause);
    }
    if (fault.kind)
        message_exit(EX_UNAVAILABLE, fault.cause);
}

void servers_load(struct servers *servers, const struct values *values)
{
    const struct value *of = values->of;
    /* No default: nodes that each fell back to a local Redis would all run the job. */
    if (!of[OPT_URL].text)
        message_usage("no Redis URL; give --url, set REDLOCK_URL, or put 'url = redis://HOST' in "
                      "/etc/redlock-run.conf");
    const char *complaint = parse_urls(servers, of[OPT_URL].text);
    if (complaint)
        message_usage("%s: %s", of[OPT_URL].origin, complaint);
    apply_password(servers, values);
    apply_sentinel_login(servers, of);
    apply_verification(servers, of);
    prepare_tls(servers, of);
}
