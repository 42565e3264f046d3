/* A matrix of weights times a few rows, at the speed at which the weights can be read.
 *
 * A block makes BLOCK_OUTPUTS outputs for up to MOST_ROWS rows. Each half of its threads shares the
 * inputs of four outputs, 16 at a time. Blocks for the same outputs are adjacent, so that the later
 * ones find the weights in the L2 cache. */

/* The first two are as in methods.c. */
enum {
    BLOCK_OUTPUTS = 8,
    MOST_ROWS = 4,
    THREAD_OUTPUTS = 4,
    OUTPUT_THREADS = BLOCK_THREADS * THREAD_OUTPUTS / BLOCK_OUTPUTS,
    SUM_PARTS = 8,
    /* The padding puts the threads that add up parts on different banks. */
    SUMS_STRIDE = OUTPUT_THREADS + SUM_PARTS,
};

typedef struct {
    GLOBAL u8 *to;
    u64 to_start, to_stride, to_type, adds;
    GLOBAL const u8 *from;
    u64 from_start, from_stride, rows;
    GLOBAL const u8 *weights;
    GLOBAL const u16 *scales;
    u64 type, outputs, inputs;
} row_product;

/* Sixteen weights as they are loaded. Those in int8 are converted only once all are under way. */
typedef struct {
    u64 index;
    uint4 bytes;
    u16 scale;
} sixteen_weights;

FUNCTION void load_sixteen(const row_product *of, u64 type, u64 index, sixteen_weights *into)
{
    into->index = index;
    if (type == INT8) {
        into->bytes = ((GLOBAL const uint4 *)of->weights)[index / 16];
        into->scale = of->scales[index / SCALE_GROUP];
    }
}

/* Returns the scale that the weights share. */
FUNCTION float convert_sixteen(const row_product *of, u64 type, const sixteen_weights *loaded,
                               float *weights)
{
    if (type != INT8) {
        get_eight(of->weights, type, loaded->index, weights);
        get_eight(of->weights, type, loaded->index + 8, weights + 8);
        return 1;
    }
    from_bytes(loaded->bytes.x, weights);
    from_bytes(loaded->bytes.y, weights + 4);
    from_bytes(loaded->bytes.z, weights + 8);
    from_bytes(loaded->bytes.w, weights + 12);
    return from_half(loaded->scale);
}

/* Past the last row or output, the last is computed again, so that no load needs a branch. */
FUNCTION void add_sixteen_inputs(const row_product *of, u64 type, int rows, u64 first_row,
                                 u64 first_output, u64 input, float *sums)
{
    const u64 from_type = type == INT8 ? (u64)FP16 : type;
    sixteen_weights loaded[THREAD_OUTPUTS];
    float x[MOST_ROWS][16];
    UNROLLED (output, THREAD_OUTPUTS) {
        const u64 index = lesser(first_output + output, of->outputs - 1) * of->inputs + input;
        load_sixteen(of, type, index, &loaded[output]);
    }
    UNROLLED (row, rows) {
        const u64 index =
            of->from_start + lesser(first_row + row, of->rows - 1) * of->from_stride + input;
        get_eight(of->from, from_type, index, x[row]);
        get_eight(of->from, from_type, index + 8, x[row] + 8);
    }
    UNROLLED (output, THREAD_OUTPUTS) {
        float weights[16];
        const float scale = convert_sixteen(of, type, &loaded[output], weights);
        UNROLLED (row, rows) {
            float sum = 0;
            UNROLLED (j, 16) {
                sum += weights[j] * x[row][j];
            }
            sums[row * THREAD_OUTPUTS + output] += scale * sum;
        }
    }
}

/* `type` and `rows` are given apart, as constants, so that each kernel has only its own code. */
BLOCK_FUNCTION void multiply_block(const row_product *of, u64 type, int rows,
                                   LOCAL float *of_threads, LOCAL float *of_parts)
{
    const u32 row_groups = (u32)(of->rows + rows - 1) / rows;
    const u64 first_row = (u32)BLOCK % row_groups * rows;
    const u64 first_output = (u32)BLOCK / row_groups * BLOCK_OUTPUTS;
    const u32 own_outputs = LANE / OUTPUT_THREADS * THREAD_OUTPUTS;
    const u32 place = LANE % OUTPUT_THREADS;
    float sums[MOST_ROWS * THREAD_OUTPUTS] = {0};
    for (u64 input = 16 * place; input < of->inputs; input += 16 * OUTPUT_THREADS) {
        add_sixteen_inputs(of, type, rows, first_row, first_output + own_outputs, input, sums);
    }
    UNROLLED (i, rows * THREAD_OUTPUTS) {
        const u32 sum = i / THREAD_OUTPUTS * BLOCK_OUTPUTS + own_outputs + i % THREAD_OUTPUTS;
        of_threads[sum * SUMS_STRIDE + place] = sums[i];
    }
    BARRIER();
    if (LANE < (u32)rows * BLOCK_OUTPUTS * SUM_PARTS) {
        of_parts[LANE] = sum_shared(of_threads + LANE / SUM_PARTS * SUMS_STRIDE + LANE % SUM_PARTS,
                                    OUTPUT_THREADS / SUM_PARTS, SUM_PARTS);
    }
    BARRIER();
    const u64 row = first_row + LANE / BLOCK_OUTPUTS;
    const u64 output = first_output + LANE % BLOCK_OUTPUTS;
    if (LANE < (u32)rows * BLOCK_OUTPUTS && row < of->rows && output < of->outputs) {
        const u64 at = of->to_start + row * of->to_stride + output;
        const float sum = sum_shared(of_parts + LANE * SUM_PARTS, SUM_PARTS, 1);
        put(of->to, of->to_type, at, of->adds ? sum + get(of->to, of->to_type, at) : sum);
    }
}

/* Unless it is told that two blocks at a time are enough, the compiler delays loads to save
 * registers. */
#if defined(__CUDACC__)
#undef BLOCK_KERNEL
#define BLOCK_KERNEL KERNEL __launch_bounds__(BLOCK_THREADS, 2)
#endif

#define PRODUCT_KERNEL(name, weight_type, block_rows)                                              \
    BLOCK_KERNEL name(GLOBAL u8 *to, u64 to_start, u64 to_stride, u64 to_type, u64 adds,           \
                      GLOBAL const u8 *from, u64 from_start, u64 from_stride, u64 rows,            \
                      GLOBAL const u8 *weights, GLOBAL const u16 *scales, u64 type, u64 outputs,   \
                      u64 inputs)                                                                  \
    {                                                                                              \
        SHARED(of_threads, (block_rows) * (BLOCK_OUTPUTS * SUMS_STRIDE));                          \
        SHARED(of_parts, (block_rows) * (BLOCK_OUTPUTS * SUM_PARTS));                              \
        const row_product of = {to,     to_start,   to_stride,   to_type, adds,                    \
                                from,   from_start, from_stride, rows,    weights,                 \
                                scales, type,       outputs,     inputs};                          \
        multiply_block(&of, weight_type, block_rows, of_threads, of_parts);                        \
    }

PRODUCT_KERNEL(multiply_int8_row, INT8, 1)
PRODUCT_KERNEL(multiply_int8_rows, INT8, MOST_ROWS)
PRODUCT_KERNEL(multiply_float_row, type, 1)
