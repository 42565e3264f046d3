/* The manual page and the shells' completions, made from the tables of commands, flags and
 * workloads. */
#pragma once

#include "util/error.h"

/* The build gives this, then a kind and a path. */
#define MANUAL_ARGUMENT "internal-manual"

/* `kind` is man, bash or zsh. */
bool write_manual(const char *kind, const char *path, error *problem);
