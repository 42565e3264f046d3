/* The contenders that the flags of `versus` select. */
#pragma once

#include "cli/options.h"
#include "commands/versus/contender.h"

/* Appends the contenders, truepeak first. `for_network` leaves out the frameworks that cannot run
 * ResNet or BERT, unless they were named. The list must be freed even if this fails. */
bool list_contenders(const versus_flags *flags, bool for_network, contender_list *contenders,
                     error *problem);
