#include "util/tensor_file.h"

#include "util/alloc.h"
#include "util/json.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEAD_BYTES = 12, LARGEST_HEADER_BYTES = 100 << 20, CHUNK = 4096 };

static const char npy_magic[] = "\x93NUMPY";

/* The last of each row is its name in a .npy file, less the byte order. */
static const struct {
    const char *name;
    size_t bytes;
    const char *in_npy;
} types[] = {{"F64", 8, "f8"}, {"F32", 4, "f4"}, {"BF16", 2, "-"},
             {"F16", 2, "f2"}, {"I64", 8, "i8"}, {"I32", 4, "i4"}};
enum { FIRST_INTEGER_TYPE = 4 };

/* For the floating-point types this is their dtype. */
static size_t type_index(const stored_tensor *tensor)
{
    size_t index = 0;
    while (index < COUNT_OF(types) && strcmp(types[index].name, tensor->type) != 0) {
        index++;
    }
    return index;
}

bool tensor_is_floating(const stored_tensor *tensor)
{
    return type_index(tensor) < FIRST_INTEGER_TYPE;
}

bool tensor_is_integer(const stored_tensor *tensor)
{
    return !tensor_is_floating(tensor) && type_index(tensor) < COUNT_OF(types);
}

/* SIZE_MAX where it overflows. */
size_t dimensions_product(const dimensions *shape)
{
    size_t product = 1;
    for (size_t i = 0; i < shape->count; i++) {
        if (__builtin_mul_overflow(product, shape->sizes[i], &product)) {
            return SIZE_MAX;
        }
    }
    return product;
}

char *dimensions_text(const dimensions *shape)
{
    text_stream text;
    FILE *stream = text_stream_open(&text);
    fputc('[', stream);
    for (size_t i = 0; i < shape->count; i++) {
        fprintf(stream, "%s%zu", i ? ", " : "", shape->sizes[i]);
    }
    fputc(']', stream);
    return text_stream_close(&text);
}

static bool read_exactly(int descriptor, void *to, size_t bytes, uint64_t at, error *problem)
{
    for (size_t done = 0; done < bytes;) {
        const ssize_t got = pread(descriptor, (char *)to + done, bytes - done, (off_t)(at + done));
        if (got <= 0) {
            return FAIL(problem, ERROR_INPUT, "%s",
                        got ? strerror(errno) : "the file is cut short");
        }
        done += (size_t)got;
    }
    return true;
}

static stored_tensor *add_tensor(tensor_file *file, const char *name)
{
    file->tensors = grow(file->tensors, file->count, sizeof *file->tensors);
    file->tensors[file->count].name = copy_string(name);
    return &file->tensors[file->count++];
}

static bool is_size(const json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= 0;
}

static bool read_entry(const json_t *entry, uint64_t data_start, stored_tensor *tensor)
{
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    bool sound = json_is_array(shape) && json_array_size(shape) <= MOST_DIMENSIONS &&
                 is_size(json_array_get(offsets, 0)) && is_size(json_array_get(offsets, 1));
    for (size_t i = 0; sound && i < json_array_size(shape); i++) {
        sound = is_size(json_array_get(shape, i));
        tensor->shape.sizes[tensor->shape.count++] =
            (size_t)json_integer_value(json_array_get(shape, i));
    }
    snprintf(tensor->type, sizeof tensor->type, "%s", member_text(entry, "dtype"));
    tensor->start_byte = data_start + (uint64_t)json_integer_value(json_array_get(offsets, 0));
    tensor->end_byte = data_start + (uint64_t)json_integer_value(json_array_get(offsets, 1));
    return sound;
}

static bool parse_safetensors(tensor_file *file, const char *header, size_t length, error *problem)
{
    json_t *entries = NULL;
    const char *name = NULL;
    json_t *entry = NULL;
    bool ok = json_parse(header, length, &entries, problem) || FAIL_WITHIN(problem, "its header");
    json_object_foreach (entries, name, entry) {
        ok = ok &&
             (strcmp(name, "__metadata__") == 0 ||
              read_entry(entry, sizeof(uint64_t) + length, add_tensor(file, name)) ||
              FAIL(problem, ERROR_INPUT, "tensor '%.200s' has no valid shape and offsets", name));
    }
    json_decref(entries);
    return ok;
}

