/* Gradient compression for data-parallel training. docs/compression-library.md is the manual.
 *
 * Only the functions that create or measure allocate memory. A codec or adapter may be used by one
 * thread at a time. Payloads and states must be aligned to 4 bytes. */
#ifndef TRUEPEAK_COMPRESS_H
#define TRUEPEAK_COMPRESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define TRUEPEAK_MOST_ELEMENTS UINT32_MAX /* in one tensor */
#define TRUEPEAK_MOST_RANK 64
#define TRUEPEAK_MOST_OPTIONS 32

typedef enum {
    TRUEPEAK_OK,
    TRUEPEAK_BAD_ARGUMENT,
    TRUEPEAK_NO_MEMORY,
    TRUEPEAK_NO_ROOM,      /* the buffer is under the capacity that the codec states */
    TRUEPEAK_SIZE_CHANGED, /* the tensor has another size; the call did nothing */
    TRUEPEAK_NOT_FINITE,   /* the step has a NaN or an infinity; the residual is as it was */
    TRUEPEAK_CORRUPT,      /* a payload or state is cut short or damaged; nothing was written */
    TRUEPEAK_TOO_NEW,      /* it is in a later version of the format */
    TRUEPEAK_LINK_FAILED,  /* a callback of the group failed; the residual is as it was */
} truepeak_status;

const char *truepeak_status_text(truepeak_status status);

/* Settings */

typedef enum {
    TRUEPEAK_NONE,
    TRUEPEAK_BF16,
    TRUEPEAK_TOPK,
    TRUEPEAK_RANDOMK,
    TRUEPEAK_THRESHOLD,
    TRUEPEAK_QUANTIZE,
    TRUEPEAK_SIGN,
    TRUEPEAK_TERNARY,
    TRUEPEAK_POWERSGD,
} truepeak_method;

/* A name such as "topk", or NULL for a number that is not a method. */
const char *truepeak_method_name(truepeak_method method);

typedef enum { TRUEPEAK_FAST, TRUEPEAK_REFERENCE } truepeak_form;

/* The widest vectors that the fast form may use. */
typedef enum {
    TRUEPEAK_ANY_VECTORS,
    TRUEPEAK_BASE_VECTORS, /* SSE2 or NEON */
    TRUEPEAK_AVX2_VECTORS,
} truepeak_vectors;

typedef struct {
    truepeak_method method;
    truepeak_form form;
    truepeak_vectors vectors;
    uint32_t threads;
    double ratio;          /* topk, randomk: the share of values kept, over 0 and up to 1 */
    float threshold;       /* threshold: the least magnitude kept, over 0 */
    uint32_t bits;         /* quantize: 1 to 8 */
    uint32_t block;        /* quantize, ternary: values per scale; a multiple of 64, to 4096 */
    uint32_t rank;         /* powersgd: 1 to TRUEPEAK_MOST_RANK */
    uint32_t columns;      /* powersgd: the length of a row; 0 for a matrix that is near square */
    bool stochastic;       /* quantize, ternary: round at random, without bias */
    bool feedback;         /* add what one step lost to the next */
    float decay;           /* of that residual at each step, 0 to 1 */
    uint32_t warmup_steps; /* the first steps, which are sent uncompressed */
    uint32_t workers;      /* for truepeak_exchange() */
    uint32_t worker;       /* this one, from 0; each rounds with random numbers of its own */
    uint64_t seed;         /* the same on all workers */
    uint64_t reserved[8];
} truepeak_settings;

/* Start from these, so that your code still works when there are more settings. */
truepeak_settings truepeak_default_settings(truepeak_method method);

/* NULL, or a sentence that names what is wrong with the settings or the count. */
const char *truepeak_settings_fault(const truepeak_settings *settings, size_t count);

/* Encoding and decoding */

typedef struct truepeak_codec truepeak_codec;

/* Makes a codec for tensors of `count` values. */
truepeak_status truepeak_codec_create(const truepeak_settings *settings, size_t count,
                                      truepeak_codec **codec);
void truepeak_codec_destroy(truepeak_codec *codec);

/* The most bytes that one of its payloads can take. */
size_t truepeak_payload_capacity(const truepeak_codec *codec);

/* Encodes one step. With TRUEPEAK_NOT_FINITE there is still a payload to send, whose decoding
 * gives the same status, so that no worker is left waiting. */
truepeak_status truepeak_encode(truepeak_codec *codec, const float *values, size_t count,
                                void *payload, size_t capacity, size_t *payload_bytes);

/* Decodes a payload of any method, with the form and threads of `codec`, which may be NULL. */
truepeak_status truepeak_decode(const truepeak_codec *codec, const void *payload,
                                size_t payload_bytes, float *values, size_t count);

/* Adds `factor` times the decoded tensor to `values`. */
truepeak_status truepeak_decode_add(const truepeak_codec *codec, const void *payload,
                                    size_t payload_bytes, float factor, float *values,
                                    size_t count);

/* Checks a payload, and gives its method and its number of values. */
truepeak_status truepeak_payload_describe(const void *payload, size_t payload_bytes,
                                          truepeak_method *method, size_t *count);

/* State */

/* The residual of error feedback, or NULL where there is none. Valid until the next step. */
const float *truepeak_residual(const truepeak_codec *codec);

