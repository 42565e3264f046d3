/* The roofline chart: each workload at its arithmetic intensity, under the roofs of memory
 * bandwidth and of arithmetic. */
#include "report/case_cell.h"
#include "report/sections.h"
#include "util/dtype.h"
#include "util/names.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

/* Operations per byte. Each operand and result counts once, which is the least that any code could
 * move. */
static double intensity_of(const result *measured)
{
    const properties *metrics = &measured->metrics;
    const int named = name_index(dtype_names, property_text(&measured->params, "dtype"));
    if (measured->traits.is_decoder) {
        return property_number(metrics, "operations") / property_number(metrics, "moved_bytes");
    }
    if (measured->traits.roofline != ROOFLINE_PRODUCT || named < 0) {
        return property_number(metrics, "operations") /
               (property_number(metrics, "weight_bytes") +
                property_number(metrics, "activation_bytes"));
    }
    const char *size =
        property_text(property_string(metrics, "size") ? metrics : &measured->params, "size");
    char *rest = NULL;
    const double m = (double)strtoull(size, &rest, 10);
    const double n = (double)strtoull(rest + (*rest != '\0'), &rest, 10);
    const double k = (double)strtoull(rest + (*rest != '\0'), NULL, 10);
    const dtype operands = (dtype)named;
    const dtype product =
        text_is(measured->device, "cpu") ? dtype_accumulator(operands) : gpu_product_type(operands);
    return 2 * m * n * k /
           ((m + n) * k * (double)dtype_bytes(operands) + m * n * (double)dtype_bytes(product));
}

static double gflops_of(const result *measured)
{
    return measured->traits.roofline == ROOFLINE_PRODUCT
               ? measured->figure.value
               : property_number(&measured->metrics, "gflops");
}

/* The roof of arithmetic that the result shows for its type, or NAN. */
static double roof_of(const result *measured)
{
    if (measured->traits.roofline == ROOFLINE_PRODUCT) {
        return isnan(measured->peak.arithmetic) ? measured->peak.value : measured->peak.arithmetic;
    }
    /* A GPU multiplies a decoder's int8 weights in another type. */
    if (measured->traits.is_decoder &&
        (text_is(measured->device, "cpu") || !property_is(&measured->params, "dtype", "int8"))) {
        return measured->peak.arithmetic * gflops_of(measured) / measured->figure.value;
    }
    return measured->traits.roofline == ROOFLINE_ARITHMETIC && text_is(measured->device, "cpu")
               ? measured->figure.value
               : NAN;
}

static bool measures_main_memory(const result *measured)
{
    const char *level = property_string(&measured->metrics, "level");
    return measured->traits.roofline == ROOFLINE_BANDWIDTH && (!level || text_is(level, "memory"));
}

typedef struct {
    double bandwidth;
    double thinnest; /* the intensity of the product whose peak gave the bandwidth, or NAN */
    name_set types;
    number_list roofs;           /* in GFLOP/s, one for each type */
    LIST(const result *) points; /* the results that are drawn */
    double least, most;          /* the range of their intensities */
} roofline;

static void take_result(roofline *self, const result *measured)
{
    const double intensity = intensity_of(measured);
    /* The slope is the bandwidth that gave the least intense product its peak, so that the chart
     * agrees with that product's share. */
    if (measured->peak.bandwidth > 0 && (isnan(self->thinnest) || intensity < self->thinnest)) {
        self->bandwidth = measured->peak.bandwidth;
        self->thinnest = intensity;
    } else if (isnan(self->thinnest) && measures_main_memory(measured)) {
        self->bandwidth = fmax(self->bandwidth, measured->figure.value);
    }
    if (!isnan(roof_of(measured))) {
        const size_t type = name_set_add(&self->types, property_text(&measured->params, "dtype"));
        if (type == self->roofs.count) {
            *LIST_ADD(&self->roofs) = NAN;
        }
        self->roofs.items[type] = fmax(self->roofs.items[type], roof_of(measured));
    }
    if (intensity > 0 && gflops_of(measured) > 0) {
        *LIST_ADD(&self->points) = measured;
        self->least = fmin(self->least, intensity);
        self->most = fmax(self->most, intensity);
    }
}

