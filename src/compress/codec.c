/* Creates a codec, and encodes a step with error feedback. */
#include "compress/codec.h"

#include <stdlib.h>

void truepeak_lay_out(const truepeak_settings *settings, size_t count, header *head)
{
    const method_form *form = truepeak_method_forms[settings->method];
    *head = (header){PAYLOAD_MAGIC, FORMAT_VERSION, (uint8_t)settings->method,
                     .count = (uint32_t)count};
    if (form->lay_out) {
        form->lay_out(settings, head);
    }
    head->bytes = sizeof *head + form->most_words(head) * sizeof(word);
}

static void measure_needs(truepeak_codec *self)
{
    const method_form *form = truepeak_method_forms[self->settings.method];
    const size_t dense_bytes = sizeof(header) + self->count * sizeof(float);
    header head;
    truepeak_lay_out(&self->settings, self->count, &head);
    self->capacity =
        self->settings.warmup_steps > 0 && dense_bytes > head.bytes ? dense_bytes : head.bytes;
    self->carried_count = form->carries_terms ? form->terms(&head).count : 0;
    self->scratch_bytes = form->scratch_bytes ? form->scratch_bytes(&self->team, &head) : 0;
    /* Warm-up steps are sent uncompressed. */
    const size_t dense_scratch_bytes = truepeak_none_form.scratch_bytes(&self->team, &head);
    self->scratch_bytes =
        dense_scratch_bytes > self->scratch_bytes ? dense_scratch_bytes : self->scratch_bytes;
    self->gathered_bytes = form->terms ? 0 : self->settings.workers * head.bytes;
}

static bool map_state(const truepeak_codec *self, bool with_residual, codec_state *state)
{
    state->residual = with_residual ? truepeak_map(self->count * sizeof(float)) : NULL;
    state->carried = truepeak_map(self->carried_count * sizeof(float));
    return state->carried && (state->residual || !with_residual);
}

static thread_outcome do_nothing(const void *job, size_t thread)
{
    (void)job;
    (void)thread;
    return (thread_outcome){0};
}

truepeak_status truepeak_make_codec(const truepeak_settings *settings, size_t count,
                                    bool with_residual, truepeak_codec **codec)
{
    *codec = NULL;
    if (truepeak_settings_fault(settings, count)) {
        return TRUEPEAK_BAD_ARGUMENT;
    }
    truepeak_codec *self = malloc(sizeof *self);
    if (!self) {
        return TRUEPEAK_NO_MEMORY;
    }
    *self = (truepeak_codec){*settings, truepeak_team(settings, count), count};
    measure_needs(self);
    self->scratch = truepeak_map(self->scratch_bytes);
    self->own = truepeak_map(self->capacity);
    self->gathered = truepeak_map(self->gathered_bytes);
    if (!self->scratch || !self->own || !self->gathered ||
        !map_state(self, with_residual, &self->now) ||
        !map_state(self, with_residual, &self->other)) {
        truepeak_codec_destroy(self);
        return TRUEPEAK_NO_MEMORY;
    }
    /* Makes OpenMP start its threads now, and not in the first step. */
    truepeak_run_threads(&self->team, do_nothing, NULL);
    *codec = self;
    return TRUEPEAK_OK;
}

truepeak_status truepeak_codec_create(const truepeak_settings *settings, size_t count,
                                      truepeak_codec **codec)
{
    return truepeak_make_codec(settings, count, settings->feedback, codec);
}

static void unmap_state(const truepeak_codec *self, const codec_state *state)
{
    truepeak_unmap(state->residual, self->count * sizeof(float));
    truepeak_unmap(state->carried, self->carried_count * sizeof(float));
}

void truepeak_codec_destroy(truepeak_codec *codec)
{
    if (codec) {
        unmap_state(codec, &codec->now);
        unmap_state(codec, &codec->other);
        truepeak_unmap(codec->scratch, codec->scratch_bytes);
        truepeak_unmap(codec->own, codec->capacity);
        truepeak_unmap(codec->gathered, codec->gathered_bytes);
        free(codec);
    }
}

size_t truepeak_payload_capacity(const truepeak_codec *codec)
{
    return codec->capacity;
}

