/* Causal attention over a packed cache, a page at a time with a running softmax, so that
 * no score is kept.
 *
 * One head's cache is a series of pages of PAGE_TOKENS tokens, in the order in which it is read. A
 * page holds the keys as panels of tokens, and then the values as panels of channels. The last page
 * has only as many groups of tokens as it needs. Whatever a page holds must be finite. */
#pragma once

#include "kernels/decoder.h"

enum { PAGE_TOKENS = 4 * GROUP, MOST_HEAD_CHANNELS = 256, MOST_QUERY_ROWS = 192 };

typedef struct {
    const decoder_kernel *kernel; /* its type is the cache's */
    size_t head_size;             /* a multiple of 16, up to MOST_HEAD_CHANNELS */
    size_t positions;
    char *pages;
} head_cache;

/* Of a cache for that many positions. */
size_t head_cache_bytes(const decoder_kernel *kernel, size_t head_size, size_t positions);

/* The key and the value of one token, in the kernel's type. */
void cache_store(const head_cache *cache, size_t position, const void *key, const void *value);
void cache_load(const head_cache *cache, size_t position, void *key, void *value);

/* Some of the queries that use one head of the cache. Rows count through the `sharing` heads of the
 * first token, then those of the second, and so on. */
typedef struct {
    head_cache cache;
    size_t sharing;
    size_t position;        /* of the first token */
    size_t first_row, rows; /* at most MOST_QUERY_ROWS */
    const char *queries;    /* of the first token */
    char *out;
    size_t query_stride, out_stride; /* in elements, from one token to the next */
    dtype type;                      /* of both */
} query_rows;

size_t softmax_bytes(size_t head_size);
size_t attention_scratch_bytes(const decoder_kernel *kernel, size_t head_size, size_t rows);

/* Gives each row's running_softmax over pages `first` up to `end`. Each row must see the first. */
void attend_pages(const query_rows *block, size_t first, size_t end, char *softmaxes,
                  char *scratch);

/* Joins the softmaxes of `parts` ranges, each with all the rows, and writes the output. */
void finish_attention(const query_rows *block, const char *softmaxes, size_t parts);
