/* A codec's internals, for the other parts of the library. */
#pragma once

#include "compress/method.h"

/* The state between steps. A step reads one of these and writes the other, so a failed step changes
 * nothing, and a successful one can be undone. */
typedef struct {
    uint64_t step;
    float *residual; /* NULL where this codec will never have one */
    float *carried;
    bool owes; /* the residual is in use */
} codec_state;

struct truepeak_codec {
    truepeak_settings settings;
    thread_team team;
    size_t count;
    size_t carried_count;
    size_t capacity;
    codec_state now, other;
    bool can_take_back;
    void *scratch;
    header *own;    /* the payload of an exchange */
    void *gathered; /* the payloads of all the workers */
    size_t scratch_bytes, gathered_bytes;
};

/* As truepeak_codec_create(), but the caller says whether it has room for a residual. */
truepeak_status truepeak_make_codec(const truepeak_settings *settings, size_t count,
                                    bool with_residual, truepeak_codec **codec);

/* Moves the residual and the step to another codec of the same size. */
void truepeak_hand_over(truepeak_codec *from, truepeak_codec *to);

/* The header of a full payload, with no checksum. */
void truepeak_lay_out(const truepeak_settings *settings, size_t count, header *head);

/* TRUEPEAK_NONE during the warm-up. */
truepeak_method truepeak_next_method(const truepeak_codec *codec);

/* Encodes a step, and prepares the next state without committing it. `job` has the values, the
 * payload and the sum. Returns whether the step is finite; if not, the body is undefined. */
bool truepeak_try_step(truepeak_codec *codec, encoding job);

/* Commits the next state. `sent` is NULL if no payload was made. */
void truepeak_commit_step(truepeak_codec *codec, const header *sent);

/* Reduces the payload to a header which says that its step was not finite. */
void truepeak_mark_not_finite(header *head);

/* Decodes a payload that is known to be valid. */
void truepeak_decode_trusted(const truepeak_codec *codec, const header *head, float factor,
                             bool add, float *values);
