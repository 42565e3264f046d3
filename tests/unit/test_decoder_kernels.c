/* Each of the decoder's kernels against plain loops in double precision. It uses no library, so
 * that it cross-builds. */
#include "kernels/decoder_attention.h"
#include "kernels/decoder_matrix.h"
#include "util/alloc.h"
#include "util/halves.h"
#include "util/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include "amx_emulator.h"
#endif

enum { GUARD = 16 };

static const decoder_kernel *kernel;
static random_source source = {1};
static size_t failures;

static void expect(const char *what, size_t index, double found, double wanted, double tolerance)
{
    if (!(fabs(found - wanted) <= tolerance) && failures++ < 10) {
        printf("%s, %s: element %zu of %s is %.9g, and should be %.9g\n", kernel->name,
               dtype_names[kernel->type], index, what, found, wanted);
    }
}

/* On a cache line, and full of NaN. */
static void *room_for(size_t bytes)
{
    void *memory = NULL;
    return memset(require_memory(posix_memalign(&memory, LINE, bytes) ? NULL : memory), 0xff,
                  bytes);
}

static int draw(int largest)
{
    return (int)(random_next(&source) % (uint64_t)(2 * largest + 1)) - largest;
}

/* Weights are whole numbers times powers of two, and so are inputs, each group of which reaches
 * 127. Every type then holds them exactly, and the sums are exact too. */
typedef struct {
    packed_matrix packed;
    size_t depth;
    float *weights;
} exact_matrix;

static void fill_output(const exact_matrix *self, size_t output)
{
    const bool quantized = is_quantized(kernel->form);
    const size_t bytes = self->depth * value_bytes(kernel->form);
    char *values = allocate(2, bytes);
    uint16_t *scales = quantized ? allocate(2 * self->packed.groups, sizeof *scales) : NULL;
    for (size_t i = 0; i < self->depth; i++) {
        const float scale = (output + i / GROUP) % 2 ? 0x1p-10F : 0x1p-11F;
        const int whole = i == output % GROUP ? 127 * draw(1) : draw(7);
        self->weights[output * self->depth + i] = scale * (float)whole;
        dtype_store(kernel->type, values, i, quantized ? (float)whole : scale * (float)whole);
        if (quantized) {
            scales[i / GROUP] = float_to_fp16(scale);
        }
    }
    char *panel = self->packed.panels[output / kernel->rows->panel];
    uint16_t *unpacked = quantized ? scales + self->packed.groups : NULL;
    pack_outputs(kernel, values, scales, self->depth, 1, output % kernel->rows->panel, panel);
    unpack_output(kernel, panel, output % kernel->rows->panel, self->depth, values + bytes,
                  unpacked);
    expect("the unpacked weights", output, memcmp(values, values + bytes, bytes) != 0, 0, 0);
    expect("the unpacked scales", output,
           quantized && memcmp(scales, unpacked, self->packed.groups * sizeof *scales) != 0, 0, 0);
    free(values);
    free(scales);
}

static exact_matrix make_matrix(size_t panels, size_t groups)
{
    const size_t outputs = panels * kernel->rows->panel;
    const exact_matrix made = {{allocate(panels, sizeof(char *)), panels, groups},
                               groups * GROUP,
                               allocate(outputs * groups * GROUP, sizeof(float))};
    for (size_t i = 0; i < panels; i++) {
        made.packed.panels[i] = room_for(groups * kernel_group_bytes(kernel));
    }
    for (size_t output = 0; output < outputs; output++) {
        fill_output(&made, output);
    }
    return made;
}

static void free_matrix(const exact_matrix *self)
{
    for (size_t i = 0; i < self->packed.panel_count; i++) {
        free(self->packed.panels[i]);
    }
    free(self->packed.panels);
    free(self->weights);
}

static double dot(const exact_matrix *matrix, size_t output, const float *row)
{
    double sum = 0;
    for (size_t i = 0; i < matrix->depth; i++) {
        sum += (double)matrix->weights[output * matrix->depth + i] * row[i];
    }
    return sum;
}

