/* For LD_PRELOAD: every clock runs four times too fast, so the machine seems evenly that slow. */
#include <sys/time.h>
#include <time.h>

#include <dlfcn.h>
#include <string.h>

enum { FACTOR = 4, BILLION = 1000000000 };

static int (*real_clock_gettime)(clockid_t, struct timespec *);

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (!real_clock_gettime) {
        void *function = dlsym(RTLD_NEXT, "clock_gettime");
        memcpy((void *)&real_clock_gettime, (const void *)&function, sizeof function);
    }
    const int status = real_clock_gettime(clock, now);
    const long nanoseconds = FACTOR * now->tv_nsec;
    *now = (struct timespec){FACTOR * now->tv_sec + nanoseconds / BILLION, nanoseconds % BILLION};
    return status;
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int gettimeofday(struct timeval *restrict now, void *restrict zone)
{
    (void)zone;
    struct timespec exact;
    const int status = clock_gettime(CLOCK_REALTIME, &exact);
    *now = (struct timeval){exact.tv_sec, exact.tv_nsec / 1000};
    return status;
}
