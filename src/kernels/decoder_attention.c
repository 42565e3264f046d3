#include "kernels/decoder_attention.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { PAGE_GROUPS = PAGE_TOKENS / GROUP, NARROWEST_PANEL = 8, AHEAD_BYTES = 8 << 10 };

static size_t head_groups(size_t head_size)
{
    return count_parts(head_size, GROUP);
}

/* Of the keys of one group of tokens, and also of their values. */
static size_t group_keys_bytes(const decoder_kernel *kernel, size_t head_size)
{
    return head_groups(head_size) * GROUP * GROUP * value_bytes(kernel->form);
}

size_t head_cache_bytes(const decoder_kernel *kernel, size_t head_size, size_t positions)
{
    return count_parts(positions, GROUP) * 2 * group_keys_bytes(kernel, head_size);
}

typedef struct {
    char *keys, *values;
    size_t key_panel_bytes, value_panel_bytes;
    size_t bytes;
} cache_page;

static cache_page page_at(const head_cache *cache, size_t page)
{
    const decoder_kernel *kernel = cache->kernel;
    const size_t groups =
        smaller(count_parts(cache->positions, GROUP) - page * PAGE_GROUPS, PAGE_GROUPS);
    const size_t keys_bytes = groups * group_keys_bytes(kernel, cache->head_size);
    char *start = cache->pages + head_cache_bytes(kernel, cache->head_size, page * PAGE_TOKENS);
    return (cache_page){start, start + keys_bytes,
                        head_groups(cache->head_size) * kernel_group_bytes(kernel),
                        groups * kernel_group_bytes(kernel), 2 * keys_bytes};
}

/* Where a token's first value is. */
static char *value_in(const decoder_kernel *kernel, const cache_page *page, size_t token)
{
    const size_t in_word = token % word_values(kernel->form);
    return page->values +
           ((token - in_word) * kernel->rows->panel + in_word) * value_bytes(kernel->form);
}

void cache_store(const head_cache *cache, size_t position, const void *key, const void *value)
{
    const decoder_kernel *kernel = cache->kernel;
    const size_t width = kernel->rows->panel;
    const size_t bytes = value_bytes(kernel->form);
    const size_t token = position % PAGE_TOKENS;
    const cache_page page = page_at(cache, position / PAGE_TOKENS);
    pack_outputs(kernel, key, NULL, cache->head_size, 1, token % width,
                 page.keys + token / width * page.key_panel_bytes);
    char *to = value_in(kernel, &page, token);
    for (size_t first = 0; first < cache->head_size; first += width, to += page.value_panel_bytes) {
        const size_t count = smaller(cache->head_size - first, width);
        if (kernel->form != FORM_BF16_PAIRS) {
            memcpy(to, (const char *)value + first * bytes, count * bytes);
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            ((uint16_t *)to)[2 * i] = ((const uint16_t *)value)[first + i];
        }
    }
}

