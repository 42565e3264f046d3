#include "util/progress.h"

#include "util/alloc.h"
#include "util/suspension.h"
#include "util/terminal.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, USUAL_WIDTH = 80 };

static const double line_interval_seconds = 60;

/* Blanks, not an escape code, wipe the last line, so that any terminal will do. The last column
 * stays empty, since writing there makes some terminals start a new line. */
static void draw_line(const char *text)
{
    const size_t known_width = terminal_of(stderr).width;
    const size_t width = (known_width ? known_width : USUAL_WIDTH) - 1;
    char *line = copy_string(text);
    line[text_fit(line, width)] = '\0';
    fprintf(stderr, "\r%s%*s\r", line, (int)(width - text_width(line)), "");
    free(line);
}

progress progress_start(bool quiet)
{
    const double now = running_seconds();
    return (progress){.began_seconds = now,
                      .end_seconds = NAN,
                      .drawn_seconds = now,
                      .shown = !quiet,
                      .on_terminal = isatty(STDERR_FILENO)};
}

/* The caller frees it. */
static char *describe_time(const progress *self, double now)
{
    if (isnan(self->end_seconds)) {
        return format_string("%3.0f s", now - self->began_seconds);
    }
    const long left = lround(fmax(1, self->end_seconds - now));
    return format_string("%2ld:%02ld left", left / 60, left % 60);
}

static void draw(progress *self)
{
    const double now = running_seconds();
    const bool ends = !isnan(self->end_seconds);
    if (!self->shown || !*self->activity ||
        (!self->on_terminal && (!ends || now < self->drawn_seconds + line_interval_seconds))) {
        return;
    }
    const double done =
        ends ? fmin(0.99, (now - self->began_seconds) / (self->end_seconds - self->began_seconds))
             : fmin(1, self->share);
    const int filled = (int)(done * BAR_WIDTH);
    char *time = describe_time(self, now);
    char *text = format_string("[%.*s%*s] %3.0f%% %s  %s", filled, "####################",
                               BAR_WIDTH - filled, "", 100 * done, time, self->activity);
    if (self->on_terminal) {
        draw_line(text);
    } else {
        fprintf(stderr, "%s\n", text);
    }
    free(text);
    free(time);
    self->drawn_seconds = now;
}

void progress_show(progress *self, double share, const char *activity)
{
    char *line = text_printable(activity);
    /* A character takes up to four bytes. */
    line[text_fit(line, sizeof self->activity / 4 - 1)] = '\0';
    snprintf(self->activity, sizeof self->activity, "%s", line);
    free(line);
    self->share = share;
    draw(self);
}

void progress_expect(progress *self, double left_seconds)
{
    self->end_seconds = running_seconds() + left_seconds;
}

void progress_refresh(progress *self)
{
    if (self && running_seconds() >= self->drawn_seconds + 0.9) {
        draw(self);
    }
}

void progress_end(progress *self)
{
    if (self->shown && self->on_terminal) {
        draw_line("");
    }
    *self->activity = '\0';
    self->end_seconds = NAN;
}
