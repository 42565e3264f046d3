/* The output of nccl-tests and rccl-tests. */
#pragma once

#include "importers/log.h"

enum { MOST_PLACEMENTS = 2 };

/* A row's figures for one placement. */
typedef struct {
    double time_us;
    double algorithm_bandwidth, bus_bandwidth;
    double wrong; /* a count of elements; NAN where they were not counted */
    double error; /* the largest difference, which old versions print instead; or NAN */
    bool in_place;
} nccl_placement;

typedef struct {
    int64_t size;
    int64_t root;                    /* -1 for none */
    const char *type;                /* NULL where there is no such column */
    const char *redop;               /* the same; "" where it is blank */
    LIST(nccl_placement) placements; /* at least one */
} nccl_row;

/* The content of a section. */
typedef struct {
    LIST(nccl_row) rows;
} nccl_log;

extern const log_format nccl_format;
extern const schema nccl_placement_schema, nccl_row_schema, nccl_log_schema;

/* NULL where the answer is right or unchecked. The caller frees it. */
char *why_placement_is_wrong(const log_section *section, const nccl_row *row,
                             const nccl_placement *placement);

/* The rest is shared by the files of this format. */

/* The reader's state. */
typedef struct {
    string_list columns; /* of the table that is being read; empty outside a table */
    char *pending;       /* the start of a row that other output broke into */
    bool in_place_only;
    bool has_threads; /* the section's "nThread" line has been read */
} nccl_state;

void nccl_cut_debug_text(const log_reader *self, char *line);
bool nccl_read_line(log_reader *self, const char *line, bool is_last, error *problem);
void nccl_finish(log_reader *self);

/* "all-reduce" for all_reduce_perf. The caller frees it. */
char *op_of_test(const char *test);

/* The one collective that fits the columns and the bus factor, or UNKNOWN_OP. There must be a row.
 */
const char *infer_op(const nccl_log *log, int64_t ranks);

bool placement_was_checked(const nccl_placement *placement);
