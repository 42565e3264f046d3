/* What the rows of nccl-tests (see logs/log.h) imply. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#define UNKNOWN_OP "unknown"

/* "all-reduce" for all_reduce_perf; NULL for NULL. The caller frees it. */
char *op_of_test(const char *test);

/* The one collective that fits the columns and the bus factor, or UNKNOWN_OP. */
const char *infer_op(const json_t *rows, int64_t ranks);

bool side_was_checked(const json_t *side);

/* NULL where it is right or unchecked. The caller frees it. */
char *why_side_is_wrong(const json_t *section, const json_t *row, const json_t *side);
