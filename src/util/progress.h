/* A progress bar on standard error, where that is a terminal. */
#pragma once

#include <stdbool.h>

typedef struct {
    bool shown;
} progress;

progress progress_start(bool quiet);

/* `share` is from 0 to 1; `activity` says what is going on. */
void progress_show(const progress *self, double share, double elapsed_seconds,
                   const char *activity);

/* Wipes the bar. */
void progress_end(const progress *self);
