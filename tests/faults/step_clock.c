/* For LD_PRELOAD: gives truepeak's workers an invented clock, so that their figures are exact on
 * any machine, however busy. The supervisor keeps the real clock, and so its deadlines.
 *
 * Each reading moves the calling thread's clock on by one step. A step is so long that every batch
 * is a single call, and that real waits for a CPU are a negligible share of a round.
 *
 * With STEP_CLOCK_UNEVEN set to a file's name, every second worker has steps twice as long. */
#include <sys/syscall.h>
#include <time.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STEP_SECONDS = 100 };

static time_t step_seconds; /* 0 outside a worker */
static _Thread_local time_t now_seconds;

/* Counts this worker in the file, and returns how many came before it. */
static long earlier_workers(const char *path)
{
    FILE *file = path ? fopen(path, "a") : NULL;
    if (!file) {
        return 0;
    }
    const long count = ftell(file);
    fputc('.', file);
    fclose(file);
    return count;
}

/* glibc passes main()'s arguments to a constructor. */
__attribute__((constructor)) static void start(int count, char **arguments)
{
    if (count > 1 && strcmp(arguments[1], "internal-worker") == 0) {
        step_seconds = STEP_SECONDS * (1 + earlier_workers(getenv("STEP_CLOCK_UNEVEN")) % 2);
    }
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (step_seconds == 0 || clock != CLOCK_MONOTONIC) {
        return (int)syscall(SYS_clock_gettime, clock, now);
    }
    now_seconds += step_seconds;
    *now = (struct timespec){now_seconds, 0};
    return 0;
}
