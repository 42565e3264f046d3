/* Imports the cells of nvbandwidth's matrices as results of `transfer`. */
#include "importers/nvbandwidth.h"

#include "importers/import.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

SCHEMA(bandwidth_matrix, FIELD(bandwidth_matrix, test, NULL, 0),
       FIELD(bandwidth_matrix, title, NULL, 0), FIELD(bandwidth_matrix, cells, NULL, 0));

SCHEMA(nvbandwidth_log, FIELD(nvbandwidth_log, gpus, NULL, 0),
       LIST_FIELD(nvbandwidth_log, matrices, NULL, 0, bandwidth_matrix));

void add_nvbandwidth_gpu(log_section *section, const char *entry)
{
    nvbandwidth_log *log = section->content;
    const char *colon = strchr(entry, ':');
    char *copy = copy_string(colon ? colon + 1 : entry);
    char *host = strstr(copy, "): (");
    if (host) {
        host += strlen("): (");
        host[strcspn(host, ")")] = '\0';
        name_set_add(&section->hosts, host);
    }
    copy[strcspn(copy, "(")] = '\0';
    string_list_add(&log->gpus, text_trim(copy));
    free(copy);
}

typedef struct {
    const char *test;
    const char *direction; /* of `transfer`, where that has the same test; otherwise NULL */
    bool with_host, is_local, is_latency;
    bool gathers, spreads; /* its one row stands for all the other GPUs */
    bool leftward;         /* data goes from the column to the row */
} matrix_kind;

static const char *direction_of(const matrix_kind *kind)
{
    const char *test = kind->test;
    if (kind->is_latency || strstr(test, "all_") || strstr(test, "multinode")) {
        return NULL;
    }
    if (strstr(test, "bidirectional")) {
        return strstr(test, "_total") && !kind->with_host ? "peer-both" : NULL;
    }
    if (kind->is_local || kind->with_host) {
        return kind->is_local ? "d2d" : kind->leftward ? "d2h" : "h2d";
    }
    return strstr(test, "_read") ? "peer-read" : strstr(test, "_write") ? "peer-write" : NULL;
}

static matrix_kind kind_of(const bandwidth_matrix *matrix)
{
    const char *title = matrix->title;
    const char *test = matrix->test;
    const bool one_row = matrix_height(matrix) == 1;
    matrix_kind kind = {test,
                        .with_host = strstr(title, "CPU(row)"),
                        .is_local = !strstr(title, "(row)"),
                        .is_latency = strstr(title, "(ns)"),
                        .gathers = one_row && strstr(test, "all_to_one"),
                        .spreads = one_row && strstr(test, "one_to_all"),
                        .leftward = strstr(title, "<-") && !strstr(title, "<->")};
    kind.direction = direction_of(&kind);
    return kind;
}

static properties params_of(const matrix_kind *kind, const char *row_end, const char *column_end)
{
    const bool to_row = kind->spreads || (kind->leftward && !kind->gathers);
    const char *engine = strstr(kind->test, "_sm") ? "kernel" : "copy";
    const char *const pairs[][2] = {
        {"direction", kind->direction},
        {"memory", kind->with_host && kind->direction ? "pinned" : NULL},
        {"engine", kind->is_latency ? NULL : engine},
        {"test", kind->test},
        {"from", to_row ? column_end : row_end},
        {"to", to_row ? row_end : column_end}};
    properties params = {0};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (pairs[i][1]) {
            property_set(&params, pairs[i][0], scalar_text(pairs[i][1]));
        }
    }
    return params;
}

/* A local copy reads and writes the same memory, so it gets half of that memory's rate. */
static void expect(const importer *self, const matrix_kind *kind, const gpu_info *gpu,
                   result *imported)
{
    const bool on_nvlink = gpu && gpu->product && gpu->product->direct_links > 0;
    const link_kind link = kind->is_local                  ? LINK_NONE
                           : !kind->with_host && on_nvlink ? LINK_PEER
                                                           : LINK_HOST;
    const bool both = strstr(kind->test, "_total");
    gpu_expectation expected = expectation_of_link(&self->catalogue, gpu, link);
    expected.peak *= kind->is_local ? 0.5 : both ? 2 : 1;
    set_expectation(imported, &expected,
                    kind->direction && !both && !kind->is_local && !strstr(kind->test, "_sm") &&
                        (kind->with_host || on_nvlink));
}

static void add_cell(importer *self, const matrix_kind *kind, const host_info *host, size_t row,
                     size_t column, double value)
{
    const bool between_gpus =
        !(kind->with_host || kind->is_local || kind->gathers || kind->spreads);
    if (isnan(value) || (between_gpus && row == column)) {
        return;
    }
    char *column_end = format_string("cuda:%zu", column);
    char *row_end = between_gpus || kind->is_local
                        ? format_string("cuda:%zu", kind->is_local ? column : row)
                    : kind->with_host ? format_string(row ? "cpu:%zu" : "cpu", row)
                                      : format_string("all");
    result *imported = add_imported_round(
        self,
        (imported_round){"transfer", host->name, between_gpus ? row_end : column_end,
                         kind->is_latency ? "ns" : "GB/s", params_of(kind, row_end, column_end),
                         value, kind->is_latency ? value / 1e9 : NAN});
    const size_t index = between_gpus ? row : column;
    const gpu_info *gpu = index < host->gpus.count ? &host->gpus.items[index] : NULL;
    if (gpu) {
        set_metric(imported, METRIC_GPU, scalar_text(gpu->name));
    }
    if (!kind->is_latency) {
        expect(self, kind, gpu, imported);
    }
    free(row_end);
    free(column_end);
}

/* A matrix has a column for each GPU, whether or not the log names that GPU. */
static void add_gpus(const importer *self, const nvbandwidth_log *log, size_t count, gpu_list *gpus)
{
    for (size_t next = gpus->count; next < count; next++) {
        char *device = format_string("cuda:%zu", next);
        *LIST_ADD(gpus) =
            gpu_named(self, next < log->gpus.count ? log->gpus.items[next] : "unknown", device);
        free(device);
    }
}

static bool import_nvbandwidth(importer *self, log_section *section, error *problem)
{
    const nvbandwidth_log *log = section->content;
    host_info *host = imported_host(self, &section->source);
    SCHEMA_FREE_LIST(gpu_info, &host->gpus);
    FOR_EACH (matrix, &log->matrices) {
        const matrix_kind kind = kind_of(matrix);
        if (!kind.is_latency && !strstr(matrix->title, "(GB/s)")) {
            return FAIL(problem, ERROR_INPUT, "the unit of %.100s is not known: '%.200s'",
                        kind.test, matrix->title);
        }
        const size_t height = matrix_height(matrix);
        add_gpus(self, log, height > 0 ? matrix->width : 0, &host->gpus);
        for (size_t at = 0; at < height * matrix->width; at++) {
            add_cell(self, &kind, host, at / matrix->width, at % matrix->width,
                     matrix->cells.items[at]);
        }
        section->source.rows += height;
    }
    return true;
}

const log_format nvbandwidth_format = {
    .tool = "nvbandwidth",
    .titles = "nvbandwidth",
    .content = &nvbandwidth_log_schema,
    .state_bytes = sizeof(nvbandwidth_state),
    .read_line = nvbandwidth_read_line,
    .finish = nvbandwidth_finish,
    .import = import_nvbandwidth,
};
