/* Keeping the values of secret variables out of what is saved and printed. */
#pragma once

#include <stdbool.h>

#define REDACTED "REDACTED"

/* Whether the name holds TOKEN, KEY, SECRET or PASSWORD, in any letter case. */
bool is_secret_name(const char *name);

/* A copy in which REDACTED replaces the value of each secret: in NAME=VALUE, as far as a shell
 * would take it, and in NCCL's "NAME set by environment to VALUE". The caller frees it. */
char *redact_text(const char *text);

/* The same for one argument of a program, in which a leading NAME= has all the rest as its value.
 */
char *redact_argument(const char *argument);
