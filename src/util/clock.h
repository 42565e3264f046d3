/* Time, for measuring and for naming things. */
#pragma once

#include <time.h>

/* Seconds since an arbitrary moment; never goes back. */
static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Writes the present UTC time by a strftime() format. */
__attribute__((format(strftime, 3, 0))) static inline void clock_utc(char *text, size_t capacity,
                                                                     const char *format)
{
    const time_t now = time(NULL);
    struct tm parts;
    strftime(text, capacity, format, gmtime_r(&now, &parts));
}
