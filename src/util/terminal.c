#include "util/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

terminal terminal_of(FILE *stream)
{
    const char *columns = getenv("COLUMNS");
    const char *no_colour = getenv("NO_COLOR");
    const char *kind = getenv("TERM");
    struct winsize size = {0};
    ioctl(fileno(stream), TIOCGWINSZ, &size);
    const long asked = columns ? strtol(columns, NULL, 10) : 0;
    const size_t width = asked > 0 ? (size_t)asked : size.ws_col;
    return (terminal){.width = width > 0 && width < NARROWEST_TERMINAL ? NARROWEST_TERMINAL : width,
                      .colour = isatty(fileno(stream)) && !(no_colour && *no_colour) &&
                                !(kind && strcmp(kind, "dumb") == 0)};
}
