/* Each workload at its operations a byte, under the roofs of memory and arithmetic. */
#include "report/case_cell.h"
#include "report/charts.h"
#include "util/alloc.h"
#include "util/dtype.h"
#include "util/json.h"
#include "util/names.h"
#include "util/units.h"
#include "workloads/gemm_shape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Counting each operand and result once, which is the least that any code could move. */
static double operations_a_byte(const json_t *result)
{
    const json_t *params = json_object_get(result, "params");
    const json_t *metrics = json_object_get(result, "metrics");
    const int type = name_index(dtype_names, member_text(params, "dtype"));
    if (!member_is(result, "workload", "gemm") || type < 0) {
        return member_figure(metrics, "operations") / (member_figure(metrics, "weight_bytes") +
                                                       member_figure(metrics, "activation_bytes"));
    }
    char *rest = NULL;
    const size_t m =
        strtoull(member_text(member_string(metrics, "size") ? metrics : params, "size"), &rest, 10);
    const size_t n = strtoull(rest + (*rest != '\0'), &rest, 10);
    const size_t k = strtoull(rest + (*rest != '\0'), NULL, 10);
    const gemm_shape shape = {(dtype)type, m, n, k};
    return gemm_operations(shape) / gemm_moved_bytes(shape, member_is(result, "device", "cpu")
                                                                ? dtype_accumulator(shape.type)
                                                                : gpu_product_type(shape.type));
}

static double gflops_of(const json_t *result)
{
    return member_is(result, "workload", "gemm")
               ? member_figure(result, "value")
               : member_figure(json_object_get(result, "metrics"), "gflops");
}

typedef struct {
    double bandwidth;
    double thinnest; /* the operations a byte of the product whose peak gave that; else NAN */
    json_t *roofs;   /* GFLOP/s by type */
    json_t *by_name;
    double least, most; /* operations a byte */
} roofline;

static void take_result(roofline *self, const json_t *result)
{
    const json_t *params = json_object_get(result, "params");
    const char *level = member_string(json_object_get(result, "metrics"), "level");
    const char *type = member_text(params, "dtype");
    const json_t *peak = json_object_get(result, "peak");
    const double intensity = operations_a_byte(result);
    const double roof =
        member_is(result, "workload", "gemm")
            ? member_figure(peak, json_object_get(peak, "arithmetic") ? "arithmetic" : "value")
        : member_is(result, "workload", "peak") && member_is(result, "device", "cpu")
            ? member_figure(result, "value")
            : NAN;
    /* A thin product must lie under the very slope that its share was taken from. */
    if (member_figure(peak, "bandwidth") > 0 &&
        (isnan(self->thinnest) || intensity < self->thinnest)) {
        self->bandwidth = member_figure(peak, "bandwidth");
        self->thinnest = intensity;
    } else if (isnan(self->thinnest) && member_is(result, "workload", "memory") &&
               (!level || strcmp(level, "memory") == 0)) {
        self->bandwidth = fmax(self->bandwidth, member_figure(result, "value"));
    }
    json_object_set_new(self->roofs, type, json_real(fmax(roof, member_figure(self->roofs, type))));
    if (intensity > 0 && gflops_of(result) > 0) {
        char *name = case_without(result, "batch");
        add_point(
            self->by_name,
            name + (member_is(result, "device", "cpu") ? 0 : strlen(member_text(result, "device"))),
            "dots", intensity, gflops_of(result));
        self->least = fmin(self->least, intensity);
        self->most = fmax(self->most, intensity);
        free(name);
    }
}

/* Types with the same peak share a roof, since one line would hide the other. */
static char *roof_name(json_t *roofs, const json_t *roof)
{
    char *name = NULL;
    const char *type = NULL;
    json_t *other = NULL;
    json_object_foreach (roofs, type, other) {
        if (json_equal(other, roof)) {
            append_item(&name, ", ", type);
        }
    }
    append_string(&name, " roof");
    return name;
}

static void chart_device(const json_t *record, const char *host, const char *place, json_t *charts)
{
    const json_t *results = json_object_get(record, "results");
    roofline self = {NAN, NAN, json_object(), json_object(), NAN, NAN};
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *each = json_array_get(results, i);
        if (member_is(each, "host", host) && member_is(each, "device", place)) {
            take_result(&self, each);
        }
    }
    json_t *series = json_object();
    const char *type = NULL;
    json_t *roof = NULL;
    json_object_foreach (self.roofs, type, roof) {
        self.least = fmin(self.least, json_real_value(roof) / self.bandwidth);
        self.most = fmax(self.most, json_real_value(roof) / self.bandwidth);
    }
    /* Powers of ten, where the axis ends. */
    const double left = fmin(1, pow(10, floor(log10(self.least / 1.5))));
    const double right = fmax(100, pow(10, ceil(log10(1.5 * self.most))));
    json_object_foreach (self.roofs, type, roof) {
        const double top = json_real_value(roof);
        char *name = roof_name(self.roofs, roof);
        json_object_del(series, name);
        add_point(series, name, "dashed", left, left * self.bandwidth);
        add_point(series, name, "dashed", top / self.bandwidth, top);
        add_point(series, name, "dashed", right, top);
        free(name);
    }
    if (self.bandwidth > 0 && json_object_size(self.by_name) > 0 && json_object_size(series) > 0) {
        json_object_update(series, self.by_name);
        json_array_append_new(
            charts,
            json_pack("{ss so so ss ss sb sb so}", "kind", "lines", "title",
                      json_sprintf("Roofline of %s on %s", place, host), "note",
                      json_sprintf("The slope is the memory bandwidth, %s GB/s. Each "
                                   "operand counts once. A type with no known peak has no roof.",
                                   figure_label(self.bandwidth).text),
                      "x", "FLOP a byte", "y", "GFLOP/s", "log_x", true, "log_y", true, "series",
                      json_values(series)));
    }
    json_decref(series);
    json_decref(self.by_name);
    json_decref(self.roofs);
}

/* The first host's CPU and its first GPU stand for all. */
void chart_roofline(const json_t *record, json_t *charts)
{
    const json_t *host = json_array_get(hosts_of(record), 0);
    const char *card = member_string(json_array_get(json_object_get(host, "gpus"), 0), "device");
    chart_device(record, member_text(host, "name"), "cpu", charts);
    if (card) {
        chart_device(record, member_text(host, "name"), card, charts);
    }
}
