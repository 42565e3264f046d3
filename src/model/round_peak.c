#include "model/round_peak.h"

#include "util/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* OpenBLAS names its limit in its version. */
double library_thread_share(const result *self)
{
    static const char key[] = "MAX_THREADS=";
    const char *version = member_text(self->metrics, "library_version");
    const char *limit = strstr(version, key);
    double most = strstr(version, "SINGLE_THREADED") ? 1 : INFINITY;
    most = limit ? fmax(1, strtod(limit + strlen(key), NULL)) : most;
    return fmin(1, most / member_figure(json_object_get(self->description, "params"), "threads"));
}

bool result_has_round_peaks(const result *self)
{
    return self->ceiling != NO_RESULT || json_object_get(self->description, "operations_a_cycle");
}

static double value_in_pass(const run *self, size_t index, int64_t pass)
{
    const result *each = index < self->result_count ? &self->results[index] : NULL;
    for (size_t i = 0; each && each->status == STATUS_OK && i < each->round_count; i++) {
        if (each->rounds[i].pass == pass) {
            return each->rounds[i].value;
        }
    }
    return NAN;
}

double arithmetic_in_round(const run *self, const result *bounded, const round_record *round)
{
    if (bounded->ceiling == NO_RESULT) {
        return member_figure(bounded->description, "operations_a_cycle") *
               member_figure(json_object_get(round->event, "telemetry"), "clock") / 1000;
    }
    /* A network's ceiling is in GFLOP/s, and the network in images or tokens. */
    const double operations = member_figure(bounded->description, "operations");
    return value_in_pass(self, bounded->ceiling, round->pass) * library_thread_share(bounded) *
           (isnan(operations) ? 1 : bounded->work / operations);
}

double bandwidth_in_round(const run *self, const result *bounded, const round_record *round)
{
    return value_in_pass(self, bounded->read_ceiling, round->pass) * library_thread_share(bounded);
}

double peak_in_round(const run *self, const result *bounded, const round_record *round)
{
    const double arithmetic = arithmetic_in_round(self, bounded, round);
    if (bounded->read_ceiling == NO_RESULT) {
        return arithmetic;
    }
    const double fed = bandwidth_in_round(self, bounded, round) *
                       member_figure(bounded->description, "operations_a_byte");
    return isnan(arithmetic + fed) ? NAN : fmin(arithmetic, fed);
}
