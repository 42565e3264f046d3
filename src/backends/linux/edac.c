#include "backends/linux/edac.h"

#include "backends/cpu/procfs.h"
#include "backends/linux/sysfs.h"
#include "backends/linux/system_root.h"

#include <math.h>
#include <stdlib.h>

static double sum_counts(const string_list *controllers, const char *name)
{
    double sum = NAN;
    FOR_EACH (controller, controllers) {
        const double count = procfs_number("", "%s/%s", *controller, name);
        sum = isnan(count) ? sum : fmax(sum, 0) + count;
    }
    return sum;
}

edac_counts edac_read(void)
{
    char *sysfs = sysfs_folder();
    string_list controllers = sysfs_glob("%s/devices/system/edac/mc/mc[0-9]*", sysfs);
    /* A driver lists either modules or their ranks, with the same files. */
    string_list folders = sysfs_glob("%s/devices/system/edac/mc/mc[0-9]*/*[0-9]", sysfs);
    edac_counts counts = {sum_counts(&controllers, "ce_count"),
                          sum_counts(&controllers, "ue_count")};
    FOR_EACH (folder, &folders) {
        *LIST_ADD(&counts.modules) = (edac_module){sysfs_text("%s/dimm_label", *folder),
                                                   procfs_number("", "%s/dimm_ce_count", *folder),
                                                   procfs_number("", "%s/dimm_ue_count", *folder)};
    }
    string_list_free(&folders);
    string_list_free(&controllers);
    free(sysfs);
    return counts;
}

void edac_free(edac_counts *counts)
{
    FOR_EACH (module, &counts->modules) {
        free((void *)module->label);
    }
    free(counts->modules.items);
    *counts = (edac_counts){NAN, NAN};
}

static double rise(double before, double after)
{
    return after >= before ? after - before : NAN;
}

edac_counts edac_read_since(const edac_counts *before)
{
    static const edac_module unknown = {NULL, NAN, NAN};
    edac_counts counts = edac_read();
    counts.corrected = rise(before->corrected, counts.corrected);
    counts.uncorrected = rise(before->uncorrected, counts.uncorrected);
    for (size_t i = 0; i < counts.modules.count; i++) {
        edac_module *module = &counts.modules.items[i];
        const edac_module *earlier =
            before->modules.count == counts.modules.count ? &before->modules.items[i] : &unknown;
        module->corrected = rise(earlier->corrected, module->corrected);
        module->uncorrected = rise(earlier->uncorrected, module->uncorrected);
    }
    return counts;
}

const char *edac_worst_module(const edac_counts *counts)
{
    const char *worst = NULL;
    double most = 0;
    FOR_EACH (module, &counts->modules) {
        const double count = counts->uncorrected > 0 ? module->uncorrected : module->corrected;
        if (count > most) {
            worst = module->label;
            most = count;
        }
    }
    return counts->uncorrected > 0 || counts->corrected > 0 ? worst : NULL;
}
