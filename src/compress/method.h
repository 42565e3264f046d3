/* A method is the layout of its payload, and its encoder and decoder in both forms. */
#pragma once

#include "compress/payload.h"

enum { FORMS = 2 };

/* The threads that share a call. */
typedef struct {
    const codec_kernels *kernels;
    size_t threads;
    size_t active; /* how many of them a tensor of this size keeps busy */
} thread_team;

/* The combined result of the threads of a step. */
typedef struct {
    uint64_t checksum;
    bool failed;
} thread_outcome;

typedef thread_outcome thread_step(const void *job, size_t thread);

thread_team truepeak_team(const truepeak_settings *settings, size_t count);
thread_outcome truepeak_run_threads(const thread_team *team, thread_step *step, const void *job);

/* The memory is zeroed and untouched, so unused pages cost nothing. NULL on failure. */
void *truepeak_map(size_t bytes);
void truepeak_unmap(void *memory, size_t bytes);

typedef struct {
    size_t first, end;
} span;

/* A thread's part of `count` items. All parts but the last are multiples of `grain`. */
static inline span thread_span(const thread_team *team, size_t count, size_t grain, size_t thread)
{
    const size_t grains = parts_of(count, grain);
    return (span){smaller(count, grains * thread / team->active * grain),
                  smaller(count, grains * (thread + 1) / team->active * grain)};
}

typedef struct {
    const truepeak_settings *settings;
    thread_team team;
    const float *values;
    size_t count;
    uint64_t step;
    header *head; /* filled in by `lay_out` */
    void *scratch;
    const float *carried; /* from the last step: see `carries_terms` */
    /* Sums terms over the workers; does nothing outside an exchange. */
    void (*sum)(void *context, void *terms, size_t count, truepeak_terms type);
    void *sum_context;
} encoding;

typedef struct {
    thread_team team;
    const header *head; /* has been checked */
    float *values;
    float factor;
    bool add;
} decoding;

/* The numbers in a payload that an all-reduce adds. */
typedef struct {
    size_t first_word; /* in the body */
    size_t count;
    truepeak_terms type;
} payload_terms;

typedef struct {
    const char *name;
    /* Sets the header's depth and width. Optional. */
    void (*lay_out)(const truepeak_settings *settings, header *head);
    /* The most words in a body with this header; SIZE_MAX if the header is invalid. */
    size_t (*most_words)(const header *head);
    /* For a method whose bodies differ in size: whether this one can be decoded within bounds. */
    bool (*is_sound)(const thread_team *team, const header *head);
    size_t (*scratch_bytes)(const thread_team *team, const header *head); /* optional */
    /* Fails where the values are not finite. An encoder that does not fill the body sets the
     * header's bytes. Only the fast form gives the body's checksum. */
    thread_outcome (*encode[FORMS])(const encoding *job);
    void (*decode[FORMS])(const decoding *job);
    /* For a method that is exchanged by all-reduce: its terms, and the number of all-reduces. */
    payload_terms (*terms)(const header *head);
    size_t sums;
    bool size_varies;   /* by more than its padding */
    bool carries_terms; /* the next step starts from this one's terms */
} method_form;

extern const method_form truepeak_none_form, truepeak_bf16_form, truepeak_topk_form,
    truepeak_randomk_form, truepeak_threshold_form, truepeak_quantize_form, truepeak_sign_form,
    truepeak_ternary_form, truepeak_powersgd_form;

/* By truepeak_method. */
extern const method_form *const truepeak_method_forms[];

/* Of `count` values: the nearest number, and at least one. */
static inline uint32_t kept_count(double ratio, uint32_t count)
{
    const uint32_t nearest = (uint32_t)(ratio * count + 0.5);
    return nearest > 0 ? nearest : 1;
}

/* Each checks every value: the first as the reference forms do, the second as the fast ones do. */
bool truepeak_all_finite(const float *values, size_t count);
bool truepeak_scan_finite(const thread_team *team, const float *values, size_t count);

/* The checksum of a whole body. */
uint64_t truepeak_body_checksum(const thread_team *team, const header *head);

/* sum = a + factor * b. `sum` may be `a`. */
void truepeak_add_scaled(const thread_team *team, const float *a, float factor, const float *b,
                         size_t count, float *sum);

static inline void put_decoded(const decoding *job, size_t index, float decoded)
{
    job->values[index] = job->add ? job->values[index] + decoded : decoded;
}
