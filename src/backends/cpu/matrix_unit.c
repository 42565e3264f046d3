#include "backends/cpu/matrix_unit.h"

#include "kernels/peak.h"
#include "model/metrics.h"
#include "util/alloc.h"

#include <stdlib.h>

void note_unused_matrix_unit(const decoder_kernel *kernel, isa cap, properties *metrics)
{
    const peak_kernel *widest = peak_widest_kernel(kernel->type, cap);
    if (widest && peak_uses_matrix_unit(widest) && !kernel->configure_tiles) {
        char *reason = format_string("truepeak's %s kernels leave this CPU's matrix unit unused",
                                     dtype_names[kernel->type]);
        property_set(metrics, metric_name(METRIC_UNIT_UNUSED), scalar_text(reason));
        free(reason);
    }
}
