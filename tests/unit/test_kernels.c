/* Every kernel that this CPU can run, against plain C, on seeded input with guard bytes around the
 * output. It uses no test library, so that it cross-builds with nothing but a compiler. */
#include "kernels/peak.h"
#include "kernels/sha256.h"
#include "kernels/stream.h"
#include "util/alloc.h"
#include "util/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD = 0xa5 };

typedef struct {
    int passed, failed, skipped;
} tally;

static bool runs_here(tally *counts, const char *name, isa needs, isa_extension also_needs)
{
    if (!isa_usable(needs, ISA_UNCAPPED) || !isa_has(also_needs, ISA_UNCAPPED)) {
        printf("skipped: %s, which this CPU lacks\n", name);
        counts->skipped++;
        return false;
    }
    return true;
}

static void count(tally *counts, bool right, const char *what, const char *name)
{
    printf("%s: %s %s\n", right ? "ok" : "FAILED", what, name);
    counts->passed += right;
    counts->failed += !right;
}

static bool same_bytes(const void *a, const void *b, size_t bytes)
{
    return memcmp(a, b, bytes) == 0;
}

static bool peak_is_right(const peak_kernel *kernel)
{
    peak_data found;
    peak_data expected;
    memset(&found, GUARD, sizeof found);
    peak_fill(kernel, 7, &found);
    expected = found;
    kernel->run(&found);
    peak_reference(kernel, &expected);

    const dtype type = peak_sum_type(kernel);
    const size_t values = kernel->registers * kernel->register_bytes / dtype_bytes(type);
    double ends[PEAK_SUM_BYTES / sizeof(uint16_t)];
    dtype_load(type, found.end, values, ends);
    bool right = same_bytes(&found, &expected, sizeof found);
    for (size_t i = 0; i < values; i++) {
        right = right && (isnormal(ends[i]) || ends[i] == 0);
    }
    return right;
}

/* With every factor 1, each sum counts its own multiply-adds. */
static bool peak_counts_its_operations(const peak_kernel *kernel)
{
    peak_data data = {0};
    for (size_t i = 0; i < kernel->register_bytes / dtype_bytes(kernel->type); i++) {
        dtype_store(kernel->type, data.x, i, 1);
        dtype_store(kernel->type, data.y, i, 1);
    }
    kernel->run(&data);
    const size_t values = PEAK_SUM_BYTES / dtype_bytes(peak_sum_type(kernel));
    double ends[PEAK_SUM_BYTES / sizeof(uint16_t)];
    dtype_load(peak_sum_type(kernel), data.end, values, ends);
    double total = 0;
    for (size_t i = 0; i < values; i++) {
        total += ends[i];
    }
    return 2 * total == peak_operations(kernel);
}

enum { MOST_LINES = 70, ELEMENTS = (MOST_LINES + 2) * LINE_DOUBLES };

static bool stream_case_is_right(const stream_kernel *kernel, stream_op op, stream_style style,
                                 size_t lines)
{
    _Alignas(LINE_BYTES) double a[ELEMENTS];
    _Alignas(LINE_BYTES) double b[ELEMENTS];
    _Alignas(LINE_BYTES) double c[ELEMENTS];
    double expected[ELEMENTS];
    random_source source = {lines};
    memset(a, GUARD, sizeof a);
    memset(expected, GUARD, sizeof expected);
    uint64_t sum = 0;
    for (size_t i = 0; i < ELEMENTS; i++) {
        b[i] = (double)(random_next(&source) >> 20);
        c[i] = (double)(random_next(&source) >> 20);
    }
    for (size_t i = 0; i < lines * LINE_DOUBLES; i++) {
        const double by_op[] = {expected[0], 3, b[i], b[i] + 3 * c[i]};
        uint64_t bits = 0;
        memcpy(&bits, &b[i], sizeof bits);
        sum += op == STREAM_READ ? bits : 0;
        expected[LINE_DOUBLES + i] = by_op[op];
    }
    const stream_task task = {
        .op = op, .a = a + LINE_DOUBLES, .b = b, .c = c, .scalar = 3, .lines = lines, .sweeps = 3};
    return kernel->run(&task, style) == 3 * sum && same_bytes(a, expected, sizeof a);
}

