#include "util/text.h"

#include "util/alloc.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

size_t utf8_decode(const char *text, uint32_t *character)
{
    static const uint32_t least_by_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    *character = bytes[0];
    if (bytes[0] < 0x80) {
        return 1;
    }
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4) {
        return 0;
    }
    const size_t length = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < least_by_length[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) {
        return 0;
    }
    *character = code;
    return length;
}

/* C0 and C1 controls, and the marks that reorder text on screen. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static char *escape(const char *text, bool controls_too)
{
    char *copy = allocate(strlen(text) + 1, sizeof "\\xNN");
    char *end = copy;
    while (*text) {
        uint32_t code = 0;
        const size_t length = utf8_decode(text, &code);
        if (length == 0 || (controls_too && is_control(code))) {
            end += snprintf(end, sizeof "\\xNN", "\\x%02x", (unsigned char)*text++);
        } else {
            end = mempcpy(end, text, length);
            text += length;
        }
    }
    return copy;
}

char *text_valid(const char *text)
{
    return escape(text, false);
}

char *text_printable(const char *text)
{
    return escape(text, true);
}

/* wcwidth() would need the user's locale; these are the large blocks of wide characters. */
static size_t character_width(uint32_t code)
{
    static const uint32_t wide[][2] = {{0x1100, 0x115f},  {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},
                                       {0xf900, 0xfaff},  {0xff00, 0xff60}, {0x1f300, 0x1faff},
                                       {0x20000, 0x3fffd}};
    for (size_t i = 0; i < COUNT_OF(wide); i++) {
        if (code >= wide[i][0] && code <= wide[i][1]) {
            return 2;
        }
    }
    const bool combining = code >= 0x300 && code <= 0x36f;
    return combining ? 0 : 1;
}

static size_t advance(const char *text, size_t columns, size_t *width)
{
    size_t used = 0;
    *width = 0;
    while (text[used]) {
        uint32_t code = 0;
        const size_t length = utf8_decode(text + used, &code);
        if (*width + character_width(code) > columns) {
            break;
        }
        *width += character_width(code);
        used += length ? length : 1;
    }
    return used;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    advance(text, SIZE_MAX, &width);
    return width;
}

size_t text_fit(const char *text, size_t columns)
{
    size_t width = 0;
    return advance(text, columns, &width);
}

char *text_trim(char *text)
{
    while (isspace((unsigned char)*text)) {
        text++;
    }
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1])) {
        text[--length] = '\0';
    }
    return text;
}

void text_plain_spaces(char *text)
{
    char *to = text;
    for (const char *from = text; *from; from++) {
        const bool no_break = strncmp(from, "\xc2\xa0", 2) == 0;
        *to++ = (char)(no_break ? ' ' : *from);
        from += no_break;
    }
    *to = '\0';
}

bool text_starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strncmp(text, prefixes[i], strlen(prefixes[i])) == 0) {
            return true;
        }
    }
    return false;
}

json_t *text_words(const char *text)
{
    json_t *words = json_array();
    char *word = allocate(strlen(text) + 1, 1);
    char quote = 0;
    while (*(text += strspn(text, " \t\r\n"))) {
        size_t length = 0;
        for (; *text && (quote || !strchr(" \t\r\n", *text)); text++) {
            if (*text == quote) {
                quote = 0;
            } else if (!quote && (*text == '"' || *text == '\'')) {
                quote = *text;
            } else {
                text += *text == '\\' && text[1] &&
                        (!quote || (quote == '"' && strchr("\"\\", text[1])));
                word[length++] = *text;
            }
        }
        json_array_append_new(words, json_stringn_nocheck(word, length));
    }
    free(word);
    if (quote) {
        json_decref(words);
        return NULL;
    }
    return words;
}
