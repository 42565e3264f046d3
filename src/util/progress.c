#include "util/progress.h"

#include "util/alloc.h"
#include "util/terminal.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, USUAL_WIDTH = 80 };

/* Blanks, not an escape code, wipe the last line, so that any terminal will do. The last column
 * stays empty, since writing there makes some terminals start a new line. */
static void draw_line(const char *text)
{
    const size_t known_width = terminal_of(stderr).width;
    const size_t width = (known_width ? known_width : USUAL_WIDTH) - 1;
    char *line = text_printable(text);
    line[text_fit(line, width)] = '\0';
    fprintf(stderr, "\r%s%*s\r", line, (int)(width - text_width(line)), "");
    free(line);
}

progress progress_start(bool quiet)
{
    return (progress){.shown = !quiet && isatty(STDERR_FILENO)};
}

void progress_show(const progress *self, double share, double elapsed_seconds, const char *activity)
{
    if (!self->shown) {
        return;
    }
    const double done = fmin(1, share);
    const int filled = (int)(done * BAR_WIDTH);
    char *text = format_string("[%.*s%*s] %3.0f%% %3.0f s  %s", filled, "####################",
                               BAR_WIDTH - filled, "", 100 * done, elapsed_seconds, activity);
    draw_line(text);
    free(text);
}

void progress_end(const progress *self)
{
    if (self->shown) {
        draw_line("");
    }
}
