/* The links between hosts: against each other, and against their ports. */
#pragma once

#include "model/run.h"

bool result_is_link(const result *each);

/* Sets `suspect`, which has an entry for each result, for the links that should be measured again.
 */
void mark_suspect_links(const run *whole, bool *suspect);

/* Gives each link its verdict, and names the hosts to blame. Returns whether any link was judged.
 */
bool judge_links(run *whole);
