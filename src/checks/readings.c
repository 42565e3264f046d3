#include "checks/readings.h"

#include "commands/soak/checks.h"
#include "commands/versus/checks.h"
#include "model/gpu.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"

#include <math.h>
#include <stdlib.h>

/* A card raises a hardware slowdown for a moment whenever it changes its clocks. */
enum { LEAST_THROTTLED_SAMPLES = 3 };
enum { FIRST_IDLE_STATE = 3 };

const json_t *card_readings(const run *whole, const char *device)
{
    return json_object_get(whole->readings, device);
}

static const json_t *samples_of(const run *whole, const char *device)
{
    return json_object_get(card_readings(whole, device), "samples");
}

bool card_is_lost(const run *whole, const char *device)
{
    return json_is_true(json_object_get(card_readings(whole, device), "lost"));
}

/* Inside a container NVML gives the host's process ids, so ours can only be told by counting: we
 * have none on the card before the run, and one during it. A slice's count is the whole card's. */
bool card_is_shared(const run *whole, const char *device)
{
    const json_t *samples = samples_of(whole, device);
    size_t crowded = 0;
    /* Contenders that wait keep their hold on the card, and so does NCCL in a cluster's soak. */
    for (size_t i = 0; !run_is_race(whole) && !run_is_soak(whole) && i < json_array_size(samples);
         i++) {
        crowded += member_integer(json_array_get(samples, i), "processes") > 1;
    }
    return !json_is_true(json_object_get(run_card(whole, device), "mig")) &&
           (member_integer(json_object_get(card_readings(whole, device), "before"), "processes") >
                0 ||
            10 * crowded > json_array_size(samples));
}

double throttled_share(const run *whole, const char *device, int64_t reasons)
{
    const json_t *samples = samples_of(whole, device);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(samples); i++) {
        count += (member_integer(json_array_get(samples, i), "throttle_reasons") & reasons) != 0;
    }
    return count >= LEAST_THROTTLED_SAMPLES ? (double)count / (double)json_array_size(samples) : 0;
}

double highest_sample(const run *whole, const char *device, const char *signal)
{
    const json_t *samples = samples_of(whole, device);
    double highest = NAN;
    for (size_t i = 0; i < json_array_size(samples); i++) {
        const json_t *sample = json_array_get(samples, i);
        if (member_integer(sample, "pstate") < FIRST_IDLE_STATE) {
            highest = fmax(highest, member_figure(sample, signal));
        }
    }
    return highest;
}

double sample_during(const run *whole, const result *each, const char *signal)
{
    const json_t *samples = samples_of(whole, result_device(each));
    double *values = allocate(json_array_size(samples), sizeof *values);
    size_t count = 0;
    size_t round = 0;
    for (size_t i = 0; i < json_array_size(samples) && round < each->round_count;) {
        const json_t *window = json_object_get(each->rounds[round].event, "window");
        const double at = member_figure(json_array_get(samples, i), "at");
        if (at > json_number_value(json_array_get(window, 1))) {
            round++;
            continue;
        }
        if (at >= json_number_value(json_array_get(window, 0))) {
            values[count++] = member_figure(json_array_get(samples, i), signal);
        }
        i++;
    }
    const double middle = percentile(values, count, 0.5);
    free(values);
    return middle;
}

size_t nvlinks_up(const json_t *holder)
{
    const json_t *ends = json_object_get(holder, "nvlinks");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(ends); i++) {
        count += json_is_string(json_array_get(ends, i));
    }
    return count;
}

size_t nvlinks_of_siblings(const run *whole, const json_t *card)
{
    const json_t *cards = run_cards(whole);
    size_t most = 0;
    for (size_t i = 0; i < json_array_size(cards); i++) {
        const json_t *other = json_array_get(cards, i);
        if (member_is(other, "name", member_text(card, "name")) && nvlinks_up(other) > most) {
            most = nvlinks_up(other);
        }
    }
    return most;
}

char *describe_degraded_pcie(const run *whole, const json_t *card)
{
    const json_t *expected = json_object_get(card, "expected_pcie");
    const double generation = highest_sample(whole, member_text(card, "device"), "pcie_generation");
    const double lanes = highest_sample(whole, member_text(card, "device"), "pcie_width");
    if (!(generation < member_figure(expected, "generation") ||
          lanes < member_figure(expected, "lanes"))) {
        return NULL;
    }
    return format_string("PCIe %.0f.0 x%.0f under load, and should be %.0f.0 x%.0f", generation,
                         lanes, member_figure(expected, "generation"),
                         member_figure(expected, "lanes"));
}

char *device_label(const run *whole, const char *device)
{
    const json_t *card = run_card(whole, device);
    return card ? card_label(card) : format_string("%s", device);
}

const char *card_to_blame(const run *whole, const result *each, const bool *faulty)
{
    const char *peer = member_string(each->description, "peer");
    long lead = 0;
    for (size_t i = 0; peer && i < whole->result_count; i++) {
        const result *other = &whole->results[i];
        lead += faulty[i]
                    ? result_involves(other, peer) - result_involves(other, result_device(each))
                    : 0;
    }
    return lead > 0 ? peer : result_device(each);
}
