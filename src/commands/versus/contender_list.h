/* The contenders that the flags of `versus` select. */
#pragma once

#include "cli/options.h"
#include "commands/versus/contender.h"

typedef enum {
    RACE_MATMUL,
    RACE_MLP,
    RACE_RESNET50,
    RACE_BERT,
    RACE_DECODER,
    RACE_ATTENTION,
} raced_workload;

/* In the enum's order, NULL-terminated. */
extern const char *const raced_names[];

/* Appends the contenders, truepeak first. It leaves out the frameworks that cannot run `work`,
 * unless they were named. The list must be freed even if this fails. */
bool list_contenders(const versus_flags *flags, raced_workload work, contender_list *contenders,
                     error *problem);
