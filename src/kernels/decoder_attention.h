/* Causal attention over a packed cache, a block of keys at a time with a running softmax, so that
 * no score is kept.
 *
 * One head's cache is a series of pages of GROUP tokens. A page holds the keys as panels of tokens,
 * and then the values as panels of channels. Whatever else it holds must be finite. */
#pragma once

#include "kernels/decoder.h"

enum { MOST_HEAD_CHANNELS = 256, MOST_QUERY_ROWS = 192 };

/* `head_size` is a multiple of 16, up to MOST_HEAD_CHANNELS. The kernel's type is the cache's. */
size_t cache_page_bytes(const decoder_kernel *kernel, size_t head_size);

/* The key and the value of one token, in the kernel's type. */
void cache_store(const decoder_kernel *kernel, size_t head_size, char *pages, size_t position,
                 const void *key, const void *value);
void cache_load(const decoder_kernel *kernel, size_t head_size, const char *pages, size_t position,
                void *key, void *value);

/* Some of the queries that use one head of the cache. Rows count through the `sharing` heads of the
 * first token, then those of the second, and so on. */
typedef struct {
    const decoder_kernel *kernel;
    size_t head_size, sharing;
    size_t position;        /* of the first token */
    size_t first_row, rows; /* at most MOST_QUERY_ROWS */
    const char *queries;    /* of the first token */
    char *out;
    size_t query_stride, out_stride; /* in elements, from one token to the next */
    dtype type;                      /* of both */
} query_rows;

size_t softmax_bytes(size_t head_size);
size_t attention_scratch_bytes(const decoder_kernel *kernel, size_t head_size, size_t rows);

typedef struct {
    const char *pages;
    size_t first, end;
    const char *then; /* what the thread reads next, to be prefetched */
} page_range;

/* Gives each row's running_softmax over those pages. Each row must see the first page. */
void attend_pages(const query_rows *block, const page_range *range, char *softmaxes, char *scratch);

/* Joins the softmaxes of `parts` ranges, each with all the rows, and writes the output. */
void finish_attention(const query_rows *block, const char *softmaxes, size_t parts);
