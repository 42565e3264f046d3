/* What befell a launch of several ranks: ranks that were lost or share cores, and ports that
 * counted errors. */
#pragma once

#include "model/run.h"

/* The reason for a loss that no rank could account for. */
#define UNSEEN_DEATH                                                                               \
    "died, and the launcher ended the rest before they could say which; its own message may"

void judge_launch(run *whole);

/* For a launch that the user did not interrupt. If it ended early, then a rank was lost, even where
 * rank 0 was waiting inside MPI and saw only the launcher's signal. */
void judge_early_end(json_t *record);