const float *truepeak_residual(const truepeak_codec *codec)
{
    return codec->now.owes ? codec->now.residual : NULL;
}

truepeak_method truepeak_next_method(const truepeak_codec *codec)
{
    return codec->now.step < codec->settings.warmup_steps ? TRUEPEAK_NONE : codec->settings.method;
}

bool truepeak_try_step(truepeak_codec *codec, encoding job)
{
    truepeak_settings settings = codec->settings;
    settings.method = truepeak_next_method(codec);
    const bool keeps_residual = settings.feedback && settings.method != TRUEPEAK_NONE;
    float *corrected = codec->other.residual;
    codec->can_take_back = false;
    codec->other.owes = keeps_residual;
    if (codec->now.owes) {
        truepeak_add_scaled(&codec->team, job.values, settings.decay, codec->now.residual,
                            codec->count, corrected);
        job.values = corrected;
    } else if (keeps_residual) {
        job.values = memcpy(corrected, job.values, codec->count * sizeof(float));
    }
    truepeak_lay_out(&settings, codec->count, job.head);
    job = (encoding){&settings, codec->team,    job.values,         codec->count, codec->now.step,
                     job.head,  codec->scratch, codec->now.carried, job.sum,      job.sum_context};
    const thread_outcome outcome =
        truepeak_method_forms[settings.method]->encode[settings.form](&job);
    if (outcome.failed) {
        return false;
    }
    truepeak_seal(job.head, settings.form == TRUEPEAK_FAST
                                ? outcome.checksum
                                : truepeak_body_checksum(&codec->team, job.head));
    if (keeps_residual) {
        truepeak_decode_trusted(codec, job.head, -1, true, corrected);
    }
    return true;
}

static void swap_states(truepeak_codec *codec)
{
    const codec_state was = codec->now;
    codec->now = codec->other;
    codec->other = was;
}

void truepeak_commit_step(truepeak_codec *codec, const header *sent)
{
    const method_form *form = sent ? truepeak_method_forms[sent->method] : &truepeak_none_form;
    const void *carried = form->carries_terms ? sent->body + form->terms(sent).first_word
                                              : (const void *)codec->now.carried;
    memcpy(codec->other.carried, carried, codec->carried_count * sizeof(float));
    codec->other.step = codec->now.step + 1;
    swap_states(codec);
    codec->can_take_back = true;
}

void truepeak_take_back(truepeak_codec *codec)
{
    if (codec->can_take_back) {
        swap_states(codec);
    }
    codec->can_take_back = false;
}

void truepeak_hand_over(truepeak_codec *from, truepeak_codec *to)
{
    const codec_state given[] = {from->now, from->other};
    from->now.residual = to->now.residual;
    from->other.residual = to->other.residual;
    from->now.owes = from->can_take_back = to->can_take_back = false;
    to->now = (codec_state){given[0].step, given[0].residual, to->now.carried, given[0].owes};
    to->other.residual = given[1].residual;
}

void truepeak_mark_not_finite(header *head)
{
    head->flags = FLAG_NOT_FINITE;
    head->bytes = sizeof *head;
    truepeak_seal(head, 0);
}

static void sum_nothing(void *context, void *terms, size_t count, truepeak_terms type)
{
    (void)context;
    (void)terms;
    (void)count;
    (void)type;
}

truepeak_status truepeak_encode(truepeak_codec *codec, const float *values, size_t count,
                                void *payload, size_t capacity, size_t *payload_bytes)
{
    header *head = payload;
    *payload_bytes = 0;
    codec->can_take_back = false;
    if (!values || !payload || (uintptr_t)payload % sizeof(word) != 0) {
        return TRUEPEAK_BAD_ARGUMENT;
    }
    if (count != codec->count) {
        return TRUEPEAK_SIZE_CHANGED;
    }
    if (capacity < codec->capacity) {
        return TRUEPEAK_NO_ROOM;
    }
    const bool finite =
        truepeak_try_step(codec, (encoding){.values = values, .head = head, .sum = sum_nothing});
    if (finite) {
        truepeak_commit_step(codec, head);
    } else {
        truepeak_mark_not_finite(head);
    }
    *payload_bytes = head->bytes;
    return finite ? TRUEPEAK_OK : TRUEPEAK_NOT_FINITE;
}
