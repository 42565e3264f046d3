/* The section that says what the rates of storage mean. */
#pragma once

#include "report/layout.h"

document_layout add_storage;

/* A value of --checkpoint: a size such as 500GB, or a model's parameters such as 405B. */
bool parse_checkpoint(const char *text, double *bytes, error *problem);
