/* Attention for one new token of each sequence, at the speed at which the cache can be read.
 *
 * The cache is cut into spans, so that even one sequence fills the GPU. A block attends to one span
 * for up to four query heads that share its keys and values. A second kernel joins the spans. */

/* The first two are as in methods.c. */
enum {
    SPAN_HEADS = 4,
    LONGEST_SPAN = 256,
    LARGEST_HEAD = 256,
    KEY_THREADS = 4, /* that share a key */
    VALUE_LOADS = 4, /* that a thread has under way */
    HEAD_THREADS = BLOCK_THREADS / SPAN_HEADS,
};

/* A block's part of the keys or of the values. */
typedef struct {
    u64 start, stride; /* in elements */
    u32 count, head_size;
} cache_part;

/* Adds eight elements of two keys to their scores for each head. */
BLOCK_FUNCTION void add_to_scores(float *sums, LOCAL const float *queries, const float *two_keys)
{
    UNROLLED (head, SPAN_HEADS) {
        float query[8];
        get_shared_four(queries + head * LARGEST_HEAD, query);
        get_shared_four(queries + head * LARGEST_HEAD + 4, query + 4);
        UNROLLED (i, 16) {
            sums[2 * head + i / 8] += query[i % 8] * two_keys[i];
        }
    }
}

/* Leaves KEY_THREADS partial scores for each head and position. A thread takes two pieces of two
 * keys at a time, so that enough loads are under way. A piece past the head's end repeats the one
 * before it, and meets zeros in the queries. */
BLOCK_FUNCTION void score_keys(LOCAL float *scores, LOCAL const float *queries,
                               GLOBAL const u8 *keys, u64 type, cache_part part)
{
    const u32 piece = 8 * KEY_THREADS;
    for (u32 i = LANE; i < part.count * KEY_THREADS; i += 2 * BLOCK_THREADS) {
        const u64 first = part.start + i / KEY_THREADS * part.stride;
        const u64 second =
            part.start + lesser((i + BLOCK_THREADS) / KEY_THREADS, part.count - 1) * part.stride;
        float sums[2 * SPAN_HEADS] = {0};
        for (u32 at = i % KEY_THREADS * 8; at < part.head_size; at += 2 * piece) {
            const u32 next = at + piece < part.head_size ? at + piece : at;
            float pieces[32];
            get_eight(keys, type, first + at, pieces);
            get_eight(keys, type, second + at, pieces + 8);
            get_eight(keys, type, first + next, pieces + 16);
            get_eight(keys, type, second + next, pieces + 24);
            add_to_scores(sums, queries + at, pieces);
            add_to_scores(sums, queries + at + piece, pieces + 16);
        }
        UNROLLED (j, 2 * SPAN_HEADS) {
            scores[j / 2 * LONGEST_SPAN * KEY_THREADS + j % 2 * BLOCK_THREADS + i] = sums[j];
        }
    }
}

/* Each thread sums eight elements of the values, over some of the positions. Past the last, it
 * takes that one again with a weight of zero, so that no load needs a branch. */
BLOCK_FUNCTION void weigh_values(float *sums, LOCAL const float *weights, GLOBAL const u8 *values,
                                 u64 type, cache_part part)
{
    const u32 value_threads = part.head_size / 8;
    const u32 step = BLOCK_THREADS / value_threads;
    const u32 first = LANE / value_threads < step ? LANE / value_threads : part.count;
    const u64 start = part.start + LANE % value_threads * 8;
    for (u32 position = first; position < part.count; position += VALUE_LOADS * step) {
        float loaded[VALUE_LOADS][8];
        UNROLLED (load, VALUE_LOADS) {
            const u64 own = lesser(position + load * step, part.count - 1);
            get_eight(values, type, start + own * part.stride, loaded[load]);
        }
        UNROLLED (load, VALUE_LOADS) {
            float weight[SPAN_HEADS];
            get_shared_four(weights + lesser(position + load * step, part.count) * SPAN_HEADS,
                            weight);
            UNROLLED (i, SPAN_HEADS * 8) {
                sums[i] += weight[i / 8] * loaded[load][i % 8];
            }
        }
    }
}

