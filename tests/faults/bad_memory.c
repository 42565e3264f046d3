/* Preloaded, this damages the memory that a worker tests. Each sweep, and each later look at a
 * wrong word, is one OpenMP region, so a fault that is applied between regions has the same effect
 * in every run. BAD_MEMORY names the fault:
 *
 *   stuck      bit 17 of the word at offset 0x123458 is always set
 *   aliased    the pages at offsets 0x10000 and 0x510000 are one page, mapped twice
 *   poisoned   after the first fill, any use of the page at 0x310000 raises SIGBUS
 *   paused     before the fourth sweep, the worker writes its pid and the memory's address to the
 *              pipe BAD_MEMORY_PIPES/ask, and waits until BAD_MEMORY_PIPES/answer is closed
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef void region_runner(void (*body)(void *), void *data, unsigned threads, unsigned flags);
region_runner GOMP_parallel;

enum {
    STUCK_OFFSET = 0x123458,
    LOW_PAGE = 0x10000,
    HIGH_PAGE = 0x510000,
    POISONED_PAGE = 0x310000
};

static char *memory;
static size_t memory_bytes;

static bool is_fault(const char *name)
{
    const char *fault = getenv("BAD_MEMORY");
    return memory && fault && strcmp(fault, name) == 0;
}

/* A page of a file that is empty raises SIGBUS. */
static void map_file(size_t file_pages, const size_t *offsets, size_t count)
{
    const size_t page_bytes = (size_t)getpagesize();
    const int file = memfd_create("bad-memory", 0);
    if (ftruncate(file, (off_t)(file_pages * page_bytes)) != 0) {
        abort();
    }
    for (size_t i = 0; i < count; i++) {
        if (mmap(memory + offsets[i], page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                 file, 0) == MAP_FAILED) {
            abort();
        }
    }
    close(file);
}

/* Only the test of memory locks its pages. */
int mlock2(const void *address, size_t length, unsigned flags)
{
    memcpy((void *)&memory, (const void *)&address, sizeof memory);
    memory_bytes = length;
    const int result = (int)syscall(SYS_mlock2, address, length, flags);
    if (is_fault("aliased")) {
        map_file(1, (size_t[]){LOW_PAGE, HIGH_PAGE}, 2);
    }
    return result;
}

static int open_pipe(const char *name, int flags)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("BAD_MEMORY_PIPES"), name);
    return open(path, flags);
}

static void wait_for_test(void)
{
    const int ask = open_pipe("ask", O_WRONLY);
    dprintf(ask, "%d %ju\n", getpid(), (uintmax_t)(uintptr_t)memory);
    close(ask);
    const int answer = open_pipe("answer", O_RDONLY);
    for (char byte = 0; read(answer, &byte, 1) > 0;) {
    }
    close(answer);
}

/* The first fill may take several regions, and ends with the last word, which is then not 0. */
static void damage(void)
{
    static int regions;
    regions += regions > 0 || ((uint64_t *)(memory + memory_bytes))[-1] != 0;
    if (is_fault("stuck")) {
        *(uint64_t *)(memory + STUCK_OFFSET) |= 1U << 17;
    }
    if (is_fault("poisoned") && regions == 1) {
        map_file(0, (size_t[]){POISONED_PAGE}, 1);
    }
    if (is_fault("paused") && regions == 4) {
        wait_for_test();
    }
}

void GOMP_parallel(void (*body)(void *), void *data, unsigned threads, unsigned flags)
{
    region_runner *real = NULL;
    *(void **)&real = dlsym(RTLD_NEXT, "GOMP_parallel");
    real(body, data, threads, flags);
    if (memory) {
        damage();
    }
}
