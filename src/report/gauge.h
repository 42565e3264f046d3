/* One gauge in Prometheus's text format. */
#pragma once

#include "util/groups.h"
#include "util/properties.h"

/* It starts zeroed but for its name and help. */
typedef struct {
    const char *name; /* without the prefix "truepeak_" */
    const char *help;
    name_set label_sets;
    number_list values; /* one for each label set */
} gauge;

/* Labels from pairs, as in GAUGE_LABELS({"host", scalar_text(name)}). A value that is neither text
 * nor an integer is left empty. The caller frees the text. */
#define GAUGE_LABELS(...)                                                                          \
    gauge_labels((const property[]){__VA_ARGS__},                                                  \
                 sizeof((const property[]){__VA_ARGS__}) / sizeof(property))
char *gauge_labels(const property *pairs, size_t count);

/* Replaces any earlier value with the same labels. Ignores a value that is not finite. */
void gauge_set(gauge *self, const char *labels, double value);

/* Prints nothing for a gauge with no values. Frees what the gauge owns. */
void gauge_print(gauge *self, FILE *stream);
