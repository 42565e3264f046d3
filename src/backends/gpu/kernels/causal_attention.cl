/* Fused causal attention over whole sequences, in fp32 and without tensor cores. It stores no
 * scores: a block takes a tile of queries through the tiles of keys, with a running softmax.
 *
 * A block makes up to TILE_COLUMNS elements of each of its outputs, so a larger head takes two. A
 * thread has 4 x 4 scores of a tile, and 4 x 8 outputs. */

/* The first two are as in methods.c. */
enum {
    TILE_TOKENS = 64,
    TILE_COLUMNS = 128,
    TILE_DEPTH = 32, /* of the operands in shared memory at one time */
    TILE_STRIDE = TILE_TOKENS + 4,
    QUERY_THREADS = BLOCK_THREADS / TILE_TOKENS, /* that share a query's softmax */
};

/* One head's queries, keys or values, from some token on. */
typedef struct {
    GLOBAL const u8 *tensor;
    u64 type, start, stride;
    u32 tokens, head_size;
} head_rows;

/* What lies past the last token or the head's end is zero. */
FUNCTION void get_padded(head_rows rows, u32 token, u32 column, float *x)
{
    UNROLLED (j, 8) {
        x[j] = 0;
    }
    if (token < rows.tokens && column < rows.head_size) {
        get_eight(rows.tensor, rows.type, rows.start + token * rows.stride + column, x);
    }
}

BLOCK_FUNCTION void stage_transposed(LOCAL float *to, head_rows rows, u32 first_token,
                                     u32 first_column)
{
    const u32 column = LANE / TILE_TOKENS * 8;
    float x[8];
    get_padded(rows, first_token + LANE % TILE_TOKENS, first_column + column, x);
    UNROLLED (j, 8) {
        to[(column + j) * TILE_STRIDE + LANE % TILE_TOKENS] = x[j];
    }
}

/* Adds to 4 x 4 sums the products of TILE_DEPTH fours from each side. */
BLOCK_FUNCTION void add_outer_products(float *sums, LOCAL const float *left,
                                       LOCAL const float *right, u32 right_stride)
{
#pragma unroll 8
    for (u32 depth = 0; depth < TILE_DEPTH; depth++) {
        float a[4];
        float b[4];
        get_shared_four(left + depth * TILE_STRIDE, a);
        get_shared_four(right + depth * right_stride, b);
        UNROLLED (i, 16) {
            sums[i] += a[i / 4] * b[i % 4];
        }
    }
}

/* Leaves a row of masked scores for each key. */
BLOCK_FUNCTION void score_tile(LOCAL float *scores, LOCAL float *staged, head_rows queries,
                               head_rows keys, u32 first_query, u32 first_key)
{
    LOCAL float *staged_keys = staged + TILE_DEPTH * TILE_STRIDE;
    const u32 key = LANE / 16 * 4;
    const u32 query = LANE % 16 * 4;
    const float scale = 1 / sqrt((float)keys.head_size);
    float sums[16] = {0};
    for (u32 column = 0; column < keys.head_size; column += TILE_DEPTH) {
        stage_transposed(staged, queries, first_query, column);
        stage_transposed(staged_keys, keys, first_key, column);
        BARRIER();
        add_outer_products(sums, staged_keys + key, staged + query, TILE_STRIDE);
        BARRIER();
    }
    UNROLLED (i, 16) {
        const bool seen = first_key + key + i / 4 <= first_query + query + i % 4;
        sums[i] = seen ? scale * sums[i] : LOWEST_SCORE;
    }
    UNROLLED (i, 4) {
        put_shared_four(scores + (key + i) * TILE_STRIDE + query, sums + 4 * i);
    }
    BARRIER();
}

typedef struct {
    float highest; /* of the query's scores so far */
    float total;   /* of this thread's share of its weights */
} running_softmax;

/* Turns scores into weights, and leaves the factor by which each query's earlier sums shrink. */
BLOCK_FUNCTION running_softmax advance_softmax(running_softmax before, LOCAL float *scores,
                                               LOCAL float *highests, LOCAL float *factors)
{
    const u32 query = LANE % TILE_TOKENS;
    LOCAL float *own = scores + LANE / TILE_TOKENS * TILE_STRIDE + query;
    running_softmax now = before;
    UNROLLED (i, TILE_TOKENS / QUERY_THREADS) {
        now.highest = fmax(now.highest, own[i * QUERY_THREADS * TILE_STRIDE]);
    }
    highests[LANE] = now.highest;
    BARRIER();
    UNROLLED (i, QUERY_THREADS) {
        now.highest = fmax(now.highest, highests[i * TILE_TOKENS + query]);
    }
    const float factor = exp(before.highest - now.highest);
    now.total *= factor;
    UNROLLED (i, TILE_TOKENS / QUERY_THREADS) {
        const float weight = exp(own[i * QUERY_THREADS * TILE_STRIDE] - now.highest);
        own[i * QUERY_THREADS * TILE_STRIDE] = weight;
        now.total += weight;
    }
    if (LANE < TILE_TOKENS) {
        factors[query] = factor;
    }
    BARRIER();
    return now;
}

