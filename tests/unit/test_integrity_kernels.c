/* Checks each integrity kernel against its reference, and that no wrong bit of any one operation is
 * lost. It uses no library, so that it also runs in the cross build. */
#include "kernels/integrity_loops.h"
#include "util/random.h"

#include <stdio.h>

#if defined(__x86_64__)
#include "amx_emulator.h"
#endif

static struct {
    uint64_t done, wrong; /* results so far, and which one is to be wrong */
    uint64_t bit;
} planted;

/* The product's plain kernels once more, with one result changed on its way out of the circuit. */
#undef ADD_RESULT
#define ADD_RESULT(sum, result)                                                                    \
    ((sum) += (result) ^ (planted.done++ == planted.wrong ? planted.bit : 0))
#define integrity_c faulty_kernels
#include "kernels/integrity_c.c" /* NOLINT(bugprone-suspicious-include) */
#undef integrity_c

static integrity_operands operands;

static struct {
    integrity_scratch scratch;
    unsigned char guard[64];
} memory;

static int complain(const integrity_kernel *kernel, const char *what, uint64_t number)
{
    printf("%s %s: %s %llu\n", kernel->name, integrity_operations[kernel->operation].name, what,
           (unsigned long long)number);
    return 1;
}

static bool gives(const integrity_kernel *kernel, const integrity_digest *expected)
{
    integrity_digest found = {0};
    planted.done = 0;
    kernel->run(&operands, &memory.scratch, &found);
    return memcmp(&found, expected, sizeof found) == 0;
}

static bool memory_is_zeroed(void)
{
    const unsigned char *bytes = (const unsigned char *)&memory;
    unsigned any = 0;
    for (size_t i = 0; i < sizeof memory; i++) {
        any |= bytes[i];
    }
    return any == 0;
}

static int check_against_reference(const integrity_kernel *kernel)
{
    integrity_digest expected = {0};
    for (uint64_t seed = 1; seed <= 6; seed++) {
        integrity_fill(kernel->operation, seed, &operands);
        if (gives(kernel, &expected)) {
            return complain(kernel, "has the digest of the seed before", seed);
        }
        integrity_reference(kernel->operation, &operands, &expected);
        if (!gives(kernel, &expected)) {
            return complain(kernel, "differs from its reference with seed", seed);
        }
    }
    return memory_is_zeroed() ? 0 : complain(kernel, "leaves bytes that are not", 0);
}

/* Each bit, of the first result, the last, and others at random. */
static int check_wrong_results_show(const integrity_kernel *kernel)
{
    integrity_digest expected;
    integrity_fill(kernel->operation, 7, &operands);
    integrity_reference(kernel->operation, &operands, &expected);
    planted.bit = 0;
    if (!gives(kernel, &expected)) {
        return complain(kernel, "is wrong with no fault, with seed", 7);
    }
    const uint64_t results = planted.done;
    random_source source = {kernel->operation};
    for (uint64_t trial = 0; trial < 66; trial++) {
        planted.wrong = trial < 64 ? random_next(&source) % results : trial % 2 * (results - 1);
        planted.bit = UINT64_C(1) << trial % 64;
        if (gives(kernel, &expected)) {
            return complain(kernel, "loses a wrong bit in trial", trial);
        }
    }
    return 0;
}

/* The other kernels add their results in the same loops. The lowest bit of an addend that a matrix
 * unit can hold must reach the digest too. */
static int check_low_bits_show(const integrity_kernel *kernel)
{
    const bool in_bf16 = integrity_operations[kernel->operation].operands == OPERANDS_BF16;
    integrity_digest expected;
    integrity_fill(kernel->operation, 7, &operands);
    integrity_reference(kernel->operation, &operands, &expected);
    for (size_t row = 0; row < A_ROWS; row++) {
        const uint64_t bit = UINT64_C(1) << (row / ROW_WORDS % 2 * 32 + in_bf16);
        operands.c[row][row % ROW_WORDS] ^= bit;
        if (gives(kernel, &expected)) {
            return complain(kernel, "loses a bit of an addend in row", row);
        }
        operands.c[row][row % ROW_WORDS] ^= bit;
    }
    return 0;
}

/* Most machines have no AMX, and one mistake there would fail every healthy one that has. */
static int check_emulated_kernels(void)
{
    int failures = 0;
#if defined(__x86_64__)
    if (isa_usable(ISA_AVX512, ISA_UNCAPPED) && !isa_has(EXTENSION_AMX_INT8, ISA_UNCAPPED)) {
        emulate_amx();
        for (const integrity_kernel *each = integrity_amx; each->name; each++) {
            failures += check_against_reference(each);
        }
    }
#endif
    return failures;
}

int main(void)
{
    const integrity_kernel *kernels[MOST_INTEGRITY_KERNELS];
    const size_t count = integrity_usable_kernels(ALL_UNITS, ISA_UNCAPPED, kernels);
    int failures = 0;
    for (size_t i = 0; i < count; i++) {
        failures += check_against_reference(kernels[i]);
        if (integrity_operations[kernels[i]->operation].unit == UNIT_MATRIX) {
            failures += check_low_bits_show(kernels[i]);
        }
    }
    for (const integrity_kernel *each = faulty_kernels; each->name; each++) {
        failures += check_wrong_results_show(each);
    }
    failures += check_emulated_kernels();
    printf("%zu kernels, %d failures\n", count, failures);
    return failures > 0;
}
