#include "report/gauge.h"

#include "util/text.h"

#include <math.h>
#include <stdlib.h>

static void print_escaped(const char *text, FILE *stream)
{
    char *printable = text_printable(text);
    for (const char *at = printable; *at; at++) {
        if (*at == '\\' || *at == '"') {
            fputc('\\', stream);
        }
        fputc(*at, stream);
    }
    free(printable);
}

char *gauge_labels(const property *pairs, size_t count)
{
    text_stream labels;
    FILE *stream = text_stream_open(&labels);
    for (size_t i = 0; i < count; i++) {
        fprintf(stream, "%s%s=\"", i ? "," : "", pairs[i].name);
        if (pairs[i].value.kind == SCALAR_INTEGER) {
            fprintf(stream, "%lld", (long long)pairs[i].value.integer);
        } else {
            print_escaped(or_empty(scalar_string(pairs[i].value)), stream);
        }
        fputc('"', stream);
    }
    return text_stream_close(&labels);
}

void gauge_set(gauge *self, const char *labels, double value)
{
    if (!isfinite(value)) {
        return;
    }
    const size_t index = name_set_add(&self->label_sets, labels);
    if (index < self->values.count) {
        self->values.items[index] = value;
    } else {
        *LIST_ADD(&self->values) = value;
    }
}

void gauge_print(gauge *self, FILE *stream)
{
    if (self->values.count > 0) {
        fprintf(stream, "# HELP truepeak_%s %s\n# TYPE truepeak_%s gauge\n", self->name, self->help,
                self->name);
    }
    for (size_t i = 0; i < self->values.count; i++) {
        const char *labels = self->label_sets.names.items[i];
        fprintf(stream, "truepeak_%s%s%s%s %.15g\n", self->name, *labels ? "{" : "", labels,
                *labels ? "}" : "", self->values.items[i]);
    }
    free(self->values.items);
    name_set_free(&self->label_sets);
}
