/* Generates the manual page, the shells' completions and the page of findings from their tables. */
#pragma once

#include "cli/command.h"

/* The build gives this, then a kind and a path. */
#define MANUAL_ARGUMENT "internal-manual"

/* `kind` is man, bash, zsh or findings. The last of `commands` has no name. */
bool write_manual(const command *commands, const char *kind, const char *path, error *problem);
