/* Numbers as table cells. An unknown number leaves its cell empty. */
#pragma once

#include "report/page.h"
#include "util/schema.h"
#include "util/units.h"

/* The formatted text, unless `value` is unknown. */
__attribute__((format(printf, 4, 5))) void add_known(page *out, double value, tone shade,
                                                     const char *format, ...);

void add_figure(double value, page *out);
void add_percentage(double share, page *out);

/* The percentile at `share` of that many samples, or "few samples" where they are too few. */
void add_percentile(double value, double share, double samples, page *out);

/* A whole number; 0 where it is unknown. */
void add_count(double count, page *out);

/* "none" where either end is unknown. */
void add_interval(double low, double high, page *out);

/* A number with every digit. */
void add_exact(double value, page *out);

/* A cell for each remaining column of the current row, from the member whose key in the schema is
 * the column's title. Numbers have every digit. An unset member that JSON would leave out, or write
 * as null, gives an empty cell. */
void add_members(const schema *of, const void *item, page *out);

/* For a sentence: the formatted text, or "unknown" where `value` is. */
__attribute__((format(printf, 2, 3))) label known_label(double value, const char *format, ...);

/* For printing a count that a damaged run may lack: 0 where it is unknown or out of range. */
long long whole_number(double count);
