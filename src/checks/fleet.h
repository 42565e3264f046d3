/* Nodes against each other. It reads a record, so the nodes may have been measured in one launch or
 * in many. */
#pragma once

#include <jansson.h>

/* The results that lag those of the same case on the same kind of hardware. */
json_t *fleet_suspects(const json_t *record);

/* Fails those, unless a result's "second_look" metric clears it; names the hosts whose versions or
 * ports differ from the rest; and adds the spread of each case as "fleet". */
void judge_fleet(json_t *record);

/* Fails a record that has fewer hosts than `expected`, which may be NAN, or lacks one of `names`,
 * an object or NULL. `why` completes "It ...". Then lists every host that failed as "exclude". */
void judge_attendance(json_t *record, double expected, const json_t *names, const char *why);

/* Keeps a record from passing where a run that belongs in it could not be read. `host` may be
 * ALL_HOSTS. */
void judge_unreadable_run(json_t *record, const char *host, const char *reason);
