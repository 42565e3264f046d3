#include "compress/writer.h"

enum { LEAST_STREAMED_BYTES = 4 << 20 };

writer *truepeak_start_writer(const encoding *job, size_t thread, word *to)
{
    writer *self = (writer *)((char *)job->scratch + thread * WRITER_BYTES);
    *self = (writer){job, to, .streams = job->head->bytes >= LEAST_STREAMED_BYTES};
    return self;
}

static void copy_out(writer *self, const word *from, size_t words)
{
    memcpy(self->to, from, words * sizeof(word));
    self->checksum += self->job->team.kernels->checksum(
        from, words, (size_t)(self->to - (const word *)self->job->head));
    self->to += words;
}

void truepeak_end_piece(writer *self, size_t words)
{
    self->held += words;
    if (self->held < BATCH_WORDS) {
        return;
    }
    const size_t to_line =
        (LINE_WORDS - (uintptr_t)self->to / sizeof(word) % LINE_WORDS) % LINE_WORDS;
    const size_t streamed = self->streams ? (self->held - to_line) / LINE_WORDS * LINE_WORDS : 0;
    const size_t copied = self->streams ? to_line : self->held;
    if (copied > 0) {
        copy_out(self, self->buffer, copied);
    }
    self->checksum += self->job->team.kernels->stream_lines(
        self->buffer + copied, streamed, (size_t)(self->to - (const word *)self->job->head),
        self->to);
    self->to += streamed;
    self->held -= copied + streamed;
    memmove(self->buffer, self->buffer + copied + streamed, LINE_WORDS * sizeof(word));
}

uint64_t truepeak_end_writer(writer *self)
{
    copy_out(self, self->buffer, self->held);
#if defined(__x86_64__)
    /* Non-temporal stores need a fence before the stores that tell other threads the work is
     * done. */
    __builtin_ia32_sfence();
#endif
    return self->checksum;
}
