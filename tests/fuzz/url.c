/* A URL that parses names a usable address, and its credentials can be neither shown nor left in
 * the command line. */
#include "redis/url.h"

#include "fuzz.h"

#include <sys/un.h>

static void check_addresses(const struct url *url)
{
    assert(url->host_count == 1 || (url->host_count > 1 && url->topology != TOPOLOGY_SERVER));
    assert((url->master != NULL) == (url->topology == TOPOLOGY_SENTINEL));
    for (const struct address *host = url->hosts; host < url->hosts + url->host_count; host++) {
        assert(*host->host);
        assert(host->port || (*host->host == '/' &&
                              strlen(host->host) < sizeof((struct sockaddr_un){0}.sun_path)));
    }
}

/* `other` is the same URL with its credentials overwritten. */
static void check_same_place(const struct url *url, const struct url *other)
{
    assert(url->topology == other->topology && url->tls == other->tls);
    assert(url->database == other->database && same_text(url->master, other->master));
    assert(url->host_count == other->host_count);
    for (size_t i = 0; i < url->host_count; i++)
        assert(address_equal(&url->hosts[i], &other->hosts[i]));
}

static void check_wiping(const struct url *url, char *text)
{
    /* White space separates URLs before they are parsed. */
    if ((!url->user && !url->password) || strpbrk(text, " \t\r\n"))
        return;
    url_wipe(text);
    struct url wiped;
    /* Without a scheme, the only colon may have been the one before the password. */
    if (!url_parse(text, &wiped)) {
        assert(!wiped.password && wiped.user && !wiped.user[strspn(wiped.user, "*")]);
        check_same_place(url, &wiped);
        char *shown = url_display(url);
        char *shown_wiped = url_display(&wiped);
        assert(same_text(shown, shown_wiped));
        free(shown);
        free(shown_wiped);
    } else {
        assert(text[strspn(text, "*")] == '@');
    }
    url_free(&wiped);
}

static void check_any_password_can_be_escaped(const char *password)
{
    char *escaped = xcalloc(3 * strlen(password) + 1, 1);
    for (size_t i = 0; password[i]; i++)
        format_into(&escaped[3 * i], sizeof "%00", "%%%02x", (unsigned char)password[i]);
    char *text = xformat("redis://:%s@host", escaped);
    struct url url;
    const char *complaint = url_parse(text, &url);
    assert(!complaint && same_text(url.password, *password ? password : NULL));
    url_free(&url);
    free(text);
    free(escaped);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size);
    check_any_password_can_be_escaped(text);
    struct url url;
    if (!url_parse(text, &url)) {
        check_addresses(&url);
        check_wiping(&url, text);
    }
    url_free(&url);
    free(text);
    return 0;
}
