/* The product's own GPU kernels, compiled as C and run one thread after another. */
#include "bad_memory.h"
#include "gpu.h"
#include "thread_block.h"

#include <string.h>
#include <tgmath.h>

static uint64_t this_thread, all_threads;

typedef uint64_t u64;
typedef struct {
    unsigned x, y, z, w;
} uint4;

typedef union {
    float number;
    unsigned bits;
} float_bits;

#define KERNEL static void
#define FUNCTION static inline
#define BLOCK_FUNCTION FUNCTION
#define GLOBAL
#define CONSTANT static const
#define RESTRICT
#define THREAD this_thread
#define THREADS all_threads
#define HAS_FP64
#define atomic_add(address, value) (*(address) += (value))
#define atomic_min(address, value) (*(address) = *(address) < (value) ? *(address) : (value))
#define as_float(word) ((float_bits){.bits = (word)}.number)
#define as_uint(value) ((float_bits){.number = (value)}.bits)
#define rotate_right(word, bits) ((word) >> (bits) | (word) << (32 - (bits)))
#define swap_bytes __builtin_bswap32
#define with_last_byte(word, from, byte) ((word) | ((from) >> 8 * (byte)&0xff))
#define BLOCK_KERNEL KERNEL
#define BLOCK (this_thread / MOCK_BLOCK_THREADS)
#define LANE ((unsigned)(this_thread % MOCK_BLOCK_THREADS))
#define BARRIER wait_at_barrier
#define LOCAL
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SHARED(name, count) static _Alignas(16) float name[count]
#define UNROLLED(index, count) for (int index = 0; index < (count); index++)
/* NOLINTEND(bugprone-macro-parentheses) */
#include "sha256_constants.h"

#include "backends/gpu/kernels/dialect.cl"
#include "backends/gpu/kernels/numbers.cl"
#include "backends/gpu/kernels/tensors.cl"

#include "backends/gpu/kernels/causal_attention.cl"
#include "backends/gpu/kernels/decoder.cl"
#include "backends/gpu/kernels/few_rows.cl"
#include "backends/gpu/kernels/token_attention.cl"

#include "backends/gpu/kernels/exchange.cl"
#include "backends/gpu/kernels/gemm.cl"
#include "backends/gpu/kernels/layers.cl"
#include "backends/gpu/kernels/memory.cl"
#include "backends/gpu/kernels/memtest.cl"
#include "backends/gpu/kernels/peak.cl"
#include "backends/gpu/kernels/sha256.cl"

#include "integrity_kernel.h"

typedef void any_kernel(void);
typedef void wide_kernel(u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64, u64);

typedef struct {
    const char *name;
    any_kernel *function;
    /* A letter for each argument: a number, a buffer that is read, written, written in part, or a
     * counter. */
    const char *arguments;
    /* Its time: as many sweeps of memory as this over the items in an argument, or else operations
     * for each thread and unit of that argument. */
    int scale_argument;
    bool in_blocks; /* it has barriers */
    double sweeps;
    double operations;
} kernel;

#define NAMED(function) #function, (any_kernel *)(function)

