#include "output/text.h"

#include "base/memory.h"

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

size_t text_decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *code = *bytes;
    if (*bytes < 0x80)
        return 1;
    if (*bytes < 0xc0 || *bytes >= 0xf8)
        return 0;
    const size_t length = *bytes < 0xe0 ? 2 : *bytes < 0xf0 ? 3 : 4;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3fU);
    }
    const bool is_surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < least[length] || *code > 0x10ffff || is_surrogate ? 0 : length;
}

static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

enum style {
    VALID,
    PRINTABLE,
    PRINTABLE_LINES,
    DISTINCT,
    WITHOUT_BARS,
};

static bool is_spelt_out(const char *text, uint32_t code, enum style style)
{
    if (style == PRINTABLE_LINES && (code == '\t' || code == '\n' || strncmp(text, "\r\n", 2) == 0))
        return false;
    return (style != VALID && is_control(code)) || (style == WITHOUT_BARS && code == '|') ||
           (style == DISTINCT && strncmp(text, "\\x", 2) == 0);
}

static char *rewrite(const char *text, size_t *size, enum style style)
{
    char *result = xcalloc(*size + 1, sizeof "\\xNN" - 1);
    char *end = result;
    for (const char *text_end = text + *size; text < text_end;) {
        uint32_t code = 0;
        const size_t length = text_decode(text, &code);
        if (length && !is_spelt_out(text, code, style)) {
            end = mempcpy(end, text, length);
            text += length;
            continue;
        }
        if (style != VALID)
            format_into(end, sizeof "\\xNN", "\\x%02x", (unsigned char)*text);
        else
            format_into(end, sizeof "\\xNN", "\xef\xbf\xbd");
        end += strlen(end);
        text++;
    }
    *size = (size_t)(end - result);
    return result;
}

char *text_printable(const char *text)
{
    return rewrite(text, &(size_t){strlen(text)}, PRINTABLE);
}

char *text_printable_lines(const char *bytes, size_t size)
{
    return rewrite(bytes, &size, PRINTABLE_LINES);
}

char *text_distinct(const char *text)
{
    return rewrite(text, &(size_t){strlen(text)}, DISTINCT);
}

char *text_for_monitor(const char *text)
{
    return rewrite(text, &(size_t){strlen(text)}, WITHOUT_BARS);
}

void text_cut(char *text, size_t most)
{
    size_t kept = 0;
    while (text[kept]) {
        const size_t length = text_decode(text + kept, &(uint32_t){0});
        const size_t next = kept + (length ? length : 1);
        if (next > most)
            break;
        kept = next;
    }
    text[kept] = '\0';
}

char *text_valid(const char *text)
{
    return rewrite(text, &(size_t){strlen(text)}, VALID);
}

char *text_valid_bytes(const char *bytes, size_t *size)
{
    return rewrite(bytes, size, VALID);
}

static size_t width_of(uint32_t code)
{
    /* Our output is UTF-8, whatever the caller's locale. */
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    const locale_t before = uselocale(utf8);
    const int width = wcwidth((wchar_t)code);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    while (*text) {
        uint32_t code = 0;
        const size_t length = text_decode(text, &code);
        width += length > 1 ? width_of(code) : 1;
        text += length ? length : 1;
    }
    return width;
}