static bool stream_is_right(const stream_kernel *kernel)
{
    bool right = true;
    for (stream_op op = STREAM_READ; op <= STREAM_TRIAD; op++) {
        for (int style = 0; style < 6; style++) {
            for (size_t lines = 0; lines <= MOST_LINES; lines++) {
                right = right && stream_case_is_right(
                                     kernel, op,
                                     (stream_style){style % 2, (stream_order)(style / 2)}, lines);
            }
        }
    }
    return right;
}

/* Every length through three blocks, with a different and unaligned message in each lane. */
static bool sha256_agrees_with_c(const sha256_kernel *kernel)
{
    bool right = true;
    for (size_t size = 0; size <= 200; size++) {
        const size_t stride = size + 3;
        const size_t total = 1 + (kernel->lanes - 1) * stride + size;
        uint8_t *messages = allocate(total, 1);
        uint8_t found[(SHA256_MOST_LANES + 1) * SHA256_DIGEST_BYTES];
        uint8_t expected[sizeof found];
        random_bytes(&(random_source){size}, messages, total);
        memset(found, GUARD, sizeof found);
        memset(expected, GUARD, sizeof expected);
        sha256_hash(kernel, messages + 1, stride, size, found);
        for (size_t lane = 0; lane < kernel->lanes; lane++) {
            sha256_hash(&sha256_c, messages + 1 + lane * stride, 0, size,
                        expected + lane * SHA256_DIGEST_BYTES);
        }
        right = right && same_bytes(found, expected, sizeof found);
        free(messages);
    }
    return right;
}

/* NIST's long example: a million times the letter a. */
static bool sha256_passes_long_vector(const sha256_kernel *kernel)
{
    enum { LENGTH = 1000000 };
    static const char digest[] = "\xcd\xc7\x6e\x5c\x99\x14\xfb\x92\x81\xa1\xc7\xe2\x84\xd7\x3e\x67"
                                 "\xf1\x80\x9a\x48\xa4\x97\x20\x0e\x04\x6d\x39\xcc\xc7\x11\x2c\xd0";
    uint8_t *message = memset(allocate(LENGTH, 1), 'a', LENGTH);
    uint8_t found[SHA256_MOST_LANES][SHA256_DIGEST_BYTES];
    sha256_hash(kernel, message, 0, LENGTH, (uint8_t *)found);
    free(message);
    return same_bytes(found[kernel->lanes - 1], digest, SHA256_DIGEST_BYTES);
}

int main(void)
{
    tally counts = {0};
    for (const peak_kernel *const *list = peak_kernels; *list; list++) {
        for (const peak_kernel *each = *list; each->name; each++) {
            if (runs_here(&counts, each->name, each->needs, each->also_needs)) {
                count(&counts, peak_is_right(each) && peak_counts_its_operations(each),
                      dtype_names[each->type], each->name);
            }
        }
    }
    for (const stream_kernel *const *at = stream_kernels; *at; at++) {
        if (runs_here(&counts, (*at)->name, (*at)->needs, EXTENSION_NONE)) {
            count(&counts, stream_is_right(*at), "stream", (*at)->name);
        }
    }
    for (const sha256_kernel *const *at = sha256_kernels; *at; at++) {
        if (runs_here(&counts, (*at)->name, (*at)->needs, EXTENSION_NONE) &&
            runs_here(&counts, (*at)->name, (*at)->also_needs, EXTENSION_NONE)) {
            count(&counts, sha256_passes_nist_vectors(*at) && sha256_passes_long_vector(*at),
                  "sha256 on NIST's vectors", (*at)->name);
            count(&counts, sha256_agrees_with_c(*at), "sha256 against plain C", (*at)->name);
        }
    }
    printf("kernels: %d passed, %d failed, %d skipped\n", counts.passed, counts.failed,
           counts.skipped);
    return counts.failed > 0;
}
