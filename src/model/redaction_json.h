/* Taking secrets out of a whole JSON document, for run_json.c. */
#pragma once

#include "util/json.h"

void redact_document(json_t *document);