/* What follows 'KEY': in the header of a .npy file, or "". */
static const char *npy_value(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " '\"(") : "";
}

static bool parse_npy(tensor_file *file, const char *header, uint64_t data_start, error *problem)
{
    stored_tensor *tensor = add_tensor(file, "");
    const char *type = npy_value(header, "descr");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (*type == '<' && strncmp(type + 1, types[i].in_npy, 2) == 0) {
            snprintf(tensor->type, sizeof tensor->type, "%s", types[i].name);
        }
    }
    const char *at = npy_value(header, "shape");
    for (char *end = NULL; *at >= '0' && *at <= '9' && tensor->shape.count < MOST_DIMENSIONS;
         at = end + strspn(end, "L, ")) {
        tensor->shape.sizes[tensor->shape.count++] = strtoull(at, &end, 10);
    }
    if (!*tensor->type || *at != ')') {
        return FAIL(
            problem, ERROR_INPUT,
            "it must hold float16, float32, float64, int32 or int64, little-endian, not '%.4s'",
            type);
    }
    tensor->start_byte = data_start;
    tensor->end_byte =
        data_start + (uint64_t)fmin(0x1p62, (double)dimensions_product(&tensor->shape) *
                                                (double)types[type_index(tensor)].bytes);
    return *npy_value(header, "fortran_order") != 'T' ||
           FAIL(problem, ERROR_INPUT,
                "it is in Fortran order; save numpy.ascontiguousarray() of it");
}

static bool explain_other_kind(const char *lead, error *problem)
{
    if (strncmp(lead, "version http", LEAD_BYTES) == 0) {
        return FAIL(problem, ERROR_INPUT, "it is only a Git LFS pointer; run `git lfs pull`");
    }
    return FAIL(problem, ERROR_INPUT, "it is neither safetensors nor .npy%s",
                strncmp(lead, "PK", 2) == 0 || *lead == '\x80'
                    ? ", but seems to be a PyTorch or NumPy archive; save it with safetensors"
                    : "");
}

static bool read_header(tensor_file *file, uint64_t file_bytes, error *problem)
{
    char lead[LEAD_BYTES + 1] = "";
    uint64_t length = 0;
    if (!read_exactly(file->descriptor, lead, file_bytes < LEAD_BYTES ? file_bytes : LEAD_BYTES, 0,
                      problem)) {
        return false;
    }
    const bool npy = strncmp(lead, npy_magic, strlen(npy_magic)) == 0;
    const size_t npy_length_bytes = lead[6] == 1 ? 2 : 4;
    const size_t start = npy ? 8 + npy_length_bytes : sizeof length;
    memcpy(&length, npy ? lead + 8 : lead, npy ? npy_length_bytes : sizeof length);
    if (!npy && lead[start] != '{') {
        return explain_other_kind(lead, problem);
    }
    if (length > LARGEST_HEADER_BYTES || start + length > file_bytes) {
        return FAIL(problem, ERROR_INPUT,
                    "it is cut short, or damaged: its header alone claims %llu of its %llu bytes",
                    (unsigned long long)length, (unsigned long long)file_bytes);
    }
    char *header = allocate(length + 1, 1);
    const bool ok = read_exactly(file->descriptor, header, length, start, problem) &&
                    (npy ? parse_npy(file, header, start + length, problem)
                         : parse_safetensors(file, header, length, problem));
    free(header);
    return ok;
}

static int by_start(const void *left, const void *right)
{
    const stored_tensor *a = left;
    const stored_tensor *b = right;
    return a->start_byte != b->start_byte
               ? (a->start_byte > b->start_byte) - (a->start_byte < b->start_byte)
               : (a->end_byte > b->end_byte) - (a->end_byte < b->end_byte);
}

