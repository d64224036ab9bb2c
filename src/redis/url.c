#include "redis/url.h"

#include "base/memory.h"
#include "base/number.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>

enum {
    REDIS_PORT = 6379,
    SENTINEL_PORT = 26379,
};

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"
#define BAD_ESCAPE "a % must start an escape such as %25 (or keep the password in a file)"

static const struct scheme {
    const char *name;
    enum topology topology;
    bool tls;
} schemes[] = {
    {"redis", TOPOLOGY_SERVER, false},
    {"rediss", TOPOLOGY_SERVER, true},
    {"redis+sentinel", TOPOLOGY_SENTINEL, false},
    {"rediss+sentinel", TOPOLOGY_SENTINEL, true},
    {"redis+cluster", TOPOLOGY_CLUSTER, false},
    {"rediss+cluster", TOPOLOGY_CLUSTER, true},
};

/* Ends `text` at the first `separator`, and returns what followed it, or NULL. */
static char *cut(char *text, char separator)
{
    char *found = strchr(text, separator);
    if (found)
        *found++ = '\0';
    return found;
}

static bool percent_decode(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++, to++) {
        *to = *from;
        if (*from != '%')
            continue;
        if (!isxdigit((unsigned char)from[1]) || !isxdigit((unsigned char)from[2]))
            return false;
        *to = (char)strtol((const char[]){from[1], from[2], '\0'}, NULL, 16);
        if (!*to)
            return false;
        from += 2;
    }
    *to = '\0';
    return true;
}

static const char *parse_credentials(char *text, struct url *url)
{
    char *password = cut(text, ':');
    if (!percent_decode(text) || (password && !percent_decode(password)))
        return BAD_ESCAPE;
    if (*text)
        url->user = xstrdup(text);
    if (password && *password)
        url->password = xstrdup(password);
    return NULL;
}

static const char *parse_database(const char *text, struct url *url)
{
    int64_t database = 0;
    if (text && *text && !number_parse(text, 0, INT32_MAX, &database))
        return "the database must be a number";
    if (text && *text && url->database && url->database != database)
        return "it names two different databases";
    if (database)
        url->database = (uint32_t)database;
    return NULL;
}

static const char *parse_certificate_requirement(const char *text, struct url *url)
{
    if (strncasecmp(text, "CERT_", strlen("CERT_")) == 0)
        text += strlen("CERT_");
    if (!url->tls)
        return "ssl_cert_reqs has no effect without TLS; use a rediss:// URL";
    if (strcasecmp(text, "none") == 0)
        url->verification = VERIFY_NONE;
    else if (strcasecmp(text, "required") == 0)
        url->verification = VERIFY_FULL;
    else
        return "ssl_cert_reqs must be none or required";
    return NULL;
}

static const char *refuse_parameter(const char *name, bool has_value)
{
    static char complaint[128];
    /* Anything else may be the rest of a password with a ? in it. */
    const bool is_name = has_value && !name[strspn(name, NAME_CHARACTERS)];
    format_into(
        complaint, sizeof complaint,
        "unknown parameter%s%.40s%s; the parameters are db=N and ssl_cert_reqs=none|required",
        is_name ? " '" : "", is_name ? name : "", is_name ? "'" : "");
    return complaint;
}

static const char *parse_parameters(char *query, struct url *url)
{
    const char *problem = NULL;
    while (query && !problem) {
        char *name = strsep(&query, "&");
        const char *value = cut(name, '=');
        if (value && strcasecmp(name, "db") == 0)
            problem = parse_database(value, url);
        else if (value && strcasecmp(name, "ssl_cert_reqs") == 0)
            problem = parse_certificate_requirement(value, url);
        else if (*name || value)
            problem = refuse_parameter(name, value != NULL);
    }
    return problem;
}

static struct address *add_host(struct url *url)
{
    url->hosts = xgrow(url->hosts, url->host_count, sizeof *url->hosts);
    return memset(&url->hosts[url->host_count++], 0, sizeof *url->hosts);
}

static const char *parse_host(char *host, struct url *url)
{
    const char *port_text = NULL;
    if (*host == '[') {
        const char *rest = cut(++host, ']');
        if (!rest || (*rest && *rest != ':') || host[strspn(host, NAME_CHARACTERS ":%")])
            return "an IPv6 address is written [::1]:6379";
        port_text = *rest ? rest + 1 : NULL;
    } else {
        port_text = cut(host, ':');
        if (port_text && strchr(port_text, ':'))
            return "an IPv6 address is written [::1]:6379";
        if (host[strspn(host, NAME_CHARACTERS)])
            return "the host name has a character that no host name has";
    }
    int64_t port = url->topology == TOPOLOGY_SENTINEL ? SENTINEL_PORT : REDIS_PORT;
    if (port_text && !number_parse(port_text, 1, UINT16_MAX, &port))
        return "the port must be a number from 1 to 65535";
    if (!address_set(add_host(url), host, port))
        return "the host name must be 1 to 255 bytes";
    return NULL;
}

