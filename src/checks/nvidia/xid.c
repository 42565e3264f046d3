/* Reports each Xid error that the driver raised, once for each GPU. */
#include "checks/check.h"
#include "util/text.h"

typedef struct {
    const char *meaning;
    int number;
    bool from_software; /* a program caused it, so it only warns */
} xid_type;

static const xid_type xid_types[] = {
    {"a fault in a kernel", 13, true},
    {"a kernel's use of a bad address", 31, true},
    {"a program's fault, from which the GPU recovered", 43, true},
    {"the clean-up after a program that was stopped", 45, true},
    {"an uncorrectable ECC error", 48},
    {"a row of memory marked for remapping", 63},
    {"a failure to remap a row of memory", 64},
    {"an NVLink error", 74},
    {"that the GPU has fallen off the bus", 79},
    {"a high rate of corrected ECC errors", 92},
    {"an ECC error that was contained", 94},
    {"an ECC error that was not contained", 95},
    {"a time-out of the GPU's firmware", 119},
    {"an error in the GPU's firmware", 120},
};

static void report_xid(const part *gpu, double number, check_output *out)
{
    xid_type type = {0};
    for (size_t i = 0; i < COUNT_OF(xid_types); i++) {
        type = xid_types[i].number == number ? xid_types[i] : type;
    }
    add_gpu_finding(out, FINDING_XID, type.from_software ? SEVERITY_WARN : SEVERITY_FAIL, gpu,
                    "raised Xid %.0f during the run%s%s. The kernel's log has the details; "
                    "nvidia-bug-report.sh collects what the vendor will ask for.",
                    number, type.meaning ? ", which means " : "", or_empty(type.meaning));
}

static void check_xids(const evidence *known, const part *gpu, check_output *out)
{
    (void)known;
    const number_list *xids = &gpu->history->driver_errors;
    for (size_t i = 0; i < xids->count; i++) {
        size_t first = 0;
        while (first < i && xids->items[first] != xids->items[i]) {
            first++;
        }
        if (first == i) {
            report_xid(gpu, xids->items[i], out);
        }
    }
}

const check xid_check = {.of_part = check_xids, .kind = PART_GPU, .needs = NEEDS_FACTS};