/* The output starts as ones. */
static double expected_output(const exact_matrix *matrix, product_use use, size_t output,
                              const float *row)
{
    const size_t half = kernel->rows->panel / 2;
    if (use != PRODUCT_GATED) {
        return (use == PRODUCT_ADDED) + dot(matrix, output, row);
    }
    const double gate = dot(matrix, output + output / half * half, row);
    return gate / (1 + exp(-gate)) * dot(matrix, output + output / half * half + half, row);
}

/* Every output must be written, and every `step`-th is recomputed. */
static void try_product(const exact_matrix *matrix, size_t rows, product_use use, size_t threads,
                        size_t step)
{
    const size_t groups = matrix->packed.groups;
    const size_t width = matrix->packed.panel_count * kernel->rows->panel >> (use == PRODUCT_GATED);
    const size_t stride = width + GUARD;
    float *in = allocate(rows * matrix->depth, sizeof *in);
    float *out = allocate((rows + 1) * stride, sizeof *out);
    char *packed = room_for(packed_input_bytes(kernel, rows, groups));
    float *scratch = room_for(gate_scratch_bytes(kernel, rows, groups));
    for (size_t i = 0; i < rows * matrix->depth; i++) {
        in[i] = (float)(i % GROUP == 5 ? -127 : draw(127)) * (i / GROUP % 3 ? 1 : 0.5F);
    }
    for (size_t i = 0; i < (rows + 1) * stride; i++) {
        out[i] = use == PRODUCT_ADDED || i % stride >= width || i / stride == rows ? 1 : NAN;
    }
    for (size_t row = 0; row < rows; row++) {
        pack_input_row(
            kernel, (input_row){in + row * matrix->depth, .groups = groups, .packed = packed}, row);
    }
    for (size_t thread = 0; thread < threads; thread++) {
        multiply_share(&(matrix_product){kernel, &matrix->packed, packed, rows, out, stride, use},
                       thread, threads, scratch);
    }
    for (size_t i = 0; i < (rows + 1) * stride; i++) {
        if (i % stride >= width || i / stride == rows) {
            expect("a product's guard", i, out[i], 1, 0);
        } else if (i % step == 0 || isnan(out[i])) {
            const double wanted =
                expected_output(matrix, use, i % stride, in + i / stride * matrix->depth);
            expect("a product", i, out[i], wanted,
                   use == PRODUCT_GATED ? 1e-5 * fabs(wanted) + 1e-20 : 0);
        }
    }
    free(in);
    free(out);
    free(packed);
    free(scratch);
}

static void try_products(void)
{
    const exact_matrix small = make_matrix(7, 2);
    for (size_t rows = 1; rows <= kernel->tile_rows + 1; rows++) {
        try_product(&small, rows, (product_use)(rows % 3), 1 + rows % 4, 1);
    }
    for (size_t i = 0; i < 3 * MOST_STREAMING_ROWS; i++) {
        try_product(&small, 1 + i / 3, (product_use)(i % 3), 1 + 4 * i % 9, 1);
    }
    try_product(&small, 3 * kernel->tile_rows, PRODUCT_ADDED, 40, 1);
    free_matrix(&small);
    /* Deep and tall enough for every kernel to cut it into blocks both ways. */
    const size_t groups = 3100 / input_group_bytes(kernel->form) + 1;
    const exact_matrix deep = make_matrix(3, groups);
    try_product(&deep, 300, PRODUCT_GATED, 1, 97);
    try_product(&deep, 150, PRODUCT_ADDED, 4, 97);
    try_product(&deep, 150, PRODUCT_GATED, 37, 97);
    try_product(&deep, 150, PRODUCT_ADDED, 384, 97);
    try_product(&deep, 1, PRODUCT_ADDED, 384, 1);
    free_matrix(&deep);
}

static double input_precision(void)
{
    return kernel->form == FORM_BF16_PAIRS ? 0x1p-8 : 1e-5;
}