static const kernel kernels[] = {
    {NAMED(fill), "wnnn"},
    {NAMED(compare), "rnnnb"},
    {NAMED(stream_write), "wnn", 1, .sweeps = 1},
    {NAMED(stream_read), "rnw", 1, .sweeps = 1},
    {NAMED(stream_copy), "wrn", 2, .sweeps = 2},
    {NAMED(stream_triad), "wrrn", 3, .sweeps = 3},
    {NAMED(expected_sums), "nnw"},
    {NAMED(memtest_visit), "pnnnnnnnb", 1, .sweeps = 2},
    {NAMED(memtest_read), "rnp"},
    {NAMED(memtest_write), "pnn"},
    {NAMED(count_launch), "b"},
    {NAMED(check_integrity), "rnnbb"},
    {NAMED(consume), "pnb", 1, .sweeps = 2},
    {NAMED(finish_hash), "bpn"},
    {NAMED(peak_fp32), "rnw", 1, .operations = 2 * CHAINS * STEPS_A_TURN},
    {NAMED(peak_fp64), "rnw", 1, .operations = 2 * CHAINS * STEPS_A_TURN},
    {NAMED(sha256), "rnnw", 2, .operations = 0.1},
    {NAMED(gather), "rnnnnw"},
    {NAMED(fill_normal), "wnnn"},
    {NAMED(fill_integers), "wnnnn"},
    {NAMED(weigh), "rnnnnnnrw"},
    {NAMED(convert), "pnnrnnn"},
    {NAMED(embed), "wnnnnnrrr"},
    {NAMED(finish), "pnnnnr"},
    {NAMED(max_pool), "wrnnnnnnn"},
    {NAMED(average_pool), "wrnnnn"},
    {NAMED(norm_sums), "wrnnn"},
    {NAMED(layer_norm), "wrnnnnrrr"},
    {NAMED(softmax_sums), "wrnnnn"},
    {NAMED(softmax), "prnnnn"},
    {NAMED(copy_words), "pnrnn"},
    {NAMED(poison_runs), "pnnnn"},
    {NAMED(gather_rows), "pnnrrn"},
    {NAMED(hash_items), "prn"},
    {NAMED(read_rows), "prnnnnn"},
    {NAMED(embed_tokens), "pnrrnrnnn"},
    {NAMED(widen_weights), "prrn"},
    {NAMED(rms_norm), "pnrnnnrn", .in_blocks = true},
    {NAMED(rotate_and_store), "bbprnrnnnnnn"},
    {NAMED(swiglu), "pnnrnnn"},
    {NAMED(multiply_int8_row), "pnnnnrnnnrrnnn", 13, .operations = 0.1, .in_blocks = true},
    {NAMED(multiply_int8_rows), "pnnnnrnnnrrnnn", 13, .operations = 0.4, .in_blocks = true},
    {NAMED(multiply_float_row), "pnnnnrnnnrrnnn", 13, .operations = 1, .in_blocks = true},
    {NAMED(attend_span), "wrrrnnnnnnnn", .in_blocks = true},
    {NAMED(join_spans), "wnrnn", .in_blocks = true},
    {NAMED(attend_causally), "wrrrnnnnnnnn", 10, .operations = 256, .in_blocks = true},
    {NAMED(repeat_tile), "pnrn"},
    {NAMED(compare_with_tile), "rnrnnb"},
    {0},
};

const void *find_kernel(const char *name)
{
    const kernel *found = kernels;
    while (found->name && strcmp(found->name, name) != 0) {
        found++;
    }
    RULE(found->name, "each kernel has a row in tests/mocks/kernels.c");
    return found;
}

static void run_thread(const void *work)
{
    const operation *self = work;
    wide_kernel *function = (wide_kernel *)((const kernel *)self->detail)->function;
    const u64 *n = self->numbers;
    function(n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], n[9], n[10], n[11], n[12],
             n[13]);
}

static void run_threads(const operation *self)
{
    const bool in_blocks = ((const kernel *)self->detail)->in_blocks;
    all_threads = self->numbers[MOST_ARGUMENTS];
    for (this_thread = 0; this_thread < all_threads; this_thread += in_blocks ? BLOCK_THREADS : 1) {
        if (in_blocks) {
            run_block(run_thread, self, &this_thread);
        } else {
            run_thread(self);
        }
    }
    damage_memory(self->output ? self->output->gpu : HOST, ((const kernel *)self->detail)->name,
                  self->numbers);
}

static double duration(const kernel *which, const operation *work, int gpu)
{
    const double scale = (double)work->numbers[which->scale_argument];
    if (which->sweeps == 2 && work->inputs[1] && work->output) {
        return moving_seconds(gpu, work->inputs[1]->gpu, work->output->gpu, 16 * scale);
    }
    if (which->sweeps > 0) {
        return moving_seconds(gpu, gpu, gpu, 8 * scale * which->sweeps);
    }
    return which->operations * scale * (double)work->numbers[MOST_ARGUMENTS] /
           (0.98 * PEAK_ARITHMETIC * vigour(gpu));
}

CUresult enqueue_kernel(CUstream stream, const void *found, uint64_t threads, void **arguments)
{
    const kernel *which = found;
    const int gpu = current_context()->gpu;
    operation work = {run_threads, which, .numbers = {[MOST_ARGUMENTS] = threads},
                      .flips = has_fault(gpu, "flip-kernel"), .only_timed = true};
    for (size_t i = 0; which->arguments[i]; i++) {
        RULE(arguments[i], "a kernel gets all its arguments");
        memcpy(&work.numbers[i], arguments[i], sizeof work.numbers[i]);
        if (which->arguments[i] != 'n') {
            block *buffer = block_at(work.numbers[i], 0);
            work.numbers[i] = (uintptr_t)bytes_at(work.numbers[i], 0);
            work.inputs[i] = which->arguments[i] == 'r' ? buffer : NULL;
            work.output = strchr("wp", which->arguments[i]) ? buffer : work.output;
            work.always = work.always || which->arguments[i] == 'p';
        }
    }
    work.seconds = 2e-6 + duration(which, &work, gpu);
    return enqueue(stream, work);
}
