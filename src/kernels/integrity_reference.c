/* The digests that the kernels must give; see integrity.h. */
#include "kernels/integrity_lanes.h"

#include <string.h>

enum { ROW_HALVES = 2 * ROW_WORDS };

/* The operands as 32-bit words. */
typedef struct {
    uint32_t a[A_ROWS * ROW_HALVES], c[A_ROWS * ROW_HALVES], b[B_ROWS * ROW_HALVES];
} operand_halves;

static integrity_lane lane_at(const uint64_t *words)
{
    return (integrity_lane){{words[0], words[1]}};
}

static void add_lanes(lane_function *operate, const integrity_operands *in,
                      integrity_digest *digest)
{
    for (size_t i = 0; i < A_ROWS * B_ROWS; i++) {
        for (size_t word = 0; word < ROW_WORDS; word += 2) {
            const integrity_lane made =
                operate(lane_at(&in->a[i / B_ROWS][word]), lane_at(&in->b[i % B_ROWS][word]),
                        lane_at(&in->c[i / B_ROWS][word]));
            digest->words[word] += made.words[0];
            digest->words[word + 1] += made.words[1];
        }
    }
}

static void add_copies(const integrity_operands *in, integrity_digest *digest)
{
    for (size_t row = 0; row < A_ROWS; row++) {
        for (size_t word = 0; word < ROW_WORDS; word++) {
            digest->words[word] += COPIES * (in->a[row][word] + in->c[row][word]);
        }
    }
}

/* A row of b holds a 32-bit piece of each column. */
static void add_tiles(bool in_bf16, const integrity_operands *in, integrity_digest *digest)
{
    operand_halves halves;
    memcpy(&halves, in, sizeof halves);
    for (size_t row = 0; row < A_ROWS; row++) {
        for (size_t i = row % TILE_ROWS * ROW_HALVES; i < A_ROWS * ROW_HALVES;
             i += TILE_ROWS * ROW_HALVES) {
            for (size_t column = 0; column < ROW_HALVES; column++) {
                const uint32_t c = halves.c[i + column];
                const uint32_t once = add_dot_product(in_bf16, &halves.a[row * ROW_HALVES],
                                                      &halves.b[column], ROW_HALVES, B_ROWS, c);
                const uint32_t sum = in_bf16 ? once : c + TILE_INT8_DEPTH * (once - c);
                digest->words[column / 2] += (uint64_t)sum << column % 2 * 32;
            }
        }
    }
}

void integrity_reference(integrity_operation operation, const integrity_operands *in,
                         integrity_digest *digest)
{
    *digest = (integrity_digest){0};
    if (operation == OPERATION_COPY) {
        add_copies(in, digest);
    } else if (operation == OPERATION_TILE_BF16 || operation == OPERATION_TILE_INT8) {
        add_tiles(operation == OPERATION_TILE_BF16, in, digest);
    } else {
        add_lanes(lane_function_of(operation), in, digest);
    }
}

/* In a fragment, a lane has four words of a and of c, and two of b. */
enum { A_FRAGMENT = 4 * WARP_LANES, B_FRAGMENT = 2 * WARP_LANES };

/* A group of four lanes holds two rows of a and of the sums, and one column of b. A lane's sums 0
 * and 1 are in the first of those rows, and its words 0 and 1 of a are the rows' first halves. */
static uint32_t warp_sum(bool in_bf16, const uint32_t *a, const uint32_t *b, size_t lane,
                         size_t place, uint32_t c)
{
    const size_t row_group = lane / 4;
    const size_t column_group = lane % 4 * 2 + place % 2;
    uint32_t row[8];
    for (size_t i = 0; i < 8; i++) {
        row[i] = a[16 * row_group + 2 * i + place / 2];
    }
    return add_dot_product(in_bf16, row, b + 8 * column_group, 1, 8, c);
}

static uint64_t warp_digest(bool in_bf16, const operand_halves *in, size_t lane)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < A_ROWS * ROW_HALVES; i += A_FRAGMENT) {
        for (size_t j = 0; j < B_ROWS * ROW_HALVES; j += B_FRAGMENT) {
            for (size_t place = 0; place < 4; place++) {
                const uint32_t sum = warp_sum(in_bf16, in->a + i, in->b + j, lane, place,
                                              in->c[i + 4 * lane + place]);
                digest += (uint64_t)sum << place % 2 * 32;
            }
        }
    }
    return digest;
}

void integrity_warp_reference(integrity_operation operation, const integrity_operands *in,
                              uint64_t digests[WARP_LANES])
{
    if (operation == OPERATION_WARP_BF16 || operation == OPERATION_WARP_INT8) {
        operand_halves halves;
        memcpy(&halves, in, sizeof halves);
        for (size_t lane = 0; lane < WARP_LANES; lane++) {
            digests[lane] = warp_digest(operation == OPERATION_WARP_BF16, &halves, lane);
        }
        return;
    }
    integrity_digest digest;
    integrity_reference(operation, in, &digest);
    for (size_t lane = 0; lane < WARP_LANES; lane++) {
        digests[lane] = digest.words[lane % ROW_WORDS];
    }
}
