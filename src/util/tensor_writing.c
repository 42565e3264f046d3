/* Writing tensors as safetensors or .npy. */
#include "util/alloc.h"
#include "util/file.h"
#include "util/tensor_file.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { ALIGNMENT_BYTES = 64, NPY_LEAD_BYTES = 10 };

static char *safetensors_header(const named_tensor *tensors, size_t count)
{
    text_stream header;
    FILE *stream = text_stream_open(&header);
    size_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        char *shape = dimensions_text(&tensors[i].shape);
        const size_t end = offset + dimensions_product(&tensors[i].shape) * sizeof(float);
        fprintf(stream,
                "%s\"%s\": {\"dtype\": \"F32\", \"shape\": %s, \"data_offsets\": [%zu, %zu]}%s",
                i ? ", " : "{", tensors[i].name, shape, offset, end, i + 1 == count ? "}" : "");
        offset = end;
        free(shape);
    }
    return text_stream_close(&header);
}

static char *npy_header(const named_tensor *tensor)
{
    char *shape = dimensions_text(&tensor->shape);
    char *header = format_string("{'descr': '<f4', 'fortran_order': False, 'shape': (%.*s,)}",
                                 (int)strlen(shape) - 2, shape + 1);
    free(shape);
    return header;
}

bool tensors_write(const char *path, const named_tensor *tensors, size_t count, error *problem)
{
    const char *ending = strrchr(path, '.');
    const bool npy = !ending || strcasecmp(ending, ".safetensors") != 0;
    char *bare = npy ? npy_header(tensors) : safetensors_header(tensors, count);
    const size_t lead_bytes = npy ? NPY_LEAD_BYTES : sizeof(uint64_t);
    const size_t padding = ALIGNMENT_BYTES - 1 - (lead_bytes + strlen(bare)) % ALIGNMENT_BYTES;
    char *header = format_string("%s%*s%c", bare, (int)padding, "", npy ? '\n' : ' ');
    free(bare);
    const uint64_t length = strlen(header);
    char lead[NPY_LEAD_BYTES] = "\x93NUMPY\x01";
    memcpy(npy ? lead + 8 : lead, &length, npy ? sizeof(uint16_t) : sizeof length);

    const size_t written = npy ? 1 : count;
    struct iovec *parts = allocate(2 + written, sizeof *parts);
    parts[0] = (struct iovec){lead, lead_bytes};
    parts[1] = (struct iovec){header, length};
    for (size_t i = 0; i < written; i++) {
        parts[2 + i] = (struct iovec){(void *)tensors[i].values,
                                      dimensions_product(&tensors[i].shape) * sizeof(float)};
    }
    const bool ok = file_write_output(path, parts, 2 + written, problem);
    free(parts);
    free(header);
    return ok;
}
