/* How a record says that a case ended for a limit on truepeak's own processes, such as a ulimit.
 * That is no fault of the machine, and leaves the case without a verdict. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* The reason of such a case has these words. Its status is skipped. */
#define HELD_BACK_BY "truepeak was held back by "

/* Where it also has these, the cause was too little memory on the whole host. */
#define OOM_KILLER "out-of-memory killer"

static inline bool names_limit(const char *reason)
{
    return reason && strstr(reason, HELD_BACK_BY);
}
