#include "compress/rehearsal.h"

#include "compress/codec.h"

/* A threshold needs more steps, since it keeps few values until the residual has grown to it. */
enum { USUAL_SETTLING_STEPS = 2, VARYING_SETTLING_STEPS = 20 };

truepeak_status truepeak_settle(truepeak_codec *codec, const float *gradient)
{
    const bool varies = truepeak_method_forms[codec->settings.method]->size_varies;
    const size_t steps = varies ? VARYING_SETTLING_STEPS : USUAL_SETTLING_STEPS;
    truepeak_status status = TRUEPEAK_OK;
    for (size_t i = 0; codec->settings.feedback && status == TRUEPEAK_OK && i < steps; i++) {
        size_t bytes = 0;
        status =
            truepeak_encode(codec, gradient, codec->count, codec->own, codec->capacity, &bytes);
    }
    codec->can_take_back = false;
    return status;
}

truepeak_status truepeak_open_rehearsal(rehearsal *self, const truepeak_settings *settings,
                                        const float *gradient, size_t count)
{
    truepeak_settings of_two = *settings;
    of_two.workers = 2;
    of_two.warmup_steps = 0;
    *self = (rehearsal){.gradient = gradient, .count = count};
    const truepeak_status status = truepeak_codec_create(&of_two, count, &self->codec);
    if (status != TRUEPEAK_OK) {
        return status;
    }
    const method_form *form = truepeak_method_forms[settings->method];
    self->copies = form->terms ? 1 : 2;
    self->sum = truepeak_map(count * sizeof(float));
    self->zeros = truepeak_map(self->codec->capacity);
    if (!self->sum || !self->zeros) {
        return TRUEPEAK_NO_MEMORY;
    }
    /* Touches the pages: untouched ones all map to one zero page, which would make the sum too
     * fast. */
    memset(self->zeros, 0, form->terms ? self->codec->capacity : 0);
    memcpy(self->sum, gradient, count * sizeof(float));
    self->gradient = settings->method == TRUEPEAK_NONE ? self->sum : gradient;
    return truepeak_settle(self->codec, gradient);
}

void truepeak_close_rehearsal(rehearsal *self)
{
    if (self->codec) {
        truepeak_unmap(self->sum, self->count * sizeof(float));
        truepeak_unmap(self->zeros, self->codec->capacity);
        truepeak_codec_destroy(self->codec);
    }
}

static bool add_zeros(void *context, void *terms, size_t count, truepeak_terms type)
{
    truepeak_add_terms(type, terms, context, count);
    return true;
}

static bool gather_twice(void *context, const void *own, size_t bytes, void *all)
{
    (void)context;
    memcpy(all, own, bytes);
    memcpy((char *)all + bytes, own, bytes);
    return true;
}

truepeak_status truepeak_rehearse(rehearsal *self, truepeak_times *times)
{
    const truepeak_group mirror = {add_zeros, gather_twice, self->zeros};
    truepeak_take_back(self->codec);
    const truepeak_status status =
        truepeak_exchange(self->codec, &mirror, self->gradient, self->sum, self->count, times);
    if (self->copies == 1) {
        times->add_seconds = times->wire_seconds;
    }
    return status;
}