/* The identity matrix shows the inputs as they were packed. */
static void try_norm(void)
{
    enum { GROUPS = 17, DEPTH = GROUPS * GROUP };
    const size_t width = kernel->rows->panel;
    float in[DEPTH];
    float gains[DEPTH];
    float out[GROUP];
    double squares = 0;
    for (size_t i = 0; i < DEPTH; i++) {
        in[i] = i < GROUP ? 0 : (float)draw(30000);
        gains[i] = (float)random_uniform(&source);
        squares += (double)in[i] * in[i] / DEPTH;
    }
    char *packed = room_for(packed_input_bytes(kernel, 1, GROUPS));
    char *panel = room_for(GROUPS * kernel_group_bytes(kernel));
    uint16_t scales[GROUPS];
    pack_input_row(kernel, (input_row){in, gains, 1e7F, GROUPS, packed}, 0);
    for (size_t output = 0; output < width; output++) {
        float values[DEPTH] = {0};
        dtype_store(kernel->type, values, DEPTH - 1 - 17 * output, 1);
        for (size_t i = 0; i < GROUPS; i++) {
            scales[i] = float_to_fp16(1);
        }
        pack_outputs(kernel, values, is_quantized(kernel->form) ? scales : NULL, DEPTH, 1, output,
                     panel);
    }
    multiply_share(&(matrix_product){kernel, &(packed_matrix){&panel, 1, GROUPS}, packed, 1, out},
                   0, 1, NULL);
    for (size_t output = 0; output < width; output++) {
        const size_t i = DEPTH - 1 - 17 * output;
        const double factor = 1 / sqrt(squares + 1e7);
        const double wanted = in[i] * factor * gains[i];
        expect("a norm", i, out[output], wanted,
               is_quantized(kernel->form) ? 30000 * factor / 254
                                          : input_precision() * fabs(wanted));
    }
    free(packed);
    free(panel);
}

static void try_rotation(void)
{
    enum { SIZE = 48, HALF = SIZE / 2 };
    float heads[3 * SIZE];
    float before[3 * SIZE];
    for (size_t i = 0; i < 3 * SIZE; i++) {
        heads[i] = before[i] = (float)draw(100);
    }
    const float *cosines = before + 2 * SIZE;
    const float *sines = cosines + HALF;
    kernel->rows->rotate(heads, 2, SIZE, cosines, sines);
    for (size_t i = 0; i < 2 * SIZE; i++) {
        const float other = i % SIZE < HALF ? -before[i + HALF] : before[i - HALF];
        expect("a rotation", i, heads[i], before[i] * cosines[i % HALF] + other * sines[i % HALF],
               0);
    }
    expect("a rotation's guard", 0, heads[2 * SIZE], before[2 * SIZE], 0);
}

/* Numbers, and the same in the kernel's type. */
typedef struct {
    float *numbers;
    char *values;
} tensor;

static tensor make_tensor(size_t count, double deviation)
{
    const tensor made = {allocate(count, sizeof(float)),
                         allocate(count, dtype_bytes(kernel->type))};
    float *drawn = allocate(count, sizeof *drawn);
    for (size_t i = 0; i < count; i++) {
        drawn[i] = (float)(deviation * sqrt(12) * (random_uniform(&source) - 0.5));
    }
    kernel->rows->narrow(kernel->type, drawn, count, made.values);
    kernel->rows->widen(kernel->type, made.values, count, made.numbers);
    for (size_t i = 0; i < count; i++) {
        double rounded = 0;
        dtype_store(kernel->type, &drawn[i], 0, drawn[i]);
        dtype_load(kernel->type, &drawn[i], 1, &rounded);
        expect("a conversion", i, made.numbers[i], rounded, 0);
    }
    free(drawn);
    return made;
}

static void free_tensor(tensor self)
{
    free(self.numbers);
    free(self.values);
}

static void expect_attended(const float *query, tensor keys, tensor values, size_t count,
                            size_t size, const float *found)
{
    double sums[MOST_HEAD_CHANNELS] = {0};
    double total = 0;
    for (size_t token = 0; token < count; token++) {
        double score = 0;
        for (size_t i = 0; i < size; i++) {
            score += (double)query[i] * keys.numbers[token * size + i];
        }
        const double weight = exp(score / sqrt((double)size));
        total += weight;
        for (size_t i = 0; i < size; i++) {
            sums[i] += weight * values.numbers[token * size + i];
        }
    }
    for (size_t i = 0; i < size; i++) {
        expect("attention", i, found[i], sums[i] / total, 2 * input_precision());
    }
}

