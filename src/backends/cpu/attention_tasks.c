#include "backends/cpu/attention_tasks.h"

#include "backends/cpu/cpu.h"
#include "kernels/decoder_matrix.h"

/* `head` counts through the cache's heads of all the step's sequences. */
static query_rows rows_of_head(const key_value_cache *self, const attention_step *step, size_t head,
                               size_t first_row, size_t rows)
{
    const size_t token = head / self->shape.kv_heads * step->sequence_tokens;
    const size_t channel = head % self->shape.kv_heads * sharing_of(self) * self->shape.head_size;
    const size_t bytes = dtype_bytes(step->type);
    return (query_rows){cache_head(self, step->block, step->first_sequence, head),
                        sharing_of(self),
                        step->position,
                        first_row,
                        rows,
                        (const char *)step->queries +
                            (token * step->query_stride + channel) * bytes,
                        (char *)step->out + (token * step->out_stride + channel) * bytes,
                        step->query_stride,
                        step->out_stride,
                        step->type};
}

static void attend_whole(const key_value_cache *self, const query_rows *block, size_t thread)
{
    const size_t last_position =
        block->position + (block->first_row + block->rows - 1) / block->sharing;
    char *softmaxes = self->scratch + thread * self->thread_scratch_bytes;
    attend_pages(block, 0, last_position / PAGE_TOKENS + 1, softmaxes,
                 softmaxes + block->rows * softmax_bytes(self->shape.head_size));
    finish_attention(block, softmaxes, 1);
}

/* Threads take blocks of queries as they come free, the latest tokens first, since those see the
 * most keys. The last thread to find none left resets the counter. */
static void attend_to_prompt(const key_value_cache *self, const attention_step *step, size_t thread)
{
    const size_t threads = cpu_threads(self->on);
    const size_t heads = step->sequences * self->shape.kv_heads;
    const size_t rows = step->tokens * sharing_of(self);
    const size_t tile = self->kernel->tile_rows;
    const size_t block_rows =
        smaller(tile * count_parts(heads * rows, tile * TASKS_A_THREAD * threads), MOST_QUERY_ROWS);
    const size_t blocks = count_parts(rows, block_rows);
    size_t task = 0;
    while ((task = atomic_fetch_add(self->counters, 1)) < blocks * heads) {
        const size_t first = (blocks - 1 - task / heads) * block_rows;
        const query_rows block =
            rows_of_head(self, step, task % heads, first, smaller(block_rows, rows - first));
        attend_whole(self, &block, thread);
    }
    if (task + 1 == blocks * heads + threads) {
        atomic_store(self->counters, 0);
    }
}

/* In a step of one token, each head's whole pages are split into parts, and a thread takes a run of
 * the parts. This many parts leave the busiest thread with the least. */
static size_t count_splits(size_t heads, size_t pages, size_t threads)
{
    const size_t most = smaller(pages, TASKS_A_THREAD * threads / heads);
    size_t best = 1;
    for (size_t splits = 2; splits <= most && heads * best % threads; splits++) {
        /* A tenth must be gained, since joining the parts has a cost too. */
        if (10 * best * count_parts(heads * splits, threads) <
            9 * splits * count_parts(heads * best, threads)) {
            best = splits;
        }
    }
    return best;
}

typedef struct {
    size_t pages, splits;
    size_t first, end; /* of the thread's parts */
} token_share;

static token_share share_token(const key_value_cache *self, const attention_step *step,
                               size_t thread)
{
    const size_t threads = cpu_threads(self->on);
    const size_t heads = step->sequences * self->shape.kv_heads;
    const size_t pages = step->position / PAGE_TOKENS + 1;
    const size_t splits = count_splits(heads, (step->position + 1) / PAGE_TOKENS, threads);
    return (token_share){pages, splits, share_start(heads * splits, thread, threads),
                         share_start(heads * splits, thread + 1, threads)};
}

static size_t first_page(const token_share *share, size_t split)
{
    return share_start(share->pages, split, share->splits);
}

/* Whichever thread finishes a head's last part joins them all, always in the same order. */
static void attend_to_token(const key_value_cache *self, const attention_step *step, size_t thread)
{
    const token_share share = share_token(self, step, thread);
    char *parts = self->scratch + cpu_threads(self->on) * self->thread_scratch_bytes;
    for (size_t part = share.first; part < share.end; part++) {
        const size_t head = part / share.splits;
        const query_rows block = rows_of_head(self, step, head, 0, sharing_of(self));
        const size_t split = part % share.splits;
        if (share.splits == 1) {
            attend_whole(self, &block, thread);
            continue;
        }
        attend_pages(&block, first_page(&share, split), first_page(&share, split + 1),
                     parts + part * part_bytes_of(self),
                     self->scratch + thread * self->thread_scratch_bytes);
        atomic_size_t *finished = &self->counters[(1 + head) * COUNTER_STRIDE];
        if (atomic_fetch_add(finished, 1) + 1 == share.splits) {
            atomic_store_explicit(finished, 0, memory_order_relaxed);
            finish_attention(&block, parts + head * share.splits * part_bytes_of(self),
                             share.splits);
        }
    }
}

static bool is_one_token(const key_value_cache *self, const attention_step *step)
{
    return step->tokens == 1 && sharing_of(self) <= MOST_QUERY_ROWS;
}

void attend_share(const key_value_cache *self, const attention_step *step, size_t thread)
{
    if (is_one_token(self, step)) {
        attend_to_token(self, step, thread);
    } else {
        attend_to_prompt(self, step, thread);
    }
}

const char *first_attended(const key_value_cache *self, const attention_step *step, size_t thread)
{
    if (!is_one_token(self, step)) {
        return NULL;
    }
    const token_share share = share_token(self, step, thread);
    if (share.first == share.end) {
        return NULL;
    }
    const size_t position = first_page(&share, share.first % share.splits) * PAGE_TOKENS;
    return cache_head(self, step->block, step->first_sequence, share.first / share.splits).pages +
           head_cache_bytes(self->kernel, self->shape.head_size, position);
}
