#include "kernels/decoder_matrix.h"

#include <math.h>

/* A block of inputs stays in L2 while a band of panels passes over it. */
enum { DEPTH_BYTES = 2304, BLOCK_BYTES = 320 << 10, BAND_OUTPUTS = 256 };

/* A matrix unit outruns L2, so its part of a panel must stay in L1. */
enum { MATRIX_UNIT_DEPTH_BYTES = 1152 };

typedef struct {
    size_t first, end;
} span;

static size_t block_groups(const decoder_kernel *kernel, size_t groups)
{
    const size_t most = (kernel->configure_tiles ? MATRIX_UNIT_DEPTH_BYTES : DEPTH_BYTES) /
                        input_group_bytes(kernel->form);
    return count_parts(groups, count_parts(groups, most));
}

static size_t block_tiles(const decoder_kernel *kernel, size_t groups)
{
    return BLOCK_BYTES / (block_groups(kernel, groups) * tile_group_bytes(kernel));
}

size_t gate_scratch_bytes(const decoder_kernel *kernel, size_t rows, size_t groups)
{
    const size_t tiles = smaller(count_parts(rows, kernel->tile_rows), block_tiles(kernel, groups));
    const bool keeps_sums = block_groups(kernel, groups) < groups;
    return sizeof(float) * kernel->tile_rows *
           (keeps_sums ? tiles * BAND_OUTPUTS : STREAMS * kernel->rows->panel);
}

/* Multiplies some groups of one panel by some tiles, and prefetches as many groups at `ahead`. A
 * gated product keeps its sums in `scratch` until they are complete. */
static void multiply_panel(const matrix_product *product, size_t panel, span groups, span tiles,
                           const char *ahead, float *scratch)
{
    const decoder_kernel *kernel = product->kernel;
    const size_t width = kernel->rows->panel;
    const size_t depth = product->matrix->groups;
    const size_t group_bytes = kernel_group_bytes(kernel);
    const bool gated = product->use == PRODUCT_GATED;
    const char *weights = product->matrix->panels[panel] + groups.first * group_bytes;
    tile_product each = {.groups = groups.end - groups.first,
                         .panel_count = 1,
                         .panels = &weights,
                         .input_stride_bytes = tile_group_bytes(kernel),
                         .group_stride_bytes = group_bytes,
                         .out_stride = gated ? width : product->out_stride,
                         .adds = product->use == PRODUCT_ADDED || groups.first > 0,
                         .ahead = ahead ? ahead : weights,
                         .ahead_bytes = count_parts(group_bytes, tiles.end - tiles.first)};
    for (size_t tile = tiles.first; tile < tiles.end; tile++) {
        const size_t row = tile * kernel->tile_rows;
        float *out = product->out + row * product->out_stride;
        each.rows = smaller(product->rows - row, kernel->tile_rows);
        each.inputs = product->inputs + (tile * depth + groups.first) * tile_group_bytes(kernel);
        each.out = gated ? scratch : out + panel * width;
        kernel->multiply(kernel->form, &each);
        if (gated && groups.end == depth) {
            kernel->rows->gate(scratch, width, each.rows, out + panel * width / 2,
                               product->out_stride);
        }
        if (gated && each.groups < depth) {
            scratch += kernel->tile_rows * width;
        }
        each.ahead += each.groups * each.ahead_bytes;
    }
}

/* `then` is what the thread reads after this block. */
static void multiply_block(const matrix_product *product, span panels, span tiles, const char *then,
                           float *scratch)
{
    const decoder_kernel *kernel = product->kernel;
    const packed_matrix *matrix = product->matrix;
    const size_t group_bytes = kernel_group_bytes(kernel);
    const size_t step = block_groups(kernel, matrix->groups);
    const size_t kept_floats =
        product->use == PRODUCT_GATED && step < matrix->groups
            ? (tiles.end - tiles.first) * kernel->tile_rows * kernel->rows->panel
            : 0;
    for (size_t first = 0; first < matrix->groups; first += step) {
        const span groups = {first, smaller(first + step, matrix->groups)};
        const char *last_ahead = groups.end < matrix->groups
                                     ? matrix->panels[panels.first] + groups.end * group_bytes
                                     : then;
        for (size_t panel = panels.first; panel < panels.end; panel++) {
            multiply_panel(product, panel, groups, tiles,
                           panel + 1 < panels.end ? matrix->panels[panel + 1] + first * group_bytes
                                                  : last_ahead,
                           scratch + (panel - panels.first) * kept_floats);
        }
    }
}

