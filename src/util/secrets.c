#include "util/secrets.h"

#include "util/alloc.h"

#include <string.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static bool holds_secret_word(const char *name, size_t length)
{
    static const char *const words[] = {"TOKEN", "KEY", "SECRET", "PASSWORD"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        for (size_t at = 0; at + strlen(words[i]) <= length; at++) {
            if (strncasecmp(name + at, words[i], strlen(words[i])) == 0) {
                return true;
            }
        }
    }
    return false;
}

bool is_secret_name(const char *name)
{
    return holds_secret_word(name, strlen(name));
}

static bool is_quote(char character)
{
    return character == '\'' || character == '"';
}

static bool ends_line(char character)
{
    return !character || character == '\n' || character == '\r';
}

/* The next `quote` on the line, or else the line's end. */
static const char *closing_quote(const char *at, char quote)
{
    while (!ends_line(*at) && *at != quote) {
        at += quote == '"' && *at == '\\' && !ends_line(at[1]) ? 2 : 1;
    }
    return at;
}

static const char *end_of_shell_word(const char *word)
{
    const char *at = word;
    while (!ends_line(*at) && *at != ' ' && *at != '\t') {
        if (!is_quote(*at)) {
            at += *at == '\\' && !ends_line(at[1]) ? 2 : 1;
            continue;
        }
        const char *close = closing_quote(at + 1, *at);
        if (ends_line(*close)) {
            /* A lone quote closes the text around the word, unless the value was cut short. */
            return at == word ? close : at;
        }
        at = close + 1;
    }
    return at;
}

/* The value that follows a name, or NULL. `before` is the character in front of the name. */
static const char *find_value(char before, const char *after_name, const char **end)
{
    static const char *const phrases[] = {" set by environment to ", " set to "};
    if (*after_name == '=') {
        const char *value = after_name + 1;
        const char *word_end = end_of_shell_word(value);
        const char *close = is_quote(before) ? closing_quote(value, before) : NULL;
        *end = close && close > value ? close : word_end;
        return value;
    }
    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        if (strncmp(after_name, phrases[i], strlen(phrases[i])) == 0) {
            *end = after_name + strcspn(after_name, "\r\n");
            return after_name + strlen(phrases[i]);
        }
    }
    return NULL;
}

char *redact_text(const char *text)
{
    text_stream copy;
    FILE *stream = text_stream_open(&copy);
    const char *copied = text;
    for (const char *at = text; *(at += strcspn(at, NAME_CHARACTERS));) {
        const char *name = at;
        const char *end = NULL;
        at += strspn(at, NAME_CHARACTERS);
        const char *value = holds_secret_word(name, (size_t)(at - name))
                                ? find_value((char)(name > text ? name[-1] : ' '), at, &end)
                                : NULL;
        if (value && end > value && strncmp(value, REDACTED, strlen(REDACTED)) != 0) {
            fwrite(copied, 1, (size_t)(value - copied), stream);
            fputs(REDACTED, stream);
            at = copied = end;
        }
    }
    fputs(copied, stream);
    return text_stream_close(&copy);
}

char *redact_argument(const char *argument)
{
    const size_t length = strspn(argument, NAME_CHARACTERS);
    return argument[length] == '=' && argument[length + 1] && holds_secret_word(argument, length)
               ? format_string("%.*s=" REDACTED, (int)length, argument)
               : redact_text(argument);
}
