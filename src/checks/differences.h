/* What differs between the manifests of two runs. */
#pragma once

#include <jansson.h>

/* An array of {"key", "before", "after"}, without what differs between any two runs. Of several
 * hosts, the first stands for all. */
json_t *manifest_differences(const json_t *before_record, const json_t *after_record);