/* A loop that is compiled for one type can have several loads under way at once. */
#define FOR_TYPE(function, first, second, tensor, type, part)                                      \
    if ((type) == FP32) {                                                                          \
        function(first, second, tensor, FP32, part);                                               \
    } else if ((type) == BF16) {                                                                   \
        function(first, second, tensor, BF16, part);                                               \
    } else {                                                                                       \
        function(first, second, tensor, FP16, part);                                               \
    }

/* Turns partial scores into powers under the head's highest, which it returns. Leaves each thread's
 * sum of them in `totals`. */
BLOCK_FUNCTION float exponentiate(LOCAL float *weights, LOCAL float *totals,
                                  LOCAL const float *scores, LOCAL float *highests, u32 count)
{
    const u32 head = LANE / HEAD_THREADS;
    float highest = LOWEST_SCORE;
    float total = 0;
    for (u32 position = LANE % HEAD_THREADS; position < count; position += HEAD_THREADS) {
        float parts[KEY_THREADS];
        get_shared_four(scores + (head * LONGEST_SPAN + position) * KEY_THREADS, parts);
        const float score = parts[0] + parts[1] + (parts[2] + parts[3]);
        weights[position * SPAN_HEADS + head] = score;
        highest = fmax(highest, score);
    }
    highests[LANE] = highest;
    BARRIER();
    UNROLLED (i, HEAD_THREADS) {
        highest = fmax(highest, highests[head * HEAD_THREADS + i]);
    }
    for (u32 position = LANE % HEAD_THREADS; position < count; position += HEAD_THREADS) {
        const float weight = exp(weights[position * SPAN_HEADS + head] - highest);
        weights[position * SPAN_HEADS + head] = weight;
        total += weight;
    }
    totals[LANE] = total;
    if (LANE < SPAN_HEADS) {
        weights[count * SPAN_HEADS + LANE] = 0;
    }
    BARRIER();
    return highest;
}

/* The cache has a row for each of `positions` tokens of each sequence, and the first sequence has
 * `length` from row `start`. For each sequence, head and span, `to` gets the weighted sum of
 * values, the highest score, and the sum of the weights. */