void cache_load(const head_cache *cache, size_t position, void *key, void *value)
{
    const decoder_kernel *kernel = cache->kernel;
    const size_t width = kernel->rows->panel;
    const size_t bytes = value_bytes(kernel->form);
    const size_t token = position % PAGE_TOKENS;
    const cache_page page = page_at(cache, position / PAGE_TOKENS);
    unpack_output(kernel, page.keys + token / width * page.key_panel_bytes, token % width,
                  cache->head_size, key, NULL);
    const char *from = value_in(kernel, &page, token);
    for (size_t first = 0; first < cache->head_size;
         first += width, from += page.value_panel_bytes) {
        const size_t count = smaller(cache->head_size - first, width);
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
    return kernel->tile_rows * PAGE_TOKENS * sizeof(float);
}

static size_t queries_at(const decoder_kernel *kernel)
{
    return score_bytes(kernel) + PAGE_GROUPS * tile_group_bytes(kernel);
}

size_t attention_scratch_bytes(const decoder_kernel *kernel, size_t head_size, size_t rows)
{
    return queries_at(kernel) + packed_input_bytes(kernel, rows, head_groups(head_size));
}

static size_t row_offset(const query_rows *block, size_t row, size_t stride)
{
    const size_t index = block->first_row + row;
    return (index / block->sharing * stride + index % block->sharing * block->cache.head_size) *
           dtype_bytes(block->type);
}

static void start_rows(const query_rows *block, char *softmaxes, char *packed)
{
    const size_t size = block->cache.head_size;
    _Alignas(LINE) float query[MOST_HEAD_CHANNELS];
    memset(query + size, 0, size % GROUP * sizeof(float));
    memset(softmaxes, 0, block->rows * softmax_bytes(size));
    for (size_t row = 0; row < block->rows; row++) {
        block->cache.kernel->rows->widen(
            block->type, block->queries + row_offset(block, row, block->query_stride), size, query);
        pack_input_row(block->cache.kernel,
                       (input_row){query, .groups = head_groups(size), .packed = packed}, row);
        ((running_softmax *)(softmaxes + row * softmax_bytes(size)))->highest = -FLT_MAX;
    }
}

/* One tile of rows and one page. */
typedef struct {
    cache_page page;
    size_t row, first_key;
    const char *ahead;
    size_t ahead_bytes; /* as in a tile_product */
} tile_visit;

/* Returns the most keys that any of the rows sees. */
static size_t count_visible(const query_rows *block, const tile_visit *visit, size_t rows,
                            size_t visible[MOST_TILE_ROWS])
{
    size_t head = (block->first_row + visit->row) % block->sharing;
    size_t end = block->position + (block->first_row + visit->row) / block->sharing + 1;
    size_t count = 0;
    for (size_t row = 0; row < rows; row++) {
        count = end > visit->first_key ? smaller(end - visit->first_key, PAGE_TOKENS) : 0;
        visible[row] = count;
        if (++head == block->sharing) {
            head = 0;
            end++;
        }
    }
    return count;
}

/* Completes the product with evenly spaced panels and the visit's prefetching, and computes it. */
static void multiply_panels(const decoder_kernel *kernel, tile_visit *visit, const char *first,
                            size_t panel_bytes, tile_product *product)
{
    const char *panels[MOST_HEAD_CHANNELS / NARROWEST_PANEL];
    for (size_t i = 0; i < product->panel_count; i++) {
        panels[i] = first + i * panel_bytes;
    }
    product->panels = panels;
    product->input_stride_bytes = tile_group_bytes(kernel);
    product->group_stride_bytes = kernel_group_bytes(kernel);
    product->ahead = visit->ahead;
    product->ahead_bytes = visit->ahead_bytes;
    kernel->multiply(kernel->form, product);
    product->panels = NULL;
    visit->ahead += product->panel_count * product->groups * product->ahead_bytes;
}

static void attend_tile(const query_rows *block, tile_visit *visit, char *softmaxes, char *scratch)
{
    const decoder_kernel *kernel = block->cache.kernel;
    const size_t size = block->cache.head_size;
    const size_t rows = smaller(block->rows - visit->row, kernel->tile_rows);
    size_t visible[MOST_TILE_ROWS];
    const size_t groups = count_parts(count_visible(block, visit, rows, visible), GROUP);
    if (groups == 0) {
        return;
    }
    float *scores = (float *)scratch;
    char *weights = scratch + score_bytes(kernel);
    char *own = softmaxes + visit->row * softmax_bytes(size);
    const char *queries =
        scratch + queries_at(kernel) + packed_input_bytes(kernel, visit->row, head_groups(size));
    multiply_panels(kernel, visit, visit->page.keys, visit->page.key_panel_bytes,
                    &(tile_product){rows, head_groups(size), groups * GROUP / kernel->rows->panel,
                                    queries, .out = scores, .out_stride = groups * GROUP});
    kernel->rows->weigh(kernel->form,
                        &(score_tile){rows, groups, scores, (float)M_LOG2E / sqrtf((float)size),
                                      visible, own, softmax_bytes(size), size, weights,
                                      tile_group_bytes(kernel)});
    multiply_panels(kernel, visit, visit->page.values, visit->page.value_panel_bytes,
                    &(tile_product){rows, groups, count_parts(size, kernel->rows->panel), weights,
                                    .out = ((running_softmax *)own)->sums,
                                    .out_stride = softmax_bytes(size) / sizeof(float),
                                    .adds = true});
}

/* A single tile prefetches a short way ahead of itself. Several share out the next page. */
void attend_pages(const query_rows *block, size_t first, size_t end, char *softmaxes, char *scratch)
{
    const decoder_kernel *kernel = block->cache.kernel;
    const size_t tiles = count_parts(block->rows, kernel->tile_rows);
    start_rows(block, softmaxes, scratch + queries_at(kernel));
    for (size_t page = first; page < end; page++) {
        tile_visit visit = {page_at(&block->cache, page), .first_key = page * PAGE_TOKENS,
                            .ahead_bytes = count_parts(kernel_group_bytes(kernel), tiles)};
        visit.ahead = visit.page.keys + (tiles == 1 ? AHEAD_BYTES : visit.page.bytes);
        for (; visit.row < block->rows; visit.row += kernel->tile_rows) {
            attend_tile(block, &visit, softmaxes, scratch);
        }
    }
}

static const running_softmax *softmax_at(const query_rows *block, const char *softmaxes,
                                         size_t part, size_t row)
{
    return (const running_softmax *)(softmaxes + (part * block->rows + row) *
                                                     softmax_bytes(block->cache.head_size));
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
        for (size_t i = 0; i < block->cache.head_size; i++) {
            joined[i] = (part ? joined[i] : 0) + share * own->sums[i];
        }
    }
    const float factor = 1 / total;
    for (size_t i = 0; i < block->cache.head_size; i++) {
        joined[i] *= factor;
    }
}

void finish_attention(const query_rows *block, const char *softmaxes, size_t parts)
{
    _Alignas(LINE) float joined[MOST_HEAD_CHANNELS] = {0};
    for (size_t row = 0; row < block->rows; row++) {
        join_row(block, softmaxes, parts, row, joined);
        block->cache.kernel->rows->narrow(block->type, joined, block->cache.head_size,
                                          block->out + row_offset(block, row, block->out_stride));
    }
}
