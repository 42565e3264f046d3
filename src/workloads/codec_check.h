/* Checks a decoded tensor against what its method promises, with none of the library's code. */
#pragma once

#include "truepeak/compress.h"
#include "util/error.h"

/* `decoded` holds the tensor `copies` times over, which is 1 or 2. Also gives the relative L2
 * error. */
bool check_decoded(const truepeak_settings *settings, const float *input, const float *decoded,
                   float copies, size_t count, double *relative_error, error *problem);

/* Sets `*corrected` to the input plus the codec's residual, which its next step encodes; or to NULL
 * where there is no residual. The caller frees it with cpu_release_pages(). */
bool add_residual(const truepeak_codec *codec, const float *input, size_t count, float **corrected,
                  error *problem);
