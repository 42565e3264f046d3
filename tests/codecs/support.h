/* What the codec tests share. They use no test library, so that they cross-build with a compiler
 * alone. */
#pragma once

#include "truepeak/compress.h"
#include "util/alloc.h"
#include "util/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Ends the program where the condition is false, and says what was being tried. */
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
void expect(bool holds, const char *condition, const char *file, int line);
__attribute__((format(printf, 1, 2))) void trying(const char *format, ...);

typedef enum {
    NORMAL,
    HEAVY_TAILED,
    ASCENDING,
    DESCENDING,
    CONSTANT,
    ALL_ZERO,
    MOSTLY_ZERO,
    PERIODIC,
    FEW_VALUES,
    UNEVEN_ROWS,
    HUGE_VALUES,
    DENORMAL,
    INPUT_KINDS
} input_kind;

enum { METHODS = TRUEPEAK_POWERSGD + 1 };

/* The caller frees it. */
float *make_input(input_kind kind, size_t count, uint64_t seed);

truepeak_settings random_settings(truepeak_method method, random_source *source);

/* A codec with a payload buffer of exactly its capacity. */
typedef struct {
    truepeak_codec *codec;
    size_t count;
    unsigned char *payload;
    size_t bytes;
} sender;

sender open_sender(const truepeak_settings *settings, size_t count);
void close_sender(sender *self);
truepeak_status send_step(sender *self, const float *values);

/* The caller frees it. */
float *decoded_by(const sender *self);

bool same_bytes(const void *a, const void *b, size_t bytes);
bool same_payload(const sender *a, const sender *b);

/* The L2 distance, over the length of `exact`; 0 where they are equal. */
double relative_error(const float *found, const float *exact, size_t count);
