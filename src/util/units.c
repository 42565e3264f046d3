#include "util/units.h"

#include "util/alloc.h"
#include "util/names.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const char *name;
    double factor;
} unit_factor;

static const unit_factor byte_units[] = {
    {"", 1},       {"B", 1},        {"K", 0x1p10},   {"KiB", 0x1p10}, {"kB", 1e3},
    {"M", 0x1p20}, {"MiB", 0x1p20}, {"MB", 1e6},     {"G", 0x1p30},   {"GiB", 0x1p30},
    {"GB", 1e9},   {"T", 0x1p40},   {"TiB", 0x1p40}, {"TB", 1e12},    {0},
};

static const unit_factor time_units[] = {
    {"", 1},  {"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"μs", 1e-6}, {"ms", 1e-3},
    {"s", 1}, {"sec", 1},   {"m", 60},    {"min", 60},  {"h", 3600},  {0},
};

static double find_factor(const unit_factor *units, const char *name)
{
    for (; units->name; units++) {
        if (strcasecmp(units->name, name) == 0) {
            return units->factor;
        }
    }
    return 0;
}

bool parse_count(const char *text, int64_t lowest, int64_t highest, int64_t *count, error *problem)
{
    char *end = NULL;
    errno = 0;
    const long long number = strtoll(text, &end, 10);
    if (end == text || *end) {
        return FAIL(problem, ERROR_INPUT, "'%.60s' is not a whole number", text);
    }
    if (number < lowest) {
        return FAIL(problem, ERROR_INPUT, "%.60s is too small; the least is %" PRId64, text,
                    lowest);
    }
    if (errno == ERANGE || number > highest) {
        return FAIL(problem, ERROR_INPUT, "%.60s is too large; the most is %" PRId64, text,
                    highest);
    }
    *count = number;
    return true;
}

bool parse_quantity(const char *text, double *number, const char **unit, error *problem)
{
    char *end = NULL;
    *number = strtod(text, &end);
    /* strtod() also reads "nan", "inf" and hexadecimal. */
    if (end == text || strspn(text, "+-0123456789.eE") < (size_t)(end - text)) {
        return FAIL(problem, ERROR_INPUT, "'%.60s' is not a number", text);
    }
    if (*end == ',' && isdigit((unsigned char)end[1])) {
        return FAIL(problem, ERROR_INPUT,
                    "'%.60s' has a comma; use a decimal point, and no separator of thousands",
                    text);
    }
    if (*number <= 0) {
        return FAIL(problem, ERROR_INPUT, "%.60s is zero or negative; it must be positive", text);
    }
    if (isinf(*number)) {
        return FAIL(problem, ERROR_INPUT, "%.60s is too large", text);
    }
    *unit = end + strspn(end, " \t");
    return true;
}

bool parse_bytes(const char *text, int64_t *bytes, error *problem)
{
    double number = 0;
    const char *unit = NULL;
    if (!parse_quantity(text, &number, &unit, problem)) {
        return false;
    }
    const double factor = find_factor(byte_units, unit);
    if (factor == 0) {
        return FAIL(problem, ERROR_INPUT,
                    "'%.60s' has an unknown unit; use K, M, G, KiB, MiB, GiB, kB, MB or GB", text);
    }
    const double total = number * factor;
    if (total > (double)LARGEST_COUNT) {
        return FAIL(problem, ERROR_INPUT, "%.60s is too large; it must be under 8 PiB", text);
    }
    if (total < 1 || (factor == 1 && total != floor(total))) {
        return FAIL(problem, ERROR_INPUT, "%.60s is not a whole number of bytes", text);
    }
    *bytes = llround(total);
    return true;
}

bool parse_seconds(const char *text, double *seconds, error *problem)
{
    const double year_seconds = 365 * 24 * 3600.0;
    double number = 0;
    const char *unit = NULL;
    if (!parse_quantity(text, &number, &unit, problem)) {
        return false;
    }
    const double factor = find_factor(time_units, unit);
    if (factor == 0) {
        return FAIL(problem, ERROR_INPUT, "'%.60s' has an unknown unit; use us, ms, s, m or h",
                    text);
    }
    if (number * factor > year_seconds) {
        return FAIL(problem, ERROR_INPUT, "%.60s is too large; the most is a year", text);
    }
    *seconds = number * factor;
    return true;
}

static bool is_zero(const char *text)
{
    return *text == '0' && !isdigit((unsigned char)text[strspn(text, "0.")]);
}

bool parse_latency(const char *text, double *seconds, error *problem)
{
    *seconds = 0;
    return is_zero(text) ||
           (parse_seconds(text, seconds, problem) &&
            (text[strspn(text, "+-0123456789.eE ")] ||
             FAIL(problem, ERROR_INPUT, "%.60s needs a unit, as in 50us or 2ms", text)));
}

bool parse_share(const char *text, double *share, error *problem)
{
    const char *unit = "";
    *share = 0;
    if (!is_zero(text) && !parse_quantity(text, share, &unit, problem)) {
        return false;
    }
    *share /= *unit ? 100 : 1;
    return !*unit || strcmp(unit, "%") == 0 ||
           FAIL(problem, ERROR_INPUT, "'%.60s' is not a number such as 0.05 or 5%%", text);
}

bool parse_link_rate(const char *text, double *bytes_per_second, error *problem)
{
    static const char prefixes[] = "kmgt";
    static const char *const in_bits[] = {"bit", "bits", "bit/s", "bits/s", "b",
                                          "b/s", "bps",  "bE",    NULL};
    double number = 0;
    const char *unit = NULL;
    if (!parse_quantity(text, &number, &unit, problem)) {
        return false;
    }
    const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
    unit += prefix != NULL;
    /* Only its case tells Gb/s from GB/s. */
    const bool bytes =
        strcmp(unit, "B/s") == 0 || strcmp(unit, "Bps") == 0 || strcmp(unit, "B") == 0;
    if (!bytes && name_index(in_bits, unit) < 0) {
        return FAIL(
            problem, ERROR_INPUT,
            "'%.60s' is not a rate; give bits or bytes a second, as in 200Mbit, 10Gbit or 25GB/s",
            text);
    }
    *bytes_per_second =
        number * pow(1000, prefix ? (double)(prefix - prefixes + 1) : 0) / (bytes ? 1 : 8);
    return (*bytes_per_second >= 1 && *bytes_per_second <= 1e15) ||
           FAIL(problem, ERROR_INPUT, "no link has a rate of %.60s", text);
}

static const label unknown_label = {"unknown"};

label link_rate_label(double bytes_per_second)
{
    static const char *const names[] = {"bit", "kbit", "Mbit", "Gbit", "Tbit"};
    if (isnan(bytes_per_second)) {
        return unknown_label;
    }
    double bits = 8 * bytes_per_second;
    size_t scale = 0;
    for (; bits >= 1000 && scale + 1 < COUNT_OF(names); scale++) {
        bits /= 1000;
    }
    label result;
    snprintf(result.text, sizeof result.text, "%.4g%s", bits, names[scale]);
    return result;
}

label bytes_label(double bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (isnan(bytes)) {
        return unknown_label;
    }
    size_t scale = 0;
    for (; bytes >= 1024 && scale + 1 < COUNT_OF(names); scale++) {
        bytes /= 1024;
    }
    label result;
    snprintf(result.text, sizeof result.text, "%.4g %s", bytes, names[scale]);
    return result;
}

label figure_label(double value)
{
    if (isnan(value)) {
        return unknown_label;
    }
    label result;
    const double size = fabs(value);
    if (size >= 1e-3 && size < 1e12) {
        const int decimals = (int)fmax(0, 3 - floor(log10(size)));
        snprintf(result.text, sizeof result.text, "%.*f", decimals, value);
    } else {
        snprintf(result.text, sizeof result.text, "%.3g", value);
    }
    return result;
}
