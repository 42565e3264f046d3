/* topk: exactly the k values of the largest magnitude. Among equals, the lowest index wins.
 *
 * The fast form brackets the cut from a sample, and reads the tensor once, keeping as candidates
 * all values over the bracket's low end. The few within the bracket then give the exact cut. Where
 * the cut is at the low end itself, or the bracket missed, the tensor is read again. */
#include "compress/cut_off.h"
#include "compress/sparse.h"
#include "compress/writer.h"

enum { LEAST_TO_SAMPLE = 2 * SEGMENT };

typedef struct {
    size_t first_candidate, first_in_band; /* in the thread's own lists */
    uint32_t candidates, in_band;
    uint32_t ties; /* keys equal to the cut; after fill_table(), those that are kept */
    bool all_ties; /* every tie is kept */
} segment_note;

typedef struct {
    const encoding *job;
    cut_off_scratch *cut_scratch;
    segment_note *notes;
    offset_list *stages; /* one for each thread */
    word *candidates, *band;
    half_word *offsets;
    size_t thread_room; /* in each of those three lists */
    key_range bracket;
    uint32_t cut;
    bool over_listed; /* every key over the cut is among the candidates */
    bool ties_listed; /* and so is every one that equals it */
} selection;

static void lay_out(const truepeak_settings *settings, header *head)
{
    head->width = kept_count(settings->ratio, head->count);
}

static size_t most_words(const header *head)
{
    return head->width <= head->count ? truepeak_sparse_words(head, head->width) : SIZE_MAX;
}

/* Finds the cut one byte at a time, from the top byte. */
static thread_outcome encode_plainly(const encoding *job)
{
    size_t wanted = job->head->width;
    uint32_t cut = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
        size_t counts[256] = {0};
        for (size_t i = 0; i < job->count; i++) {
            const uint32_t digits = (bits_of(job->values[i]) & KEY_MASK) >> shift;
            if (digits >> 8 == cut) {
                counts[digits & 0xff]++;
            }
        }
        uint32_t digit = 255;
        while (counts[digit] < wanted) {
            wanted -= counts[digit--];
        }
        cut = cut << 8 | digit;
    }
    truepeak_keep_plainly(job, cut, wanted);
    return (thread_outcome){.failed = !truepeak_all_finite(job->values, job->count)};
}

/* The room allows for sorted input, where one thread has all the candidates. */
static size_t thread_room(const thread_team *team, const header *head)
{
    const size_t own = parts_of(parts_of(head->count, SEGMENT), team->active);
    const size_t likely = parts_of(2 * (size_t)head->width + head->count / 32, SEGMENT);
    return (smaller(own, likely) + 1) * SEGMENT + KERNEL_SLACK;
}

static size_t scratch_bytes(const thread_team *team, const header *head)
{
    return writers_bytes(team, head) + sizeof(cut_off_scratch) +
           parts_of(head->count, SEGMENT) * sizeof(segment_note) +
           team->active * (sizeof(offset_list) +
                           thread_room(team, head) * (2 * sizeof(word) + sizeof(half_word)));
}

static selection start_selection(const encoding *job)
{
    selection self = {
        job, (cut_off_scratch *)((char *)job->scratch + writers_bytes(&job->team, job->head)),
        .thread_room = thread_room(&job->team, job->head)};
    self.stages = (offset_list *)(self.cut_scratch + 1);
    self.candidates = (word *)(self.stages + job->team.active);
    self.band = self.candidates + job->team.active * self.thread_room;
    self.offsets = (half_word *)(self.band + job->team.active * self.thread_room);
    self.notes = (segment_note *)(self.offsets + job->team.active * self.thread_room);
    return self;
}

static entries candidates_of(const selection *self, size_t thread)
{
    return entries_from((entries){self->candidates, self->offsets}, thread * self->thread_room);
}

static const word *segment_values(const selection *self, size_t segment)
{
    return (const word *)self->job->values + segment * SEGMENT;
}

