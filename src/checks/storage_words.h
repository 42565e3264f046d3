/* What the checks of storage share. */
#pragma once

#include "checks/check.h"
#include "model/folder.h"

finding_subject on_disk_of(const result *each);

/* "reads 1.200 GB/s", or "gives 9000 IOPS in random reads". The caller frees it. */
char *describe_rate(const result *each, double value);

/* Adds the finding that has no verdict because of a wait for the CPU. `shortfall` is a sentence. */
void report_cpu_wait(const result *each, const char *shortfall, double share, check_output *out);
