#include "base/secret.h"

#include "base/buffer.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SPACES " \t\r\n"

/* A part of a word. `start` is NULL if there is none. */
struct span {
    const char *start;
    const char *end;
};

/* A login ends at the last @, since passwords get pasted in without escapes. */
static struct span find_login(const char *word)
{
    const char *scheme_end = strstr(word, "://");
    const char *start = scheme_end ? scheme_end + strlen("://") : word;
    const char *at = strrchr(start, '@');
    if (!at || (!scheme_end && *word != ':'))
        return (struct span){0};
    const char *colon = memchr(start, ':', (size_t)(at - start));
    const char *slash = memchr(start, '/', (size_t)(at - start));
    /* In https://host:8080/@name, the colon starts a port and the @ is in the path. */
    const bool is_path =
        slash && (!colon || slash < colon ||
                  (colon > start && colon + 1 + strspn(colon + 1, "0123456789") == slash));
    /* redis-cli takes a lone word for the password; in ssh://git@host it is a user. */
    const bool is_redis =
        scheme_end && (strcasestr(word, "redis") == word || strcasestr(word, "valkey") == word);
    return (is_redis && at > start) || (colon && !is_path) ? (struct span){start, at}
                                                           : (struct span){0};
}

static struct span find_assignment(const char *word)
{
    for (const char *key = word; (key = strcasestr(key, "password=")); key++) {
        const char *value = key + strlen("password=");
        const bool is_parameter = key == word || strchr("?&,;", key[-1]);
        if (*value && (is_parameter || strncmp(key, "PASSWORD", strlen("PASSWORD")) == 0))
            return (struct span){value, strchr(value, '\0')};
    }
    return (struct span){0};
}

static void add_hidden(struct buffer *buffer, const char *word)
{
    const struct span spans[] = {find_login(word), find_assignment(word)};
    /* If a word has both, all from the first on is hidden. */
    struct span span = spans[!spans[0].start];
    if (spans[0].start && spans[1].start)
        span = (struct span){spans[spans[1].start < spans[0].start].start, spans[1].end};
    if (span.start) {
        buffer_add(buffer, word, (size_t)(span.start - word));
        buffer_add_text(buffer, "***");
    }
    buffer_add_text(buffer, span.start ? span.end : word);
}

char *secret_hidden(const char *text)
{
    struct buffer buffer = {0};
    while (*text) {
        const size_t gap = strspn(text, SPACES);
        char *word = xstrndup(text + gap, strcspn(text + gap, SPACES));
        buffer_add(&buffer, text, gap);
        add_hidden(&buffer, word);
        text += gap + strlen(word);
        free(word);
    }
    buffer_add(&buffer, "", 1);
    return buffer.bytes;
}

bool secret_is_in(const char *text)
{
    char *hidden = secret_hidden(text);
    const bool differs = strcmp(hidden, text) != 0;
    free(hidden);
    return differs;
}

char *secret_free_start(const char *word)
{
    char *safe = secret_hidden(word + strspn(word, SPACES));
    const size_t length = strcspn(safe, SPACES "=");
    safe[length + (safe[length] == '=')] = '\0';
    return safe;
}

char *secret_free_program(const char *program)
{
    return access(program, F_OK) == 0 ? xstrdup(program) : secret_free_start(program);
}