/* Types with the same peak share one roof, since one line would hide the other. The last of them
 * gets a name that lists them all, and the others get NULL. */
static char *roof_name(const roofline *self, size_t type)
{
    string_list sharing = {0};
    size_t last = type;
    for (size_t i = 0; i < self->roofs.count; i++) {
        if (self->roofs.items[i] == self->roofs.items[type]) {
            string_list_add(&sharing, self->types.names.items[i]);
            last = i;
        }
    }
    char *types = string_list_join(&sharing, ", ");
    char *name = last == type ? format_string("%s roof", types) : NULL;
    free(types);
    string_list_free(&sharing);
    return name;
}

static void add_roofs(const roofline *self, chart *drawn)
{
    double least = self->least;
    double most = self->most;
    FOR_EACH (roof, &self->roofs) {
        least = fmin(least, *roof / self->bandwidth);
        most = fmax(most, *roof / self->bandwidth);
    }
    /* The roofs reach the ends of the axis, which are powers of ten. */
    const double left = fmin(1, pow(10, floor(log10(least / 1.5))));
    const double right = fmax(100, pow(10, ceil(log10(1.5 * most))));
    for (size_t i = 0; i < self->roofs.count; i++) {
        const double top = self->roofs.items[i];
        char *name = roof_name(self, i);
        if (name) {
            chart_add_point(drawn, name, STYLE_DASHED, left, left * self->bandwidth);
            chart_add_point(drawn, name, STYLE_DASHED, top / self->bandwidth, top);
            chart_add_point(drawn, name, STYLE_DASHED, right, top);
        }
        free(name);
    }
}

static chart draw(const roofline *self, const char *host, const char *device)
{
    char *title = format_string("Roofline of %s on %s", device, host);
    char *note = format_string("The slope is the memory bandwidth, %s GB/s. Each "
                               "operand counts once. A type with no known peak has no roof.",
                               figure_label(self->bandwidth).text);
    chart drawn = lines_chart(title, note, "FLOP a byte", "GFLOP/s");
    drawn.log_x = drawn.log_y = true;
    add_roofs(self, &drawn);
    /* The title names the device, so the key does not. */
    const size_t device_length = text_is(device, "cpu") ? 0 : strlen(device);
    FOR_EACH (point, &self->points) {
        char *name = case_without(*point, "batch");
        chart_add_point(&drawn, name + device_length, STYLE_DOTS, intensity_of(*point),
                        gflops_of(*point));
        free(name);
    }
    free(note);
    free(title);
    return drawn;
}

static void chart_device(const run *sealed, const char *host, const char *device,
                         chart_list *charts)
{
    roofline self = {.bandwidth = NAN, .thinnest = NAN, .least = NAN, .most = NAN};
    FOR_EACH (each, &sealed->results) {
        if (text_is(each->host, host) && text_is(each->device, device)) {
            take_result(&self, each);
        }
    }
    if (self.bandwidth > 0 && self.points.count > 0 && self.roofs.count > 0) {
        keep_chart(charts, draw(&self, host, device));
    }
    free((void *)self.points.items);
    free(self.roofs.items);
    name_set_free(&self.types);
}

/* Only the first host's CPU and its first GPU are drawn. */
void chart_roofline(const run *sealed, chart_list *charts)
{
    if (sealed->manifest.hosts.count == 0) {
        return;
    }
    const host_info *host = &sealed->manifest.hosts.items[0];
    chart_device(sealed, host->name, "cpu", charts);
    if (host->gpus.count > 0) {
        chart_device(sealed, host->name, host->gpus.items[0].device, charts);
    }
}
