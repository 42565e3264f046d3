#include "report/markup.h"

#include "util/text.h"

#include <stdlib.h>
#include <string.h>

void print_markup_text(const char *text, FILE *stream)
{
    char *printable = text_printable(or_empty(text));
    for (const char *at = printable; *at; at++) {
        /* XML allows neither U+FFFE nor U+FFFF. */
        if (strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0) {
            fputs("&#xfffd;", stream);
            at += 2;
        } else if (strchr("<>&\"'", *at)) {
            fprintf(stream, "&#%d;", *at);
        } else {
            fputc(*at, stream);
        }
    }
    free(printable);
}

const char *tone_class(tone shade)
{
    static const char *const classes[] = {"", "strong", "good", "doubtful", "bad"};
    return classes[shade];
}
