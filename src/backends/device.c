#include "backends/device.h"

#include "util/alloc.h"

#include <string.h>

static const device_ops *const back_ends[] = {&cpu_device_ops, &cuda_device_ops,
                                              &opencl_device_ops};

bool device_open(const char *name, const json_t *placement, device **opened, error *problem)
{
    for (size_t i = 0; i < COUNT_OF(back_ends); i++) {
        if (strcmp(name, back_ends[i]->name) == 0) {
            return back_ends[i]->open(placement, opened, problem);
        }
    }
    return FAIL(problem, ERROR_UNSUPPORTED, "there is no back end for the device '%s'", name);
}
