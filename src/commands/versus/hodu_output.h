/* Reads what a contender prints in hodu's protocol. */
#pragma once

#include "exec/reply.h"
#include "util/groups.h"

/* One run of the program. It starts zeroed. */
typedef struct {
    name_set sizes;     /* those that it printed a line for */
    reply_list replies; /* one for each size; if it is ok, `progress.seconds` is one call's time */
    task_reply *other_sizes;
} hodu_output;

/* The `read` of reply_terms. It fills the sizes of `output`, a hodu_output, and returns the reply
 * for all other sizes. */
task_reply *read_hodu_output(void *output, child_outcome *outcome);

const task_reply *hodu_output_for(const hodu_output *output, const char *size);
void hodu_output_free(hodu_output *output);
