/* What a rerun needs to know about the program, the machine and the environment. */
#pragma once

#include "exec/supervisor.h"

/* The name, kernel, CPU, memory, accelerators and linked libraries of this machine. */
json_t *describe_host(const cpu_machine *machine, const json_t *cards);

/* Quoted so that it can be pasted into a shell, with secrets redacted. `arguments` is
 * NULL-terminated. */
json_t *describe_command(const char *program, char *const *arguments);

/* The command, the time and the version. `arguments` is the command line, NULL-terminated. */
json_t *bare_manifest(char *const *arguments);

/* That, and all else that a run's figures depend on. */
json_t *make_manifest(char *const *arguments, const plan *cases, const measure_settings *settings);