BLOCK_KERNEL attend_span(GLOBAL float *RESTRICT to, GLOBAL const u8 *RESTRICT queries,
                         GLOBAL const u8 *RESTRICT keys, GLOBAL const u8 *RESTRICT values, u64 type,
                         u64 heads, u64 kv_heads, u64 head_size, u64 start, u64 positions,
                         u64 length, u64 span)
{
    SHARED(scaled_queries, SPAN_HEADS * LARGEST_HEAD);
    SHARED(partial, SPAN_HEADS * LONGEST_SPAN * KEY_THREADS);
    SHARED(weights, (LONGEST_SPAN + 1) * SPAN_HEADS);
    SHARED(highests, BLOCK_THREADS);
    SHARED(totals, BLOCK_THREADS);
    const u32 group = (u32)heads / (u32)kv_heads;
    const u32 passes = (group + SPAN_HEADS - 1) / SPAN_HEADS;
    const u32 spans = (u32)(length + span - 1) / (u32)span;
    const u32 first_member = (u32)BLOCK % passes * SPAN_HEADS;
    const u32 kv_head = (u32)BLOCK / passes % (u32)kv_heads;
    const u32 own_span = (u32)BLOCK / passes / (u32)kv_heads % spans;
    const u32 sequence = (u32)BLOCK / passes / (u32)kv_heads / spans;
    const u32 own_heads = (u32)lesser(SPAN_HEADS, group - first_member);
    const u64 first_head = sequence * heads + kv_head * group + first_member;
    const u64 first_row = start + sequence * positions + own_span * span;
    const cache_part part = {(first_row * kv_heads + kv_head) * head_size, kv_heads * head_size,
                             (u32)lesser(span, length - own_span * span), (u32)head_size};
    const u32 own_head = LANE / HEAD_THREADS;
    const float scale = 1 / sqrt((float)head_size);
    for (u32 i = LANE % HEAD_THREADS; i < LARGEST_HEAD; i += HEAD_THREADS) {
        const u64 head = first_head + lesser(own_head, own_heads - 1);
        scaled_queries[own_head * LARGEST_HEAD + i] =
            i < head_size ? scale * get(queries, type, head * head_size + i) : 0;
    }
    BARRIER();
    FOR_TYPE(score_keys, partial, scaled_queries, keys, type, part)
    BARRIER();
    const float highest = exponentiate(weights, totals, partial, highests, part.count);
    float sums[SPAN_HEADS * 8] = {0};
    FOR_TYPE(weigh_values, sums, weights, values, type, part)
    const u64 head_stride = spans * (head_size + 2);
    GLOBAL float *own = to + first_head * head_stride + own_span * (head_size + 2);
    if (LANE % HEAD_THREADS == 0 && own_head < own_heads) {
        own[own_head * head_stride + head_size] = highest;
        own[own_head * head_stride + head_size + 1] = sum_shared(totals + LANE, HEAD_THREADS, 1);
    }
    /* The heads take the halves of `partial` in turn, so that each needs only one barrier. */
    UNROLLED (head, SPAN_HEADS) {
        LOCAL float *of_threads = partial + head % 2 * 8 * BLOCK_THREADS;
        put_shared_four(of_threads + 8 * LANE, sums + 8 * head);
        put_shared_four(of_threads + 8 * LANE + 4, sums + 8 * head + 4);
        BARRIER();
        if (LANE < head_size && (u32)head < own_heads) {
            own[head * head_stride + LANE] =
                sum_shared(of_threads + LANE, 8 * BLOCK_THREADS / part.head_size, part.head_size);
        }
    }
}

/* A block makes JOINED_OUTPUTS outputs. Several threads share the spans of each, since a long
 * context has hundreds. */
enum { JOINED_OUTPUTS = 16, JOINING_THREADS = BLOCK_THREADS / JOINED_OUTPUTS };

BLOCK_KERNEL join_spans(GLOBAL u8 *RESTRICT to, u64 type, GLOBAL const float *RESTRICT from,
                        u64 head_size, u64 spans)
{
    SHARED(highests, BLOCK_THREADS);
    SHARED(sums, BLOCK_THREADS);
    SHARED(totals, BLOCK_THREADS);
    const u64 output = BLOCK * JOINED_OUTPUTS + LANE % JOINED_OUTPUTS;
    const u64 head = output / head_size;
    GLOBAL const float *own = from + head * spans * (head_size + 2);
    float highest = LOWEST_SCORE;
    for (u64 i = LANE / JOINED_OUTPUTS; i < spans; i += JOINING_THREADS) {
        highest = fmax(highest, own[i * (head_size + 2) + head_size]);
    }
    highests[LANE] = highest;
    BARRIER();
    UNROLLED (i, JOINING_THREADS) {
        highest = fmax(highest, highests[i * JOINED_OUTPUTS]);
    }
    float sum = 0;
    float total = 0;
    for (u64 i = LANE / JOINED_OUTPUTS; i < spans; i += JOINING_THREADS) {
        GLOBAL const float *of_span = own + i * (head_size + 2);
        const float factor = exp(of_span[head_size] - highest);
        sum += factor * of_span[output - head * head_size];
        total += factor * of_span[head_size + 1];
    }
    sums[LANE] = sum;
    totals[LANE] = total;
    BARRIER();
    if (LANE < JOINED_OUTPUTS) {
        put(to, type, output,
            sum_shared(sums + LANE, JOINING_THREADS, JOINED_OUTPUTS) /
                sum_shared(totals + LANE, JOINING_THREADS, JOINED_OUTPUTS));
    }
}
