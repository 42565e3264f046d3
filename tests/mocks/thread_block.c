/* Each thread of a block is a coroutine, which runs from one barrier to the next. */
#include "thread_block.h"

#include "numbers.h"
#include "server.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <math.h>
#include <setjmp.h>
#include <ucontext.h>

enum { STACK_BYTES = 64 << 10 };
enum { AT_BARRIER = 1, ENDED };

static jmp_buf scheduler, threads[MOCK_BLOCK_THREADS];
static size_t running;
static bool in_block;
static void (*block_kernel)(const void *);
static const void *block_argument;

/* swapcontext() makes a system call. The C library's own jump does not, and unlike those of ASan
 * and _FORTIFY_SOURCE, it may go to another stack. */
static void (*jump)(jmp_buf, int);

static void yield(int reason)
{
    if (!_setjmp(threads[running])) {
        jump(scheduler, reason);
    }
}

static void serve(void)
{
    for (;;) {
        yield(ENDED);
        block_kernel(block_argument);
    }
}

static void start_thread(void)
{
    static _Alignas(16) char stacks[MOCK_BLOCK_THREADS][STACK_BYTES];
    static ucontext_t start;
    getcontext(&start);
    start.uc_stack = (stack_t){.ss_sp = stacks[running], .ss_size = STACK_BYTES};
    makecontext(&start, serve, 0);
    if (!_setjmp(scheduler)) {
        setcontext(&start);
    }
}

/* Returns whether the thread has ended. */
static bool resume(void)
{
    switch (_setjmp(scheduler)) {
    case 0:
        jump(threads[running], 1);
        return false;
    case AT_BARRIER:
        return false;
    default:
        return true;
    }
}

void run_block(void (*kernel)(const void *), const void *argument, uint64_t *thread)
{
    const uint64_t first = *thread;
    if (!jump) {
        *(void **)&jump = dlsym(dlopen(LIBC_SO, RTLD_NOW), "_longjmp");
        RULE(jump, "the C library has _longjmp");
        for (running = 0; running < MOCK_BLOCK_THREADS; running++) {
            start_thread();
        }
    }
    block_kernel = kernel;
    block_argument = argument;
    in_block = true;
    /* Odd blocks run their threads backwards, so that a missing barrier shows either way. */
    const size_t reversed = first / MOCK_BLOCK_THREADS % 2 * (MOCK_BLOCK_THREADS - 1);
    for (size_t ended = 0; ended == 0;) {
        for (size_t i = 0; i < MOCK_BLOCK_THREADS; i++) {
            running = i ^ reversed;
            *thread = first + running;
            ended += resume();
        }
        RULE(ended % MOCK_BLOCK_THREADS == 0, "all threads of a block reach the same barriers");
    }
    in_block = false;
    *thread = first;
}

void wait_at_barrier(void)
{
    RULE(in_block, "a kernel with a barrier has `in_blocks` in tests/mocks/kernels.c");
    yield(AT_BARRIER);
}

float from_half(uint16_t bits)
{
    return (bits & 0x7c00) == 0x7c00 ? NAN : (float)load(&bits, CUDA_R_16F, 0);
}

uint16_t to_half(float value)
{
    uint16_t bits = 0x7fff;
    if (fabsf(value) < 65520) {
        store(&bits, CUDA_R_16F, 0, value);
    }
    return bits;
}
