/* One step of all the workers: encode, all-reduce or all-gather, decode. */
#include "compress/codec.h"
#include "util/clock.h"

typedef struct {
    truepeak_codec *codec;
    const truepeak_group *group;
    const float *gradient;
    float *sum;
    truepeak_times times;
    double mark_seconds;
    bool link_failed;
} exchanging;

/* Adds the time since the last mark to `*seconds`. */
static void add_elapsed(exchanging *self, double *seconds)
{
    const double now = clock_seconds();
    *seconds += now - self->mark_seconds;
    self->mark_seconds = now;
}

static void sum_terms(void *context, void *terms, size_t count, truepeak_terms type)
{
    exchanging *self = context;
    add_elapsed(self, &self->times.encode_seconds);
    self->link_failed =
        self->link_failed || !self->group->sum(self->group->context, terms, count, type);
    add_elapsed(self, &self->times.wire_seconds);
}

static void gather(exchanging *self, const void *own, size_t bytes)
{
    add_elapsed(self, &self->times.encode_seconds);
    self->link_failed = self->link_failed || !self->group->gather(self->group->context, own, bytes,
                                                                  self->codec->gathered);
    add_elapsed(self, &self->times.wire_seconds);
}

/* Makes no payload, so that it is as fast as the plain all-reduce that it stands for. */
static truepeak_status exchange_dense(exchanging *self)
{
    truepeak_codec *codec = self->codec;
    if (codec->now.owes) {
        truepeak_add_scaled(&codec->team, self->gradient, codec->settings.decay,
                            codec->now.residual, codec->count, self->sum);
    } else if (self->sum != self->gradient) {
        memcpy(self->sum, self->gradient, codec->count * sizeof(float));
    }
    codec->other.owes = false;
    self->times.payload_bytes = codec->count * sizeof(float);
    sum_terms(self, self->sum, codec->count, TRUEPEAK_FP32_TERMS);
    return truepeak_scan_finite(&codec->team, self->sum, codec->count) ? TRUEPEAK_OK
                                                                       : TRUEPEAK_NOT_FINITE;
}

static bool encode(exchanging *self)
{
    return truepeak_try_step(self->codec, (encoding){.values = self->gradient,
                                                     .head = self->codec->own,
                                                     .sum = sum_terms,
                                                     .sum_context = self});
}

/* A worker whose step is not finite still takes part, with a NaN that reaches all the others. */
static truepeak_status exchange_summed(exchanging *self, const method_form *form)
{
    truepeak_codec *codec = self->codec;
    const bool finite = encode(self);
    const payload_terms terms = form->terms(codec->own);
    word *first = codec->own->body + terms.first_word;
    if (!finite) {
        *first = UINT32_C(0x7fc07fc0); /* a NaN in either type */
    }
    self->times.payload_bytes = codec->own->bytes;
    sum_terms(self, first, terms.count, terms.type);
    truepeak_decode_trusted(codec, codec->own, 1, false, self->sum);
    const bool in_fp32 = terms.type == TRUEPEAK_FP32_TERMS;
    return truepeak_scan_finite(&codec->team, in_fp32 ? (const float *)first : self->sum,
                                terms.count)
               ? TRUEPEAK_OK
               : TRUEPEAK_NOT_FINITE;
}

/* All workers send the same number of bytes, as NCCL's all-gather requires. */
static size_t agree_on_size(exchanging *self, const method_form *form)
{
    const truepeak_codec *codec = self->codec;
    header full;
    truepeak_lay_out(&codec->settings, codec->count, &full);
    if (!form->size_varies) {
        return full.bytes;
    }
    gather(self, codec->own, sizeof(header));
    size_t largest = sizeof(header);
    for (size_t i = 0; i < codec->settings.workers; i++) {
        const size_t bytes = ((const header *)codec->gathered)[i].bytes;
        largest = bytes > largest ? bytes : largest;
    }
    return smaller(largest, full.bytes);
}

static truepeak_status exchange_gathered(exchanging *self, const method_form *form)
{
    truepeak_codec *codec = self->codec;
    if (!encode(self)) {
        truepeak_mark_not_finite(codec->own);
    }
    self->times.payload_bytes = codec->own->bytes;
    const size_t stride = agree_on_size(self, form);
    gather(self, codec->own, stride);
    truepeak_status status = self->link_failed ? TRUEPEAK_LINK_FAILED : TRUEPEAK_OK;
    for (size_t i = 0; status == TRUEPEAK_OK && i < codec->settings.workers; i++) {
        const void *payload = (const char *)codec->gathered + i * stride;
        const size_t bytes = smaller(stride, ((const header *)payload)->bytes);
        status = i == 0 ? truepeak_decode(codec, payload, bytes, self->sum, codec->count)
                        : truepeak_decode_add(codec, payload, bytes, 1, self->sum, codec->count);
        add_elapsed(self, i == 0 ? &self->times.decode_seconds : &self->times.add_seconds);
    }
    return status;
}

truepeak_status truepeak_exchange(truepeak_codec *codec, const truepeak_group *group,
                                  const float *gradient, float *sum, size_t count,
                                  truepeak_times *times)
{
    const method_form *form = truepeak_method_forms[truepeak_next_method(codec)];
    const bool dense = form == &truepeak_none_form;
    codec->can_take_back = false;
    if (!gradient || !sum || !group || (form->terms ? !group->sum : !group->gather)) {
        return TRUEPEAK_BAD_ARGUMENT;
    }
    if (count != codec->count) {
        return TRUEPEAK_SIZE_CHANGED;
    }
    exchanging self = {codec, group, gradient, sum, .mark_seconds = clock_seconds()};
    truepeak_status status = dense         ? exchange_dense(&self)
                             : form->terms ? exchange_summed(&self, form)
                                           : exchange_gathered(&self, form);
    status = self.link_failed ? TRUEPEAK_LINK_FAILED : status;
    if (status == TRUEPEAK_OK) {
        truepeak_commit_step(codec, dense ? NULL : codec->own);
    }
    add_elapsed(&self, &self.times.decode_seconds);
    if (times) {
        *times = self.times;
    }
    return status;
}

void truepeak_add_terms(truepeak_terms type, void *into, const void *from, size_t count)
{
    const codec_kernels *kernels = truepeak_choose_kernels(TRUEPEAK_ANY_VECTORS);
    if (type == TRUEPEAK_BF16_TERMS) {
        kernels->add_halves(into, from, count);
    } else {
        kernels->add_scaled(into, 1, from, count, into);
    }
}
