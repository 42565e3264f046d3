/* Numbers with units, read and written the same in every locale. */
#pragma once

#include "util/error.h"

#include <stdint.h>

/* The largest whole number that every JSON reader holds exactly. */
#define LARGEST_COUNT ((INT64_C(1) << 53) - 1)

/* A whole number from `lowest` to `highest`. */
bool parse_count(const char *text, int64_t lowest, int64_t highest, int64_t *count, error *problem);

/* A positive size. K, M, G, T and KiB, MiB, ... are binary; kB, MB, ... are decimal. */
bool parse_bytes(const char *text, int64_t *bytes, error *problem);

/* A positive time in us, ms, s, m or h; seconds where there is no unit. */
bool parse_seconds(const char *text, double *seconds, error *problem);

/* The same, but it may be 0, and otherwise needs its unit. */
bool parse_latency(const char *text, double *seconds, error *problem);

/* A number that is 0 or more, such as 0.05 or 5%. */
bool parse_share(const char *text, double *share, error *problem);

/* A rate in bits or bytes a second, with a decimal prefix: 200Mbit, 10Gb/s, 25GB/s. */
bool parse_link_rate(const char *text, double *bytes_per_second, error *problem);

/* A positive decimal number; `*unit` is left at what follows it, blanks skipped. */
bool parse_quantity(const char *text, double *number, const char **unit, error *problem);

/* A short string returned by value, for use as an argument: `bytes_label(n).text`. Each function
 * below gives "unknown" for NAN. */
typedef struct {
    char text[40];
} label;

/* "16 KiB", "1.5 GiB". */
label bytes_label(double bytes);

/* "200Mbit". */
label link_rate_label(double bytes_per_second);

/* Four significant digits with no exponent where that is readable: "1.723", "228.4", "19500". */
label figure_label(double value);
