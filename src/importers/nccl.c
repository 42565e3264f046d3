/* Imports the rows of nccl-tests as results of `collective`. */
#include "importers/nccl.h"

#include "importers/import.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>

SCHEMA(nccl_placement, FIELD(nccl_placement, time_us, NULL, 0),
       FIELD(nccl_placement, algorithm_bandwidth, NULL, 0),
       FIELD(nccl_placement, bus_bandwidth, NULL, 0), FIELD(nccl_placement, wrong, NULL, 0),
       FIELD(nccl_placement, error, NULL, 0));

SCHEMA(nccl_row, FIELD(nccl_row, type, NULL, 0), FIELD(nccl_row, redop, NULL, 0),
       LIST_FIELD(nccl_row, placements, NULL, 0, nccl_placement));

SCHEMA(nccl_log, LIST_FIELD(nccl_log, rows, NULL, 0, nccl_row));

static const char *dtype_of(const nccl_row *row)
{
    static const char *const names[][2] = {
        {"float", "fp32"}, {"double", "fp64"}, {"half", "fp16"}, {"bfloat16", "bf16"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_is(row->type, names[i][0])) {
            return names[i][1];
        }
    }
    return or_empty(row->type);
}

/* Between hosts, the GPU's own link is only an upper bound. */
static gpu_expectation expectation_for(const importer *self, const log_section *section,
                                       const gpu_info *gpu)
{
    const size_t hosts = section->hosts.names.count;
    const bool uses_nvlink =
        section->source.ranks > (double)hosts && gpu->product && gpu->product->direct_links > 0;
    gpu_expectation expected =
        expectation_of_link(&self->catalogue, gpu, uses_nvlink ? LINK_PEER : LINK_HOST);
    if (hosts > 1) {
        const size_t length = strlen(expected.reference);
        snprintf(expected.reference + length, sizeof expected.reference - length,
                 "; the network between the hosts may allow less");
    }
    return expected;
}

typedef struct {
    importer *into;
    const log_section *section;
    int64_t ranks;
    gpu_expectation expected;
} nccl_import;

static properties params_of(const nccl_import *self, const nccl_row *row,
                            const nccl_placement *placement, int repeat)
{
    properties params =
        PROPERTIES({"op", scalar_text(self->section->source.op)},
                   {"size", scalar_integer(row->size)}, {"dtype", scalar_text(dtype_of(row))},
                   {"placement", scalar_text(placement->in_place ? "in-place" : "out-of-place")},
                   {"ranks", scalar_count((double)self->ranks)});
    if (*or_empty(row->redop) && !text_is(row->redop, "sum") && !text_is(row->redop, "none")) {
        property_set(&params, "redop", scalar_text(row->redop));
    }
    if (row->root > 0) {
        property_set(&params, "root", scalar_integer(row->root));
    }
    if (repeat > 1) {
        property_set(&params, "repeat", scalar_integer(repeat));
    }
    return params;
}

static void add_placement(const nccl_import *self, const nccl_row *row,
                          const nccl_placement *placement, int repeat)
{
    const log_source *source = &self->section->source;
    char *wrong = why_placement_is_wrong(self->section, row, placement);
    result *imported = add_imported_round(
        self->into,
        (imported_round){"collective", source->host, "cuda", "GB/s",
                         params_of(self, row, placement, repeat), placement->bus_bandwidth,
                         placement->time_us / 1e6, wrong, placement_was_checked(placement)});
    imported->rounds.items[imported->rounds.count - 1].algorithm_bandwidth =
        placement->algorithm_bandwidth;
    if (!isnan(source->ranks)) {
        set_metric(imported, METRIC_GPU, scalar_text(source->gpu));
    }
    if (!isnan(placement->wrong)) {
        const double earlier = fmax(0, metric_number(imported, METRIC_WRONG_ELEMENTS));
        set_metric(imported, METRIC_WRONG_ELEMENTS, scalar_real(earlier + placement->wrong));
    }
    if (source->op_inferred) {
        property_set(&imported->metrics, "op_inferred", scalar_flag(true));
    }
    if (self->ranks != 1) {
        set_expectation(imported, &self->expected, false);
    }
    free(wrong);
}

/* In a sweep, adjacent rows of one size are different sizes that were rounded down to it. Each is a
 * case of its own, and not another round. */
static void add_rows(const nccl_import *self, const nccl_log *log)
{
    bool sweeps = false;
    FOR_EACH (row, &log->rows) {
        sweeps = sweeps || row->size != log->rows.items->size;
    }
    int repeat = 0;
    FOR_EACH (row, &log->rows) {
        repeat = sweeps && row > log->rows.items && row->size == row[-1].size ? repeat + 1 : 1;
        FOR_EACH (placement, &row->placements) {
            add_placement(self, row, placement, repeat);
        }
    }
}

static bool import_nccl(importer *self, log_section *section, error *problem)
{
    const nccl_log *log = section->content;
    log_source *source = &section->source;
    const int64_t listed = isnan(source->ranks) ? 0 : (int64_t)source->ranks;
    const int64_t ranks = listed ? listed : self->hints.ranks;
    if (self->hints.ranks && ranks != self->hints.ranks) {
        return FAIL(problem, ERROR_INPUT, "it lists %lld ranks, and --ranks says %lld",
                    (long long)listed, (long long)self->hints.ranks);
    }
    source->rows = log->rows.count;
    source->op = source->test ? op_of_test(source->test) : copy_string(self->hints.op);
    if (!source->op && log->rows.count > 0) {
        source->op = copy_string(infer_op(log, ranks));
        source->op_inferred = true;
    }
    string_list_add(&section->stated, "op");
    gpu_info gpu = gpu_named(self, or_empty(source->gpu), "cuda");
    add_rows(&(nccl_import){self, section, ranks, expectation_for(self, section, &gpu)}, log);
    SCHEMA_FREE(gpu_info, &gpu);
    return true;
}

const log_format nccl_format = {
    .tool = "nccl-tests",
    .titles = "nccl-tests, rccl-tests",
    .content = &nccl_log_schema,
    .state_bytes = sizeof(nccl_state),
    .clean_line = nccl_cut_debug_text,
    .read_line = nccl_read_line,
    .finish = nccl_finish,
    .import = import_nccl,
    .has_footer = true,
};