/* `sums` has 4 x 4 outputs in each half of the block's columns. */
BLOCK_FUNCTION void add_values(float *sums, LOCAL const float *weights, LOCAL float *staged,
                               head_rows values, u32 first_key, u32 first_column)
{
    for (u32 key = 0; key < TILE_TOKENS; key += TILE_DEPTH) {
        for (u32 i = 8 * LANE; i < TILE_DEPTH * TILE_COLUMNS; i += 8 * BLOCK_THREADS) {
            float x[8];
            get_padded(values, first_key + key + i / TILE_COLUMNS, first_column + i % TILE_COLUMNS,
                       x);
            put_shared_four(staged + i, x);
            put_shared_four(staged + i + 4, x + 4);
        }
        BARRIER();
        LOCAL const float *own_weights = weights + key * TILE_STRIDE + LANE / 16 * 4;
        LOCAL const float *own_values = staged + LANE % 16 * 4;
        add_outer_products(sums, own_weights, own_values, TILE_COLUMNS);
        if (first_column + TILE_COLUMNS / 2 < values.head_size) {
            add_outer_products(sums + 16, own_weights, own_values + TILE_COLUMNS / 2, TILE_COLUMNS);
        }
        BARRIER();
    }
}

/* `to` and `queries` have a row for each of `tokens` tokens of each sequence. `keys` and `values`
 * have one for each of `positions`, from row `start`. The longest blocks come first. */
BLOCK_KERNEL attend_causally(GLOBAL u8 *RESTRICT to, GLOBAL const u8 *RESTRICT queries,
                             GLOBAL const u8 *RESTRICT keys, GLOBAL const u8 *RESTRICT values,
                             u64 type, u64 heads, u64 kv_heads, u64 head_size, u64 start,
                             u64 positions, u64 tokens, u64 sequences)
{
    SHARED(staged, 2 * TILE_DEPTH * TILE_STRIDE);
    SHARED(scores, TILE_TOKENS * TILE_STRIDE);
    SHARED(of_threads, BLOCK_THREADS);
    SHARED(factors, TILE_TOKENS);
    const u64 parts = (head_size + TILE_COLUMNS - 1) / TILE_COLUMNS;
    const u32 first_column = (u32)(BLOCK % parts) * TILE_COLUMNS;
    const u64 head = BLOCK / parts % heads;
    const u64 sequence = BLOCK / parts / heads % sequences;
    const u32 first_query =
        (u32)((tokens - 1) / TILE_TOKENS - BLOCK / parts / heads / sequences) * TILE_TOKENS;
    const u64 query_start = (sequence * tokens * heads + head) * head_size;
    const u64 key_start =
        ((start + sequence * positions) * kv_heads + head / (heads / kv_heads)) * head_size;
    const head_rows own_queries = {queries,           type,        query_start,
                                   heads * head_size, (u32)tokens, (u32)head_size};
    const head_rows own_keys = {keys,        type,          key_start, kv_heads * head_size,
                                (u32)tokens, (u32)head_size};
    head_rows own_values = own_keys;
    own_values.tensor = values;
    running_softmax so_far = {LOWEST_SCORE, 0};
    float sums[32] = {0};
    for (u32 first_key = 0; first_key <= first_query; first_key += TILE_TOKENS) {
        score_tile(scores, staged, own_queries, own_keys, first_query, first_key);
        so_far = advance_softmax(so_far, scores, of_threads, factors);
        UNROLLED (i, 32) {
            sums[i] *= factors[LANE / 16 * 4 + i / 4 % 4];
        }
        add_values(sums, scores, staged, own_values, first_key, first_column);
    }
    of_threads[LANE] = so_far.total;
    BARRIER();
    UNROLLED (i, 32) {
        const u32 query = LANE / 16 * 4 + i / 4 % 4;
        const u32 column = first_column + i / 16 * (TILE_COLUMNS / 2) + LANE % 16 * 4 + i % 4;
        if (first_query + query < tokens && column < head_size) {
            put(to, type, query_start + (first_query + query) * own_queries.stride + column,
                sums[i] / sum_shared(of_threads + query, QUERY_THREADS, TILE_TOKENS));
        }
    }
}