static void multiply_band(const matrix_product *product, span panels, span tiles, const char *then,
                          float *scratch)
{
    const packed_matrix *matrix = product->matrix;
    const size_t count = tiles.end - tiles.first;
    const size_t blocks = count_parts(count, block_tiles(product->kernel, matrix->groups));
    for (size_t block = 0; block < blocks; block++) {
        multiply_block(product, panels,
                       (span){tiles.first + share_start(count, block, blocks),
                              tiles.first + share_start(count, block + 1, blocks)},
                       block + 1 < blocks ? matrix->panels[panels.first] : then, scratch);
    }
}

/* Inputs that all fit in L2 need no bands. Otherwise a thread reads least if its part of the
 * output is about square. */
static size_t band_panels(const matrix_product *product, size_t threads)
{
    const size_t width = product->kernel->rows->panel;
    const packed_matrix *matrix = product->matrix;
    if (packed_input_bytes(product->kernel, product->rows, matrix->groups) <= BLOCK_BYTES) {
        return 1;
    }
    const double outputs = (double)(product->rows * matrix->panel_count * width) / (double)threads;
    return smaller((size_t)sqrt(outputs) / width + 1, BAND_OUTPUTS / width);
}

static void stream_panels(const matrix_product *product, span panels, float *scratch)
{
    const decoder_kernel *kernel = product->kernel;
    const size_t width = kernel->rows->panel;
    const bool gated = product->use == PRODUCT_GATED;
    tile_product each = {.rows = product->rows,
                         .groups = product->matrix->groups,
                         .inputs = product->inputs,
                         .input_stride_bytes = tile_group_bytes(kernel),
                         .group_stride_bytes = kernel_group_bytes(kernel),
                         .out_stride = gated ? STREAMS * width : product->out_stride,
                         .adds = product->use == PRODUCT_ADDED};
    size_t calls = count_parts(panels.end - panels.first, streams_for(product->rows));
    for (size_t panel = panels.first; calls > 0; panel += each.panel_count, calls--) {
        each.panel_count = (panels.end - panel) / calls;
        each.panels = (const char *const *)product->matrix->panels + panel;
        each.out = gated ? scratch : product->out + panel * width;
        kernel->rows->stream(kernel->form, &each);
        for (size_t i = 0; gated && i < each.panel_count; i++) {
            kernel->rows->gate(scratch + i * width, each.out_stride, each.rows,
                               product->out + (panel + i) * width / 2, product->out_stride);
        }
    }
}

/* The products of one tile and one panel are counted band by band and then tile by tile, and each
 * thread takes an equal run of them, rounded to a band's width. */
void multiply_share(const matrix_product *product, size_t thread, size_t threads, float *scratch)
{
    const packed_matrix *matrix = product->matrix;
    const size_t tiles = count_parts(product->rows, product->kernel->tile_rows);
    const size_t first = share_start(matrix->panel_count * tiles, thread, threads);
    const size_t end = share_start(matrix->panel_count * tiles, thread + 1, threads);
    if (product->rows <= MOST_STREAMING_ROWS) {
        stream_panels(product, (span){first, end}, scratch);
        return;
    }
    const size_t band = band_panels(product, threads);
    for (size_t panel = first / tiles / band * band; panel * tiles < end; panel += band) {
        const size_t width = smaller(band, matrix->panel_count - panel);
        const size_t start = panel * tiles;
        multiply_band(product, (span){panel, panel + width},
                      (span){first > start ? (first - start) / width : 0,
                             smaller((end - start) / width, tiles)},
                      (panel + width) * tiles < end ? matrix->panels[panel + width] : product->then,
                      scratch);
    }
}