/* The cache starts full of huge numbers, none of which may reach the output. */
static void try_attention(size_t size, size_t sharing, size_t position, size_t tokens, size_t parts)
{
    const size_t length = position + tokens;
    const size_t rows = tokens * sharing;
    const size_t pages = count_parts(length, PAGE_TOKENS);
    const size_t bytes = size * dtype_bytes(kernel->type);
    const tensor queries = make_tensor(rows * size, 3);
    const tensor keys = make_tensor(length * size, 1);
    const tensor values = make_tensor(length * size, 1);
    const size_t positions = length + 40 * (sharing % 2);
    const size_t cache_bytes = head_cache_bytes(kernel, size, positions);
    const head_cache cache = {kernel, size, positions,
                              memset(room_for(cache_bytes), 0x7b, cache_bytes)};
    char *softmaxes = room_for(parts * rows * softmax_bytes(size));
    char *scratch = room_for(attention_scratch_bytes(kernel, size, rows));
    float *out = room_for(rows * size * sizeof *out);
    for (size_t i = 0; i < length; i++) {
        float loaded[2][MOST_HEAD_CHANNELS];
        cache_store(&cache, i, keys.values + i * bytes, values.values + i * bytes);
        cache_load(&cache, i / 2, loaded[0], loaded[1]);
        expect("the keys", i, memcmp(loaded[0], keys.values + i / 2 * bytes, bytes) != 0, 0, 0);
        expect("the values", i, memcmp(loaded[1], values.values + i / 2 * bytes, bytes) != 0, 0, 0);
    }
    const query_rows block = {
        cache,       sharing,        position,       0,         rows, (const char *)queries.numbers,
        (char *)out, sharing * size, sharing * size, DTYPE_FP32};
    for (size_t part = 0; part < parts; part++) {
        attend_pages(&block, share_start(pages, part, parts), share_start(pages, part + 1, parts),
                     softmaxes + part * rows * softmax_bytes(size), scratch);
    }
    finish_attention(&block, softmaxes, parts);
    for (size_t row = 0; row < rows; row++) {
        expect_attended(queries.numbers + row * size, keys, values, position + row / sharing + 1,
                        size, out + row * size);
    }
    free_tensor(queries);
    free_tensor(keys);
    free_tensor(values);
    free(cache.pages);
    free(softmaxes);
    free(scratch);
    free(out);
}

static bool can_run(const decoder_kernel *each)
{
    if (!isa_usable(each->needs, ISA_UNCAPPED) || isa_has(each->also_needs, ISA_UNCAPPED)) {
        return isa_usable(each->needs, ISA_UNCAPPED);
    }
#if defined(__x86_64__)
    if (each->configure_tiles && isa_has(EXTENSION_AVX512_BF16, ISA_UNCAPPED)) {
        emulate_amx();
        return true;
    }
#endif
    return false;
}

static void try_kernel(void)
{
    if (kernel->configure_tiles) {
        kernel->configure_tiles();
    }
    try_products();
    try_norm();
    try_rotation();
    if (!is_quantized(kernel->form)) {
        try_attention(16, 1, 0, 70, 1);
        try_attention(48, 5, 120, 14, 1);
        try_attention(16, 2, 300, 20, 1);
        try_attention(64, 3, 384, 1, 3);
        try_attention(MOST_HEAD_CHANNELS, 4, 63, 1, 1);
    }
    printf("%s, %s: tried\n", kernel->name, dtype_names[kernel->type]);
}

int main(void)
{
    for (const decoder_kernel *const *list = decoder_kernels; *list; list++) {
        for (kernel = *list; kernel->name; kernel++) {
            if (can_run(kernel)) {
                try_kernel();
            }
        }
    }
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
