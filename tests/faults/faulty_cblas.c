/* A CBLAS that passes its work to OpenBLAS, with the fault that $CBLAS_FAULT names. */
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

typedef void sgemm_function(int order, int transpose_a, int transpose_b, int m, int n, int k,
                            float alpha, const float *a, int lda, const float *b, int ldb,
                            float beta, float *c, int ldc);

sgemm_function cblas_sgemm;

enum { LATE_CALLS = 400, SAGGING_CALLS = 120 };

static sgemm_function *real_sgemm;
static long calls;
static const char *fault = "";

static bool fault_is(const char *name)
{
    return strcmp(fault, name) == 0;
}

__attribute__((constructor)) static void load(void)
{
    void *function = dlsym(dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL), "cblas_sgemm");
    memcpy((void *)&real_sgemm, (const void *)&function, sizeof function);
    const char *named = getenv("CBLAS_FAULT");
    fault = named ? named : "";
}

static void add_line(const char *path, const char *line)
{
    FILE *log = path ? fopen(path, "a") : NULL;
    if (log) {
        fprintf(log, "%s\n", line);
        fclose(log);
    }
}

/* Each process adds a line to $CBLAS_LOG with the number of calls that it made, and one to
 * $CBLAS_WAIT_LOG with how its idle OpenMP threads wait. */
__attribute__((destructor)) static void write_logs(void)
{
    char count[24];
    snprintf(count, sizeof count, "%ld", calls);
    add_line(getenv("CBLAS_LOG"), count);
    const char *policy = getenv("OMP_WAIT_POLICY");
    add_line(getenv("CBLAS_WAIT_LOG"), policy ? policy : "default");
}

static void misbehave(void)
{
    if (fault_is("crash")) {
        fputs("\033[31mkernel panic\n", stderr);
        signal(SIGSEGV, SIG_DFL);
        raise(SIGSEGV);
    }
    if (fault_is("exit")) {
        _exit(0);
    }
    if (fault_is("chatter")) {
        puts("{\"status\": \"nonsense\"}");
    }
    if (fault_is("hang") || fault_is("hang-with-child")) {
        signal(SIGTERM, SIG_IGN);
        if (fault_is("hang-with-child") && fork() < 0) {
            abort();
        }
        sleep(120);
        _exit(1);
    }
}

void cblas_sgemm(int order, int transpose_a, int transpose_b, int m, int n, int k, float alpha,
                 const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc)
{
    calls++;
    misbehave();
    /* Under step_clock.c, one more reading of the clock doubles the time of a call. */
    if (fault_is("half-speed")) {
        clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
    }
    /* For a soak: no tuning makes this many calls. */
    const bool late = calls > LATE_CALLS;
    if (fault_is("late-sag") && late && calls <= LATE_CALLS + SAGGING_CALLS) {
        usleep(8000);
    } else if (strncmp(fault, "late-", 5) == 0) {
        usleep(2000);
    }
    if (!fault_is("nothing") && !(fault_is("first-call-only") && calls > 1)) {
        real_sgemm(order, transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    }
    if (fault_is("wrong-element") || (fault_is("late-wrong") && calls == LATE_CALLS)) {
        c[(size_t)(m / 2) * (size_t)ldc + (size_t)(n / 3)] += 1;
    }
    if (fault_is("slightly-wrong")) {
        c[0] += 0x1p-10F;
    }
}