static bool check_place(stored_tensor *tensor, const stored_tensor *before, uint64_t file_bytes,
                        error *problem)
{
    const size_t type = type_index(tensor);
    const double span = (double)tensor->end_byte - (double)tensor->start_byte;
    tensor->elements = dimensions_product(&tensor->shape);
    if (span < 0 ||
        (type < COUNT_OF(types) && span != (double)tensor->elements * (double)types[type].bytes)) {
        return FAIL(problem, ERROR_INPUT,
                    "tensor '%.200s' has offsets %.0f bytes apart, which does not fit its shape",
                    tensor->name, span);
    }
    if (tensor->end_byte > file_bytes) {
        return FAIL(problem, ERROR_INPUT,
                    "%s%.200s%s ends at byte %llu, and the file has %llu: it is cut short, or its "
                    "header is wrong",
                    *tensor->name ? "tensor '" : "the tensor", tensor->name,
                    *tensor->name ? "'" : "", (unsigned long long)tensor->end_byte,
                    (unsigned long long)file_bytes);
    }
    return !before || before->end_byte <= tensor->start_byte ||
           FAIL(problem, ERROR_INPUT, "tensors '%.200s' and '%.200s' overlap", before->name,
                tensor->name);
}

bool tensor_file_open(const char *path, tensor_file *file, error *problem)
{
    struct stat status;
    *file = (tensor_file){open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (file->descriptor < 0 || fstat(file->descriptor, &status) != 0) {
        return FAIL(problem, ERROR_INPUT, "cannot read it: %s", strerror(errno));
    }
    if (!S_ISREG(status.st_mode) || status.st_size == 0) {
        return FAIL(problem, ERROR_INPUT,
                    S_ISREG(status.st_mode) ? "it is empty" : "it is not a plain file");
    }
    bool ok = read_header(file, (uint64_t)status.st_size, problem);
    if (ok && file->count > 0) {
        qsort(file->tensors, file->count, sizeof *file->tensors, by_start);
    }
    for (size_t i = 0; ok && i < file->count; i++) {
        ok = check_place(&file->tensors[i], i ? &file->tensors[i - 1] : NULL,
                         (uint64_t)status.st_size, problem);
    }
    return ok;
}

void tensor_file_close(tensor_file *file)
{
    for (size_t i = 0; i < file->count; i++) {
        free(file->tensors[i].name);
    }
    free(file->tensors);
    if (file->descriptor > 0) {
        close(file->descriptor);
    }
    *file = (tensor_file){0};
}

static void widen(size_t type, const void *stored, size_t count, float *values)
{
    double wide[CHUNK];
    if (type == FIRST_INTEGER_TYPE) {
        for (size_t i = 0; i < count; i++) {
            wide[i] = (double)((const int64_t *)stored)[i];
        }
    } else {
        dtype_load(type > FIRST_INTEGER_TYPE ? DTYPE_INT32 : (dtype)type, stored, count, wide);
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = (float)wide[i];
    }
}

dtype tensor_dtype(const stored_tensor *tensor)
{
    return (dtype)type_index(tensor);
}

bool tensor_read_stored(const tensor_file *file, const stored_tensor *tensor, size_t first,
                        size_t count, void *elements, error *problem)
{
    const size_t bytes = types[type_index(tensor)].bytes;
    return read_exactly(file->descriptor, elements, count * bytes,
                        tensor->start_byte + first * bytes, problem);
}

bool tensor_read(const tensor_file *file, const stored_tensor *tensor, size_t first, size_t count,
                 float *values, error *problem)
{
    const size_t type = type_index(tensor);
    if (type == DTYPE_FP32) {
        return tensor_read_stored(file, tensor, first, count, values, problem);
    }
    for (size_t done = 0; done < count; done += CHUNK) {
        const size_t part = count - done < CHUNK ? count - done : CHUNK;
        _Alignas(8) char stored[CHUNK * sizeof(double)];
        if (!tensor_read_stored(file, tensor, first + done, part, stored, problem)) {
            return false;
        }
        widen(type, stored, part, values + done);
    }
    return true;
}
