#include "kernels/decoder.h"

#include <string.h>

#define INLINED static inline __attribute__((always_inline))

const decoder_kernel *const decoder_kernels[] = {
#if defined(__x86_64__)
    decoder_avx512,
    decoder_avx2,
#else
    decoder_neon,
#endif
    decoder_c,
    NULL,
};

const decoder_kernel *best_decoder_kernel(dtype type, isa cap)
{
    for (const decoder_kernel *const *list = decoder_kernels; *list; list++) {
        for (const decoder_kernel *each = *list; each->name; each++) {
            if (each->type == type && isa_usable(each->needs, cap) &&
                isa_has(each->also_needs, cap)) {
                return each;
            }
        }
    }
    return NULL;
}

void pack_input_row(const decoder_kernel *kernel, input_row from, size_t row)
{
    from.group_stride_bytes = tile_group_bytes(kernel);
    from.packed += row / kernel->tile_rows * from.groups * from.group_stride_bytes +
                   row % kernel->tile_rows * input_group_bytes(kernel->form);
    kernel->rows->pack_input(kernel->form, &from);
}

/* Adding 128 to each byte of a word, or taking it away, flips the bytes' high bits. */
static uint32_t offset_bits(const decoder_kernel *kernel)
{
    return 0x01010101U * (uint32_t)kernel->weight_offset;
}

INLINED void copy_words(size_t word_bytes, const char *from, size_t from_step, char *to,
                        size_t to_step, size_t words, uint32_t flipped)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < words; i++) {
        uint32_t word = 0;
        memcpy(&word, from + i * from_step * word_bytes, word_bytes);
        word ^= flipped;
        memcpy(to + i * to_step * word_bytes, &word, word_bytes);
    }
}

static size_t word_bytes_of(const decoder_kernel *kernel)
{
    return word_values(kernel->form) * value_bytes(kernel->form);
}

/* A group at a time, so that the scattered stores stay in L1. */
void pack_outputs(const decoder_kernel *kernel, const void *values, const uint16_t *scales,
                  size_t count, size_t outputs, size_t first_output, char *panel)
{
    const size_t width = kernel->rows->panel;
    const size_t bytes = value_bytes(kernel->form);
    const size_t word_bytes = word_bytes_of(kernel);
    const uint32_t flipped = offset_bits(kernel);
    for (size_t first = 0; first < count; first += GROUP, panel += kernel_group_bytes(kernel)) {
        const size_t words = smaller(count - first, GROUP) / word_values(kernel->form);
        for (size_t i = 0; i < outputs; i++) {
            const char *from = (const char *)values + (i * count + first) * bytes;
            char *to = panel + (first_output + i) * word_bytes;
            if (word_bytes == 4) {
                copy_words(4, from, 1, to, width, words, flipped);
            } else {
                copy_words(2, from, 1, to, width, words, flipped);
            }
            if (scales) {
                memcpy(panel + GROUP * width + (first_output + i) * sizeof *scales,
                       &scales[(i * count + first) / GROUP], sizeof *scales);
            }
        }
    }
}

void unpack_output(const decoder_kernel *kernel, const char *panel, size_t output, size_t count,
                   void *values, uint16_t *scales)
{
    const size_t width = kernel->rows->panel;
    const size_t word_bytes = word_bytes_of(kernel);
    for (size_t first = 0; first < count; first += GROUP, panel += kernel_group_bytes(kernel)) {
        const size_t words = smaller(count - first, GROUP) / word_values(kernel->form);
        const char *from = panel + output * word_bytes;
        char *to = (char *)values + first * value_bytes(kernel->form);
        if (word_bytes == 4) {
            copy_words(4, from, width, to, 1, words, offset_bits(kernel));
        } else {
            copy_words(2, from, width, to, 1, words, offset_bits(kernel));
        }
        if (scales) {
            memcpy(&scales[first / GROUP], panel + GROUP * width + output * sizeof *scales,
                   sizeof *scales);
        }
    }
}