/* Undoes the last step, as when another worker's was not finite. Does nothing if that step failed
 * or is undone already. */
void truepeak_take_back(truepeak_codec *codec);

size_t truepeak_state_capacity(const truepeak_codec *codec);
truepeak_status truepeak_state_save(const truepeak_codec *codec, void *state, size_t capacity,
                                    size_t *state_bytes);

/* After this, a codec with the same settings gives the payloads that the saved one would have. A
 * codec of another method takes over the residual and the step. */
truepeak_status truepeak_state_restore(truepeak_codec *codec, const void *state,
                                       size_t state_bytes);

/* Exchanging */

typedef enum { TRUEPEAK_FP32_TERMS, TRUEPEAK_BF16_TERMS } truepeak_terms;

/* The trainer's collectives. Each returns whether it succeeded. */
typedef struct {
    /* An all-reduce in place. */
    bool (*sum)(void *context, void *terms, size_t count, truepeak_terms type);
    /* An all-gather of `bytes` from each worker. */
    bool (*gather)(void *context, const void *own, size_t bytes, void *all);
    void *context;
} truepeak_group;

/* Adds `from` to `into`, for a library whose all-reduce lacks the type. */
void truepeak_add_terms(truepeak_terms type, void *into, const void *from, size_t count);

/* The time of each phase of an exchange, and the bytes that this worker sent. */
typedef struct {
    double encode_seconds, wire_seconds;
    double decode_seconds; /* of the sum, or of the first payload that was gathered */
    double add_seconds;    /* of the other payloads */
    size_t payload_bytes;
} truepeak_times;

/* Sets `sum` to the sum of what all the workers sent. It may be `gradient` itself, which spares
 * dense fp32 a copy. If a step is not finite on one worker, all get TRUEPEAK_NOT_FINITE. After a
 * failure `sum` is undefined. `times` may be NULL. */
truepeak_status truepeak_exchange(truepeak_codec *codec, const truepeak_group *group,
                                  const float *gradient, float *sum, size_t count,
                                  truepeak_times *times);

/* Choosing */

typedef struct {
    double bytes_per_second; /* that a worker can send while it receives as many */
    double latency_seconds;
} truepeak_link;

/* A codec at one level, and what it was measured to cost. */
typedef struct {
    truepeak_settings settings;
    double encode_seconds, decode_seconds;
    double add_seconds; /* to add one more worker's payload */
    double payload_bytes;
    double error; /* as from truepeak_accumulated_error() */
} truepeak_option;

/* Writes the usual options, dense fp32 first, with the other settings of `base`. Returns their
 * number. */
size_t truepeak_list_options(const truepeak_settings *base,
                             truepeak_option options[TRUEPEAK_MOST_OPTIONS]);

/* Measures the options' costs, on a gradient of the size and kind that they will be used for. The
 * options take turns, so that noise affects all alike. For 25 MiB it takes a few seconds. */
truepeak_status truepeak_measure_options(truepeak_option *options, size_t option_count,
                                         const float *gradient, size_t count);

#define TRUEPEAK_ERROR_STEPS 1000

/* The L2 error of the sum of TRUEPEAK_ERROR_STEPS steps, relative to that sum. Each step is a part
 * of `gradient` plus fresh noise of the same size. */
truepeak_status truepeak_accumulated_error(const truepeak_settings *settings, const float *gradient,
                                           size_t count, double *error);

/* An exchange takes codec_seconds + messages * latency + wire_bytes / bandwidth. */
typedef struct {
    double codec_seconds, messages, wire_bytes;
    bool summed; /* by a ring all-reduce; otherwise it is gathered */
} truepeak_cost;

truepeak_cost truepeak_option_cost(const truepeak_option *option);
double truepeak_predict_seconds(const truepeak_option *option, truepeak_link link);

/* Signals from the training. One that is unknown is NAN. */
typedef struct {
    double loss, gradient_norm, learning_rate;
} truepeak_signals;

typedef struct truepeak_adapter truepeak_adapter;

/* Creates an adapter that chooses among measured options. The options must be the same on every
 * worker. The first is used at the start, and as the fallback. */
truepeak_status truepeak_adapter_create(const truepeak_option *options, size_t option_count,
                                        size_t count, double error_budget,
                                        truepeak_adapter **adapter);
void truepeak_adapter_destroy(truepeak_adapter *adapter);

/* The option in use, and its codec, which holds the residual. */
size_t truepeak_adapter_choice(const truepeak_adapter *adapter);
truepeak_codec *truepeak_adapter_codec(const truepeak_adapter *adapter);

/* Records this worker's observations, and may change the choice. All workers call it together, and
 * they vote through one small sum. `signals` may be NULL. So may `group`, where all workers observe
 * the same. */
truepeak_status truepeak_adapter_observe(truepeak_adapter *adapter, const truepeak_group *group,
                                         truepeak_link link, const truepeak_signals *signals);

/* Exchanges with the codec in use, and observes the link by its own timings. Occasionally it also
 * times a sum of up to 4 MiB. */
truepeak_status truepeak_adapter_exchange(truepeak_adapter *adapter, const truepeak_group *group,
                                          const float *gradient, float *sum, size_t count,
                                          const truepeak_signals *signals, truepeak_times *times);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