/* Fails where there are more candidates than the sample predicted, or one is not finite. */
static thread_outcome gather_candidates(const void *argument, size_t thread)
{
    const selection *self = argument;
    const codec_kernels *kernels = self->job->team.kernels;
    const span own = thread_segments(&self->job->team, self->job->count, thread);
    word *band = self->band + thread * self->thread_room;
    size_t listed = 0;
    size_t banded = 0;
    for (size_t segment = own.first; segment < own.end; segment++) {
        if (listed + SEGMENT + KERNEL_SLACK > self->thread_room) {
            return (thread_outcome){.failed = true};
        }
        const entries kept = entries_from(candidates_of(self, thread), listed);
        const size_t found =
            kernels->filter(segment_values(self, segment), 0,
                            segment_length(self->job->count, segment), self->bracket.low + 1, kept);
        if (kernels->largest_key(kept.values, found) >= INFINITE_KEY) {
            return (thread_outcome){.failed = true};
        }
        const size_t in_band =
            kernels->take_between(kept.values, found, 0, self->bracket.high + 1, band + banded);
        self->notes[segment] = (segment_note){listed, banded, (uint32_t)found, (uint32_t)in_band};
        listed += found;
        banded += in_band;
    }
    return (thread_outcome){0};
}

/* Closes the gaps between the threads' bands, and returns the length of the whole. */
static size_t join_bands(const selection *self, size_t *candidates)
{
    size_t length = 0;
    for (size_t thread = 0; thread < self->job->team.active; thread++) {
        const span own = thread_segments(&self->job->team, self->job->count, thread);
        const size_t start = length;
        for (size_t segment = own.first; segment < own.end; segment++) {
            self->notes[segment].first_in_band = length;
            length += self->notes[segment].in_band;
            *candidates += self->notes[segment].candidates;
        }
        memmove(self->band + start, self->band + thread * self->thread_room,
                (length - start) * sizeof(word));
    }
    return length;
}

/* Writes into the table how many of each segment's keys are over the cut, and notes its ties. */
static thread_outcome count_around_cut(const void *argument, size_t thread)
{
    const selection *self = argument;
    const codec_kernels *kernels = self->job->team.kernels;
    const span own = thread_segments(&self->job->team, self->job->count, thread);
    for (size_t segment = own.first; segment < own.end; segment++) {
        segment_note *note = &self->notes[segment];
        const word *values = segment_values(self, segment);
        const size_t length = segment_length(self->job->count, segment);
        const word *band = self->band + note->first_in_band;
        const size_t over_band = note->candidates - note->in_band;
        const size_t over =
            self->over_listed ? over_band + kernels->count_from(band, note->in_band, self->cut + 1)
                              : kernels->count_from(values, length, self->cut + 1);
        const size_t reached = self->ties_listed
                                   ? over_band + kernels->count_from(band, note->in_band, self->cut)
                                   : kernels->count_from(values, length, self->cut);
        note->ties = (uint32_t)(reached - over);
        self->job->head->body[segment] = (uint32_t)over;
    }
    return (thread_outcome){0};
}

/* Completes the table with the first ties. Fails where the cut is too high. */
static bool fill_table(const selection *self)
{
    word *table = self->job->head->body;
    const size_t segments = parts_of(self->job->count, SEGMENT);
    size_t wanted = self->job->head->width;
    truepeak_run_threads(&self->job->team, count_around_cut, self);
    for (size_t i = 0; i < segments; i++) {
        wanted -= table[i];
    }
    for (size_t i = 0; i < segments; i++) {
        segment_note *note = &self->notes[i];
        note->all_ties = note->ties <= wanted;
        note->ties = (uint32_t)smaller(note->ties, wanted);
        table[i] += note->ties;
        wanted -= note->ties;
    }
    return wanted == 0;
}

