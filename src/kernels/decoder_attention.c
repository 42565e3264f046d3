#include "kernels/decoder_attention.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The keys and values of a block stay in L2, and a tile's scores and weights in L1. A single tile
 * uses each page once, and takes smaller blocks so that it reads nearly in order. */
enum { BLOCK_PAGES = 8, STREAMED_BLOCK_BYTES = 16 << 10 };

enum { NARROWEST_PANEL = 8, MOST_PANELS = BLOCK_PAGES * GROUP / NARROWEST_PANEL };
_Static_assert(MOST_PANELS *NARROWEST_PANEL >= MOST_HEAD_CHANNELS, "a page's values fit too");

static size_t head_groups(size_t head_size)
{
    return count_parts(head_size, GROUP);
}

/* Of a page's keys, and also of its values. */
static size_t half_page_bytes(const decoder_kernel *kernel, size_t head_size)
{
    return head_groups(head_size) * GROUP * GROUP * value_bytes(kernel->form);
}

size_t cache_page_bytes(const decoder_kernel *kernel, size_t head_size)
{
    return 2 * half_page_bytes(kernel, head_size);
}

/* Offsets in a head's pages: of the panel that has a token's key, and of its first value. */
static size_t key_panel_at(const decoder_kernel *kernel, size_t head_size, size_t position)
{
    return position / GROUP * cache_page_bytes(kernel, head_size) +
           position % GROUP / kernel->rows->panel * head_groups(head_size) *
               kernel_group_bytes(kernel);
}

static size_t value_at(const decoder_kernel *kernel, size_t head_size, size_t position)
{
    const size_t in_word = position % word_values(kernel->form);
    return position / GROUP * cache_page_bytes(kernel, head_size) +
           half_page_bytes(kernel, head_size) +
           ((position % GROUP - in_word) * kernel->rows->panel + in_word) *
               value_bytes(kernel->form);
}

void cache_store(const decoder_kernel *kernel, size_t head_size, char *pages, size_t position,
                 const void *key, const void *value)
{
    const size_t width = kernel->rows->panel;
    const size_t bytes = value_bytes(kernel->form);
    pack_outputs(kernel, key, NULL, head_size, 1, position % width,
                 pages + key_panel_at(kernel, head_size, position));
    char *to = pages + value_at(kernel, head_size, position);
    for (size_t first = 0; first < head_size; first += width, to += kernel_group_bytes(kernel)) {
        const size_t count = smaller(head_size - first, width);
        if (kernel->form != FORM_BF16_PAIRS) {
            memcpy(to, (const char *)value + first * bytes, count * bytes);
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            ((uint16_t *)to)[2 * i] = ((const uint16_t *)value)[first + i];
        }
    }
}

void cache_load(const decoder_kernel *kernel, size_t head_size, const char *pages, size_t position,
                void *key, void *value)
{
    const size_t width = kernel->rows->panel;
    const size_t bytes = value_bytes(kernel->form);
    unpack_output(kernel, pages + key_panel_at(kernel, head_size, position), position % width,
                  head_size, key, NULL);
    const char *from = pages + value_at(kernel, head_size, position);
    for (size_t first = 0; first < head_size; first += width, from += kernel_group_bytes(kernel)) {
        const size_t count = smaller(head_size - first, width);
        if (kernel->form != FORM_BF16_PAIRS) {
            memcpy((char *)value + first * bytes, from, count * bytes);
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            ((uint16_t *)value)[first + i] = ((const uint16_t *)from)[2 * i];
        }
    }
}

size_t softmax_bytes(size_t head_size)
{
    return sizeof(running_softmax) + head_groups(head_size) * GROUP * sizeof(float);
}

/* The scratch holds a tile's scores, then its packed weights, then the packed queries. */
static size_t score_bytes(const decoder_kernel *kernel)
{
    return kernel->tile_rows * BLOCK_PAGES * GROUP * sizeof(float);
}

static size_t queries_at(const decoder_kernel *kernel)
{
    return score_bytes(kernel) + BLOCK_PAGES * tile_group_bytes(kernel);
}

size_t attention_scratch_bytes(const decoder_kernel *kernel, size_t head_size, size_t rows)
{
    return queries_at(kernel) + packed_input_bytes(kernel, rows, head_groups(head_size));
}

