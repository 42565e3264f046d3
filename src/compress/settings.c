/* The methods, their settings, and the statuses in words. */
#include "compress/method.h"

#include <math.h>

const method_form *const truepeak_method_forms[] = {
    &truepeak_none_form,    &truepeak_bf16_form,      &truepeak_topk_form,
    &truepeak_randomk_form, &truepeak_threshold_form, &truepeak_quantize_form,
    &truepeak_sign_form,    &truepeak_ternary_form,   &truepeak_powersgd_form,
};

const char *truepeak_method_name(truepeak_method method)
{
    return (unsigned)method <= TRUEPEAK_POWERSGD ? truepeak_method_forms[method]->name : NULL;
}

const char *truepeak_status_text(truepeak_status status)
{
    static const char *const texts[] = {
        "no error",
        "a setting is out of range, or a buffer is missing or not at a multiple of 4 bytes",
        "there is not enough memory",
        "the buffer is smaller than the capacity that the codec states",
        "the tensor has another size, so the call was refused; make a codec for that size",
        "the step has a NaN or an infinity; the residual is as it was",
        "the data is cut short or corrupt",
        "the data is in a later format than this library reads; upgrade it",
        "a collective failed",
    };
    return (unsigned)status <= TRUEPEAK_LINK_FAILED ? texts[status] : "an unknown status";
}

truepeak_settings truepeak_default_settings(truepeak_method method)
{
    return (truepeak_settings){.method = method,
                               .threads = 1,
                               .ratio = 0.01,
                               .threshold = 0.01F,
                               .bits = 8,
                               .block = 512,
                               .rank = 4,
                               .decay = 1,
                               .workers = 1,
                               .seed = 1};
}

const char *truepeak_settings_fault(const truepeak_settings *settings, size_t count)
{
    const truepeak_settings *s = settings;
    const struct {
        bool holds;
        const char *fault;
    } rules[] = {
        {count >= 1 && count <= TRUEPEAK_MOST_ELEMENTS, "a tensor has 1 to 4,294,967,295 values"},
        {truepeak_method_name(s->method) != NULL, "there is no such method"},
        {(unsigned)s->form <= TRUEPEAK_REFERENCE, "there is no such form"},
        {(unsigned)s->vectors <= TRUEPEAK_AVX2_VECTORS, "there are no such vectors"},
        {s->threads >= 1 && s->threads <= 4096, "threads must be 1 to 4,096"},
        {s->ratio > 0 && s->ratio <= 1, "the ratio must be over 0 and at most 1"},
        {s->threshold > 0 && isfinite(s->threshold), "the threshold must be positive and finite"},
        {s->bits >= 1 && s->bits <= 8, "bits must be 1 to 8"},
        {s->block >= 64 && s->block <= 4096 && s->block % 64 == 0,
         "the block must be a multiple of 64, up to 4,096"},
        {s->rank >= 1 && s->rank <= TRUEPEAK_MOST_RANK, "the rank must be 1 to 64"},
        {s->decay >= 0 && s->decay <= 1, "the decay must be 0 to 1"},
        {s->workers >= 1 && s->workers <= 1 << 20, "workers must be 1 to 1,048,576"},
    };
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        if (!rules[i].holds) {
            return rules[i].fault;
        }
    }
    return NULL;
}
