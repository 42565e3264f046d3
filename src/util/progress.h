/* Progress on standard error: a bar on a terminal, and elsewhere a line a minute once the time that
 * is left is known. */
#pragma once

#include <stdbool.h>

typedef struct {
    char activity[1024];
    double share;
    /* By running_seconds(). The end is NAN while it is unknown. */
    double began_seconds, end_seconds, drawn_seconds;
    bool shown, on_terminal;
} progress;

progress progress_start(bool quiet);

/* `share` is from 0 to 1; `activity` says what is going on. */
void progress_show(progress *self, double share, const char *activity);

/* From here on, the share follows the time. */
void progress_expect(progress *self, double left_seconds);

/* Brings the times up to date during a long wait. `self` may be NULL. */
void progress_refresh(progress *self);

/* Wipes the bar until progress_show() is called again. */
void progress_end(progress *self);
