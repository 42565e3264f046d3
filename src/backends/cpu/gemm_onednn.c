/* Matrix products through oneDNN, version 2 or 3. */
#include "backends/cpu/cpu.h"
#include "backends/cpu/onednn.h"
#include "backends/cpu/pages.h"
#include "backends/gemm.h"
#include "kernels/peak.h"
#include "model/metrics.h"
#include "util/alloc.h"

#include <dnnl.h>
#include <dnnl_debug.h>
#include <stdlib.h>
#include <string.h>

/* The first algorithm is matmul on the matrices in their own layout. fp32 has a second, sgemm, with
 * kernels of its own. On AMX the second packs all of B before it multiplies, within the timed call.
 * Which is faster depends on the CPU, the shape and the library's version. */
enum { FIRST_ALGORITHM, SECOND_ALGORITHM };

typedef struct {
    gemm_library base;
    gemm_shape shape;
    onednn dnnl;
    onednn_step plain, packing, packed;
    void *packed_b;
    size_t packed_b_bytes;
} onednn_gemm;

static void close_onednn(gemm_library *library)
{
    onednn_gemm *self = (onednn_gemm *)library;
    onednn_close(&self->dnnl);
    cpu_release_pages(self->packed_b, self->packed_b_bytes);
    free(self);
}

static bool steps_were_made(const onednn_gemm *self, error *problem)
{
    const dtype type = self->shape.type;
    const dnnl_status_t status = self->dnnl.status;
    if (status == dnnl_unimplemented || onednn_is_reference_code(self->plain.method, type)) {
        return FAIL(problem, ERROR_UNSUPPORTED, "oneDNN %d.%d has no fast %s product for this CPU",
                    dnnl_version()->major, dnnl_version()->minor, dtype_names[type]);
    }
    return status == dnnl_success ||
           FAIL(problem, ERROR_SYSTEM, "oneDNN cannot set up the product: %s",
                dnnl_status2str(status));
}

static bool add_packed_product(onednn_gemm *self, error *problem)
{
    self->packed =
        onednn_product(&self->dnnl, self->shape, dnnl_format_tag_any, &self->packed_b_bytes);
    dnnl_memory_t packed_b = self->packed.arguments[PRODUCT_B].memory;
    self->packing = onednn_reorder(&self->dnnl, self->plain.arguments[PRODUCT_B].memory, packed_b);
    if (self->dnnl.status == dnnl_unimplemented) {
        self->dnnl.status = dnnl_success; /* the plain product runs alone */
        return true;
    }
    if (!steps_were_made(self, problem)) {
        return false;
    }
    self->packed_b = cpu_allocate_pages(self->packed_b_bytes, problem);
    if (!self->packed_b) {
        return false;
    }
    dnnl_memory_set_data_handle(packed_b, self->packed_b);
    self->base.algorithms++;
    return true;
}

static bool open_onednn(const gemm_request *request, gemm_library **opened, error *problem)
{
    const dtype type = request->shape.type;
    if (type == DTYPE_FP64) {
        return FAIL(problem, ERROR_UNSUPPORTED, "oneDNN has no fp64 product on a CPU");
    }
    onednn_cap_isa(request->cap);
    cpu_make_room_for_library(request->on);
    onednn_gemm *self = allocate(1, sizeof *self);
    self->base = (gemm_library){&onednn_gemm_ops, .algorithms = type == DTYPE_FP32 ? 2 : 1};
    self->shape = request->shape;
    onednn_open(&self->dnnl);
    size_t b_bytes;
    self->plain = onednn_product(&self->dnnl, self->shape, dnnl_ab, &b_bytes);
    const bool on_amx = type != DTYPE_FP32 && strstr(self->plain.method, "amx");
    if (!steps_were_made(self, problem) || (on_amx && !add_packed_product(self, problem))) {
        close_onednn(&self->base);
        return false;
    }
    *opened = &self->base;
    return true;
}

static bool uses_sgemm(const onednn_gemm *self, size_t algorithm)
{
    return algorithm == SECOND_ALGORITHM && self->shape.type == DTYPE_FP32;
}

static bool multiply(gemm_library *library, size_t algorithm, const void *a, const void *b, void *c)
{
    onednn_gemm *self = (onednn_gemm *)library;
    if (uses_sgemm(self, algorithm)) {
        const dnnl_dim_t n = (dnnl_dim_t)self->shape.n;
        const dnnl_dim_t k = (dnnl_dim_t)self->shape.k;
        return dnnl_sgemm('N', 'N', (dnnl_dim_t)self->shape.m, n, k, 1, a, k, b, n, 0, c, n) ==
               dnnl_success;
    }
    const onednn_step *product = algorithm == FIRST_ALGORITHM ? &self->plain : &self->packed;
    dnnl_memory_set_data_handle(product->arguments[PRODUCT_A].memory, (void *)a);
    dnnl_memory_set_data_handle(self->plain.arguments[PRODUCT_B].memory, (void *)b);
    dnnl_memory_set_data_handle(product->arguments[PRODUCT_C].memory, c);
    if (product == &self->packed) {
        onednn_run(&self->dnnl, &self->packing);
    }
    onednn_run(&self->dnnl, product);
    return self->dnnl.status == dnnl_success;
}

static char *algorithm_name(const onednn_gemm *self, size_t algorithm)
{
    if (algorithm == FIRST_ALGORITHM) {
        return copy_string(self->plain.method);
    }
    return uses_sgemm(self, algorithm) ? copy_string("sgemm")
                                       : format_string("%s, B packed first", self->packed.method);
}

void onednn_note_version(properties *metrics)
{
    const dnnl_version_t *version = dnnl_version();
    char *text = format_string("oneDNN %d.%d.%d", version->major, version->minor, version->patch);
    property_set(metrics, metric_name(METRIC_LIBRARY_VERSION), scalar_text(text));
    free(text);
}

void onednn_note_unused_unit(dtype type, isa cap, properties *metrics)
{
    const peak_kernel *widest = peak_widest_kernel(type, cap);
    const dnnl_version_t *version = dnnl_version();
    const int amx = dnnl_cpu_isa_avx512_core_amx;
    if (!widest || widest->step != PEAK_TILE) {
        return;
    }
    if (version->major < 3) {
        char *reason =
            format_string("truepeak was built with oneDNN %d.%d, which leaves most of this CPU's "
                          "AMX unused. Use the tarball, or build with `make run`",
                          version->major, version->minor);
        property_set(metrics, metric_name(METRIC_UNIT_UNUSED), scalar_text(reason));
        free(reason);
    } else if (((int)dnnl_get_effective_cpu_isa() & amx) != amx) {
        property_set(metrics, metric_name(METRIC_UNIT_UNUSED),
                     scalar_text("oneDNN leaves this CPU's AMX unused. Unset "
                                 "ONEDNN_MAX_CPU_ISA and DNNL_MAX_CPU_ISA"));
    }
}

static void describe(const gemm_library *library, size_t algorithm, properties *metrics)
{
    char *name = algorithm_name((const onednn_gemm *)library, algorithm);
    onednn_note_version(metrics);
    property_set(metrics, "algorithm", scalar_text(name));
    free(name);
}

const gemm_ops onednn_gemm_ops = {
    .open = open_onednn,
    .multiply = multiply,
    .describe = describe,
    .close = close_onednn,
    .repeatable = true,
};
