/* A run's figures beside those commonly quoted for other hardware. They give a sense of scale, and
 * never affect a verdict. */
#pragma once

#include "util/schema.h"

typedef struct {
    const char *work;
    const char *unit;
    double quoted; /* the geometric mean of the two ends of the quoted range */
    double quoted_low, quoted_high;
    size_t result; /* the run's best result of that work, or NO_INDEX */
    double value;  /* of that result */
    double ratio;
    const char *extra;
} quoted_row;

typedef struct {
    const char *name;
    const char *title;
    const char *source;
    LIST(quoted_row) rows;
    double geometric_mean; /* of the ratios */
    const char *extra;
} quoted_comparison;

/* One figure of data/quoted.json, with the params and metrics that a result must match. */
typedef struct {
    const char *work;
    const char *workload;
    properties params, metrics;
    const char *unit;
    double low, high;
} quoted_figure;

typedef struct {
    const char *name;
    const char *title;
    LIST(quoted_figure) figures;
} quoted_hardware;

extern const schema quoted_row_schema, quoted_comparison_schema, quoted_figure_schema,
    quoted_hardware_schema;

/* Reads the entry of data/quoted.json with that name. `found` holds nothing yet, and must be freed
 * even if this fails. */
bool find_quoted(const char *name, quoted_hardware *found, error *problem);