static size_t row_offset(const query_rows *block, size_t row, size_t stride)
{
    const size_t index = block->first_row + row;
    return (index / block->sharing * stride + index % block->sharing * block->head_size) *
           dtype_bytes(block->type);
}

static void start_rows(const query_rows *block, char *softmaxes, char *packed)
{
    const size_t size = block->head_size;
    _Alignas(LINE) float query[MOST_HEAD_CHANNELS];
    memset(query + size, 0, size % GROUP * sizeof(float));
    memset(softmaxes, 0, block->rows * softmax_bytes(size));
    for (size_t row = 0; row < block->rows; row++) {
        block->kernel->rows->widen(
            block->type, block->queries + row_offset(block, row, block->query_stride), size, query);
        pack_input_row(block->kernel,
                       (input_row){query, .groups = head_groups(size), .packed = packed}, row);
        ((running_softmax *)(softmaxes + row * softmax_bytes(size)))->highest = -FLT_MAX;
    }
}

/* One tile of rows and one block of pages. */
typedef struct {
    size_t row;
    const char *pages;
    size_t first_key, key_count;
    const char *ahead;
    size_t ahead_bytes, page_ahead_bytes; /* to prefetch for each group, and for each page */
} tile_visit;

/* Returns the most keys that any of the rows sees. */
static size_t count_visible(const query_rows *block, const tile_visit *visit, size_t rows,
                            size_t visible[MOST_TILE_ROWS])
{
    size_t head = (block->first_row + visit->row) % block->sharing;
    size_t end = block->position + (block->first_row + visit->row) / block->sharing + 1;
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        count = end > visit->first_key ? smaller(end - visit->first_key, visit->key_count) : 0;
        visible[row] = count;
        if (++head == block->sharing) {
            head = 0;
            end++;
        }
    }
    return count;
}

/* `product` has what the keys' product and the values' have in common. */
static void score_keys(const query_rows *block, const tile_visit *visit, size_t pages,
                       tile_product product, char *scratch)
{
    const decoder_kernel *kernel = block->kernel;
    const size_t groups = head_groups(block->head_size);
    const size_t page_bytes = cache_page_bytes(kernel, block->head_size);
    const size_t panel_bytes = groups * kernel_group_bytes(kernel);
    const char *panels[MOST_PANELS];
    for (size_t page = 0; page < pages; page++) {
        for (size_t at = 0; at < page_bytes / 2; at += panel_bytes) {
            panels[product.panel_count++] = visit->pages + page * page_bytes + at;
        }
    }
    product.panels = panels;
    product.groups = groups;
    product.group_stride_bytes = kernel_group_bytes(kernel);
    product.inputs = scratch + queries_at(kernel) + packed_input_bytes(kernel, visit->row, groups);
    product.out = (float *)scratch;
    product.out_stride = pages * GROUP;
    kernel->multiply(kernel->form, &product);
}

static void add_values(const query_rows *block, const tile_visit *visit, size_t pages,
                       tile_product product, running_softmax *first)
{
    const decoder_kernel *kernel = block->kernel;
    const size_t page_bytes = cache_page_bytes(kernel, block->head_size);
    const char *panels[MOST_PANELS];
    product.panel_count = count_parts(block->head_size, kernel->rows->panel);
    for (size_t i = 0; i < product.panel_count; i++) {
        panels[i] = visit->pages + page_bytes / 2 + i * kernel_group_bytes(kernel);
    }
    product.panels = panels;
    product.groups = pages;
    product.group_stride_bytes = page_bytes;
    product.out = first->sums;
    product.out_stride = softmax_bytes(block->head_size) / sizeof(float);
    product.adds = true;
    product.ahead += pages * visit->page_ahead_bytes / 2;
    kernel->multiply(kernel->form, &product);
}

