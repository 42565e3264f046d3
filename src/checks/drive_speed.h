/* Compares the speeds of like drives, in a host and across hosts. */
#pragma once

#include "checks/evidence.h"

/* Whether the result's figure can be held against those of like drives. */
bool shows_speed_of_drives(const result *each);

/* What the drives are, for a result that is sealed or not; or NULL. */
const char *drives_of(const result *each);

/* The share by which it must lag like drives to fail. */
double margin_among_drives(const result *each);

/* A step of evidence_gather(). It needs each result's verdict by its floor. */
void compare_drives(evidence *known);

/* Whether it is of storage, and under a floor that fails it even with that share of its time, which
 * it waited for a CPU, taken out. */
bool disk_fails_floor(const evidence *known, const result *each, double wait_share);
