#include "cli/pasted.h"

#include "base/memory.h"
#include "output/text.h"

#include <inttypes.h>
#include <string.h>

#define QUOTE "a quotation mark that would count as part of it"
#define CURLY_QUOTE "a typographic quote, as pasted from a document"
#define NO_BREAK_SPACE "a no-break space, as pasted from a web page"
#define INVISIBLE "an invisible character or an unusual space"

/* The first range that has a character counts. */
static const struct stray {
    uint32_t first;
    uint32_t last;
    const char *name;
    bool only_at_ends; /* inside a value it is ordinary, as the apostrophe of a folder's name */
} strays[] = {
    {'\n', '\n', "a newline", false},
    {'\r', '\r', "a carriage return, as from a file with CRLF line ends", false},
    {'\t', '\t', "a tab", true},
    {0x00, 0x08, "a control character", false},
    {0x0b, 0x1f, "a control character", false},
    {0x7f, 0x9f, "a control character", false},
    {'"', '"', QUOTE, true},
    {'\'', '\'', QUOTE, true},
    {'`', '`', QUOTE, true},
    {0xa0, 0xa0, NO_BREAK_SPACE, false},
    {0x202f, 0x202f, NO_BREAK_SPACE, false},
    {0xab, 0xab, CURLY_QUOTE, true},
    {0xb4, 0xb4, CURLY_QUOTE, true},
    {0xbb, 0xbb, CURLY_QUOTE, true},
    {0x2018, 0x201f, CURLY_QUOTE, true},
    {0x2032, 0x203a, CURLY_QUOTE, true},
    {0x300c, 0x300f, CURLY_QUOTE, true},
    {0xff02, 0xff02, CURLY_QUOTE, true},
    {0xff07, 0xff07, CURLY_QUOTE, true},
    {0xad, 0xad, INVISIBLE, false},
    {0x2000, 0x200f, INVISIBLE, false},
    {0x2028, 0x202e, INVISIBLE, false},
    {0x205f, 0x206f, INVISIBLE, false},
    {0x3000, 0x3000, INVISIBLE, false},
    {0xfeff, 0xfeff, INVISIBLE, false},
    {0xfffd, 0xfffd, "a character that was lost in a change of encoding", false},
};

char *pasted_fault(const char *text, bool may_have_quotes)
{
    for (const char *rest = text; *rest;) {
        uint32_t code = 0;
        const size_t length = text_decode(rest, &code);
        if (!length)
            return xformat("has %s that is not UTF-8 (0x%02x); retype it in UTF-8",
                           *rest == '\xa0' ? "a Latin-1 no-break space, a byte" : "a byte",
                           (unsigned char)*rest);
        const bool is_meant = may_have_quotes && strchr("\"'`", *rest);
        const bool is_at_end = (rest == text || !rest[length]) && !is_meant;
        for (const struct stray *stray = strays; stray < strays + COUNT(strays); stray++)
            if (code >= stray->first && code <= stray->last && (is_at_end || !stray->only_at_ends))
                return xformat("has %s (U+%04" PRIX32 "); retype it", stray->name, code);
        rest += length;
    }
    return NULL;
}
