/* The links in imported results: against their siblings, and against what their GPU should give. */
#pragma once

#include "model/run.h"

void judge_imported_links(run *judged, const json_t *rows);