static bool cut_by_sample(selection *self)
{
    const encoding *job = self->job;
    const size_t kept = job->head->width;
    self->bracket = truepeak_bracket_cut(job, kept, self->cut_scratch);
    if (self->bracket.low >= INFINITE_KEY ||
        truepeak_run_threads(&job->team, gather_candidates, self).failed) {
        return false;
    }
    size_t candidates = 0;
    const size_t in_band = join_bands(self, &candidates);
    if (candidates - in_band >= kept) {
        return false;
    }
    self->over_listed = true;
    self->ties_listed = candidates >= kept;
    self->cut = self->bracket.low;
    if (self->ties_listed) {
        self->cut = truepeak_ranked_key(
            job->team.kernels, self->band, in_band, kept - (candidates - in_band),
            (key_range){self->bracket.low, self->bracket.high + 1}, self->cut_scratch);
    }
    return fill_table(self);
}

static bool cut_by_whole(selection *self)
{
    const encoding *job = self->job;
    if (!truepeak_scan_finite(&job->team, job->values, job->count)) {
        return false;
    }
    self->over_listed = self->ties_listed = false;
    self->cut = truepeak_ranked_key(job->team.kernels, (const word *)job->values, job->count,
                                    job->head->width, ALL_KEYS, self->cut_scratch);
    return fill_table(self);
}

/* The place just past the last tie that is kept. */
static size_t end_of_ties(const word *values, size_t count, uint32_t cut, const segment_note *note)
{
    size_t end = note->all_ties ? count : 0;
    for (size_t seen = 0; !note->all_ties && seen < note->ties; end++) {
        seen += (values[end] & KEY_MASK) == cut;
    }
    return end;
}

static void select_segment(const selection *self, size_t thread, size_t segment, entries kept)
{
    const codec_kernels *kernels = self->job->team.kernels;
    const segment_note *note = &self->notes[segment];
    if (self->ties_listed || (self->over_listed && note->ties == 0)) {
        const entries from = entries_from(candidates_of(self, thread), note->first_candidate);
        const size_t split = end_of_ties(from.values, note->candidates, self->cut, note);
        kept = entries_from(kept, kernels->sift(from, split, self->cut, kept));
        kernels->sift(entries_from(from, split), note->candidates - split, self->cut + 1, kept);
    } else {
        const word *values = segment_values(self, segment);
        const size_t count = segment_length(self->job->count, segment);
        const size_t split = end_of_ties(values, count, self->cut, note);
        kept = entries_from(kept, kernels->filter(values, 0, split, self->cut, kept));
        kernels->filter(values, split, count, self->cut + 1, kept);
    }
}

static thread_outcome write_part(const void *argument, size_t thread)
{
    const selection *self = argument;
    header *head = self->job->head;
    const span own = thread_segments(&self->job->team, self->job->count, thread);
    half_word *offsets = self->stages[thread];
    writer *out = truepeak_start_writer(self->job, thread,
                                        head->body + truepeak_segment_start(head, own.first));
    for (size_t segment = own.first; segment < own.end; segment++) {
        const size_t count = head->body[segment];
        if (count > 0) {
            word *piece = next_piece(out);
            select_segment(self, thread, segment, (entries){piece, offsets});
            append_offsets(piece, offsets, count);
            truepeak_end_piece(out, segment_words(count));
        }
    }
    return (thread_outcome){truepeak_end_writer(out)};
}

static thread_outcome encode_quickly(const encoding *job)
{
    selection self = start_selection(job);
    if ((job->count < LEAST_TO_SAMPLE || !cut_by_sample(&self)) && !cut_by_whole(&self)) {
        return (thread_outcome){.failed = true};
    }
    thread_outcome outcome = truepeak_run_threads(&job->team, write_part, &self);
    outcome.checksum += truepeak_close_table(job);
    return outcome;
}

const method_form truepeak_topk_form = {
    .name = "topk",
    .lay_out = lay_out,
    .most_words = most_words,
    .is_sound = truepeak_sparse_is_sound,
    .scratch_bytes = scratch_bytes,
    .encode = {encode_quickly, encode_plainly},
    .decode = {truepeak_scatter_quickly, truepeak_scatter_plainly},
};
