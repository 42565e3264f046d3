/* The section that says what the rates of storage mean. */
#pragma once

#include "report/report.h"

void add_storage(const document *shown, page *out);

/* A value of --checkpoint: a size such as 500GB, or a model's parameters such as 405B. */
bool parse_checkpoint(const char *text, double *bytes, error *problem);
