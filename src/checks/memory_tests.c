/* What a test of memory shows beside its wrong bits: the errors that ECC hid from it, and memory
 * that it could not get. A GPU's own checks report its ECC errors. */
#include "checks/check.h"
#include "checks/gpu_facts.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>

/* Free memory moves a little while a test claims it. */
static const double least_covered_share = 0.9;
/* A share is of what is free, which on a busy machine may be too little to earn a pass. */
static const double least_required_share = 0.5;

typedef struct {
    double corrected, uncorrected; /* NAN where a counter could not be read */
    const char *module;
} ecc_rise;

static ecc_rise rise_on_host(const result *each)
{
    ecc_rise rise = {0};
    double most = 0;
    FOR_EACH (round, &each->rounds) {
        const measurement *measured = round->measured;
        if (measured->corrected_errors > most) {
            most = measured->corrected_errors;
            rise.module = measured->worst_module;
        }
        rise.corrected += measured->corrected_errors;
        rise.uncorrected += measured->uncorrected_errors;
    }
    /* A round that could not be read does not undo the errors of another. */
    rise.corrected = most > 0 ? fmax(most, rise.corrected) : rise.corrected;
    return rise;
}

static ecc_rise rise_on_gpu(const gpu_history *history)
{
    if (!history || !history->before || !history->after) {
        return (ecc_rise){NAN, NAN};
    }
    return (ecc_rise){history->after->ecc_corrected - history->before->ecc_corrected,
                      history->after->ecc_uncorrected - history->before->ecc_uncorrected};
}

static void check_coverage(const evidence *known, const result *each, check_output *out)
{
    const double covered_bytes = metric_number(each, METRIC_COVERED_BYTES);
    const double wanted_bytes = metric_number(each, METRIC_WANTED_BYTES);
    const double possible_bytes = metric_number(each, METRIC_POSSIBLE_BYTES);
    const bool too_little = known->judges_speed && each->description->required &&
                            covered_bytes < least_required_share * possible_bytes;
    if (!too_little && !(covered_bytes < least_covered_share * wanted_bytes)) {
        return;
    }
    add_finding_as(out, too_little ? FINDING_COULD_NOT_RUN : FINDING_SKIPPED,
                   too_little ? SEVERITY_NO_VERDICT : SEVERITY_WARN,
                   (finding_subject){NULL, each->device, result_on_cpu(each) ? MEMORY_PART : NULL},
                   "%s covered only %s of %s, since the rest was not free.", each->label,
                   bytes_label(covered_bytes).text,
                   bytes_label(too_little ? possible_bytes : wanted_bytes).text);
    set_action(out, "Stop whatever holds the memory, and run again.");
    mark_verdict(out, each, too_little ? VERDICT_INCONCLUSIVE : VERDICT_NONE);
}

static void report_corrected(ecc_rise rise, check_output *out)
{
    add_finding(out, FINDING_MEMORY_CORRECTED, (finding_subject){NULL, "cpu", MEMORY_PART},
                "The memory had %.0f corrected error%s during its test%s%s.", rise.corrected,
                plural_ending(rise.corrected),
                !rise.module          ? ""
                : rise.corrected == 1 ? ", on "
                                      : ", most of them on ",
                or_empty(rise.module));
    if (rise.module) {
        set_action(out, "Replace the module %s if another test adds more.", rise.module);
    }
}

static void check_memory_tests(const evidence *known, check_output *out)
{
    ecc_rise on_host = {0};
    FOR_EACH (each, &known->whole->results) {
        if (!each->traits.tests_memory || !result_measured(each)) {
            continue;
        }
        const ecc_rise rise = result_on_cpu(each)
                                  ? rise_on_host(each)
                                  : rise_on_gpu(run_gpu_history(known->whole, each->device));
        mark_metric(out, each, "ecc_corrected", scalar_whole(rise.corrected));
        mark_metric(out, each, "ecc_uncorrected", scalar_whole(rise.uncorrected));
        if (result_on_cpu(each) && rise.corrected > 0) {
            on_host.corrected += rise.corrected;
            on_host.module = on_host.module ? on_host.module : rise.module;
        }
        check_coverage(known, each, out);
    }
    if (on_host.corrected > 0) {
        report_corrected(on_host, out);
    }
}

const check memory_test_check = {.of_run = check_memory_tests, .needs = NEEDS_ROUNDS};