static const char *parse_socket(char *path, struct url *url)
{
    if (*path != '/')
        return "a socket is written unix:///path/to/socket or unix:///path/to/socket?db=N";
    if (!percent_decode(path))
        return BAD_ESCAPE;
    if (strlen(path) >= sizeof((struct sockaddr_un){0}.sun_path))
        return "the socket's path is longer than the limit of 107 bytes";
    format_into(add_host(url)->host, HOST_SIZE, "%s", path);
    return NULL;
}

static const char *parse_network(char *hosts, struct url *url)
{
    char *path = cut(hosts, '/');
    if (url->topology == TOPOLOGY_SERVER && strchr(hosts, ','))
        return "separate a quorum's URLs with spaces, not commas";
    while (hosts) {
        const char *problem = parse_host(strsep(&hosts, ","), url);
        if (problem)
            return problem;
    }
    if (url->topology != TOPOLOGY_SENTINEL)
        return parse_database(path, url);

    const char *database = path ? cut(path, '/') : NULL;
    if (!path || !*path)
        return "the master's name is missing: redis+sentinel://host:port/master";
    if (!percent_decode(path))
        return BAD_ESCAPE;
    url->master = xstrdup(path);
    return parse_database(database, url);
}

/* What follows `prefix` in any letter case; NULL if `text` does not start with it. */
static const char *after(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool parse_scheme(const char *name, struct url *url)
{
    const char *variant = after(name, "valkey") ? after(name, "valkey") : after(name, "redis");
    for (size_t i = 0; variant && i < COUNT(schemes); i++) {
        if (strcasecmp(variant, schemes[i].name + strlen("redis")) == 0) {
            url->topology = schemes[i].topology;
            url->tls = schemes[i].tls;
            return true;
        }
    }
    return false;
}

static const char *parse(char *text, struct url *url)
{
    char *rest = strstr(text, "://");
    bool is_socket = false;
    if (!strchr(text, '@') && (strcasestr(text, ",password=") || strcasestr(text, ",ssl=")))
        return "that is a .NET connection string; write it as rediss://:PASSWORD@HOST:PORT";
    if (rest) {
        *rest = '\0';
        rest += strlen("://");
        is_socket = strcasecmp(text, "unix") == 0;
        if (!is_socket && !parse_scheme(text, url))
            return "unknown scheme; use redis://, rediss://, unix://, redis+sentinel:// or "
                   "redis+cluster://";
        if (strstr(rest, ",redis://") || strstr(rest, ",rediss://") || strstr(rest, ",valkey://") ||
            strstr(rest, ",valkeys://"))
            return "separate a quorum's URLs with spaces, not commas";
    } else if (*text == '/' || !strchr(text, ':')) {
        return "expected redis://host, host:port or unix:///path";
    } else {
        rest = text;
    }

    /* The last @, because passwords get pasted in without their own being escaped. */
    char *at = is_socket && *rest == '/' ? NULL : strrchr(rest, '@');
    if (at) {
        *at = '\0';
        const char *problem = parse_credentials(rest, url);
        if (problem)
            return problem;
        rest = at + 1;
    }
    char *query = cut(rest, '?');
    const char *problem = is_socket ? parse_socket(rest, url) : parse_network(rest, url);
    return problem ? problem : parse_parameters(query, url);
}

const char *url_parse(const char *text, struct url *url)
{
    *url = (struct url){0};
    char *copy = xstrdup(text);
    const char *problem = parse(copy, url);
    free(copy);
    return problem;
}

void url_free(struct url *url)
{
    free(url->hosts);
    free(url->user);
    free(url->password);
    free(url->master);
    *url = (struct url){0};
}

char *url_display(const struct url *url)
{
    const bool is_socket = !url->hosts[0].port;
    const char *scheme = "unix";
    for (size_t i = 0; i < COUNT(schemes) && !is_socket; i++)
        if (schemes[i].topology == url->topology && schemes[i].tls == url->tls)
            scheme = schemes[i].name;

    char *text = NULL;
    size_t size = 0;
    FILE *stream = allocated(open_memstream(&text, &size));
    fprintf(stream, "%s://%s", scheme, url->user || url->password ? "***@" : "");
    for (size_t i = 0; i < url->host_count; i++) {
        char address[ADDRESS_TEXT_SIZE];
        address_format(&url->hosts[i], address);
        fprintf(stream, "%s%s", i ? "," : "", address);
    }
    if (url->master)
        fprintf(stream, "/%s", url->master);
    if (url->database)
        fprintf(stream, "%s%u", is_socket ? "?db=" : "/", url->database);
    fclose(stream);
    return allocated(text);
}

void url_wipe(char *text)
{
    while (*text) {
        const size_t length = strcspn(text, " \t\r\n");
        char *scheme_end = memmem(text, length, "://", 3);
        char *start = scheme_end ? scheme_end + 3 : text;
        const char *at = memrchr(text, '@', length);
        if (at && at > start)
            memset(start, '*', (size_t)(at - start));
        text += length ? length : 1;
    }
}
