/* The worker that reads NVML while other processes load the cards. */
#pragma once

#include "exec/supervisor.h"

/* Starts `*watcher` if need be, and starts or stops its sampling. The reply has "readings", as from
 * monitor_stop(), or a "reason". NULL where NVML knows none of the cards. */
json_t *ask_watcher(const supervisor *boss, child **watcher, const json_t *cards, bool sample);