static void attend_tile(const query_rows *block, const tile_visit *visit, char *softmaxes,
                        char *scratch)
{
    const decoder_kernel *kernel = block->kernel;
    const size_t size = block->head_size;
    const size_t rows = smaller(block->rows - visit->row, kernel->tile_rows);
    size_t visible[MOST_TILE_ROWS];
    const size_t pages = count_parts(count_visible(block, visit, rows, visible), GROUP);
    if (pages == 0) {
        return;
    }
    char *weights = scratch + score_bytes(kernel);
    char *own = softmaxes + visit->row * softmax_bytes(size);
    const tile_product product = {.rows = rows,
                                  .inputs = weights,
                                  .input_stride_bytes = tile_group_bytes(kernel),
                                  .ahead = visit->ahead,
                                  .ahead_bytes = visit->ahead_bytes};
    score_keys(block, visit, pages, product, scratch);
    kernel->rows->weigh(kernel->form, &(score_tile){rows, pages, (float *)scratch,
                                                    (float)M_LOG2E / sqrtf((float)size), visible,
                                                    own, softmax_bytes(size), size, weights,
                                                    tile_group_bytes(kernel)});
    add_values(block, visit, pages, product, (running_softmax *)own);
}

/* Each tile prefetches its share of the next block. */
void attend_pages(const query_rows *block, const page_range *range, char *softmaxes, char *scratch)
{
    const decoder_kernel *kernel = block->kernel;
    const size_t page_bytes = cache_page_bytes(kernel, block->head_size);
    const size_t tiles = count_parts(block->rows, kernel->tile_rows);
    const size_t count = range->end - range->first;
    const size_t most = tiles > 1
                            ? BLOCK_PAGES
                            : smaller(count_parts(STREAMED_BLOCK_BYTES, page_bytes), BLOCK_PAGES);
    const size_t step = count_parts(count, count_parts(count, most));
    start_rows(block, softmaxes, scratch + queries_at(kernel));
    for (size_t page = range->first; page < range->end; page += step) {
        const size_t pages = smaller(step, range->end - page);
        tile_visit visit = {.pages = range->pages + page * page_bytes,
                            .first_key = page * GROUP,
                            .key_count = pages * GROUP,
                            .ahead_bytes = count_parts(kernel_group_bytes(kernel), tiles),
                            .page_ahead_bytes = page_bytes / tiles};
        visit.ahead = page + step < range->end ? visit.pages + step * page_bytes : range->then;
        for (; visit.row < block->rows; visit.row += kernel->tile_rows) {
            attend_tile(block, &visit, softmaxes, scratch);
            visit.ahead += pages * visit.page_ahead_bytes;
        }
    }
}

static const running_softmax *softmax_at(const query_rows *block, const char *softmaxes,
                                         size_t part, size_t row)
{
    return (const running_softmax *)(softmaxes +
                                     (part * block->rows + row) * softmax_bytes(block->head_size));
}

static float total_of(const running_softmax *softmax)
{
    float quarters[4];
    for (size_t i = 0; i < 4; i++) {
        const float *totals = softmax->totals + i;
        quarters[i] = (totals[0] + totals[4]) + (totals[8] + totals[12]);
    }
    return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}

static void join_row(const query_rows *block, const char *softmaxes, size_t parts, size_t row,
                     float *restrict joined)
{
    float highest = -FLT_MAX;
    for (size_t part = 0; part < parts; part++) {
        const float own = softmax_at(block, softmaxes, part, row)->highest;
        highest = own > highest ? own : highest;
    }
    float total = 0;
    for (size_t part = 0; part < parts; part++) {
        const running_softmax *own = softmax_at(block, softmaxes, part, row);
        const float share = own->highest == highest ? 1 : exp2f(own->highest - highest);
        total += share * total_of(own);
        for (size_t i = 0; i < block->head_size; i++) {
            joined[i] = (part ? joined[i] : 0) + share * own->sums[i];
        }
    }
    const float factor = 1 / total;
    for (size_t i = 0; i < block->head_size; i++) {
        joined[i] *= factor;
    }
}

void finish_attention(const query_rows *block, const char *softmaxes, size_t parts)
{
    _Alignas(LINE) float joined[MOST_HEAD_CHANNELS] = {0};
    for (size_t row = 0; row < block->rows; row++) {
        join_row(block, softmaxes, parts, row, joined);
        block->kernel->rows->narrow(block->type, joined, block->head_size,
                                    block->out + row_offset(block, row, block->out_stride));
    }
}
