/* New files that vanish when they are closed, however this process ends.
 *
 * O_TMPFILE makes a file that never has a name. Where a file system lacks it, as network ones do,
 * a file is created and at once unlinked. If this process dies between the two calls, a helper in
 * a session of its own removes the empty file. If the helper dies too, the next run does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum { MOST_CREATORS = 64 };

/* It starts zeroed. */
typedef struct {
    int folder;      /* borrowed */
    char prefix[32]; /* of this process's names; empty while O_TMPFILE serves */
    pid_t helper;
    int helper_socket;
} scratch_space;

/* Returns the first file, or -1 with errno set. Call scratch_close() either way. */
int scratch_open(scratch_space *self, int folder);

/* The same for a further file. Threads that call it at the same time give different numbers under
 * MOST_CREATORS. */
int scratch_create(const scratch_space *self, size_t creator);

void scratch_close(scratch_space *self);

static inline bool scratch_uses_names(const scratch_space *self)
{
    return self->prefix[0] != '\0';
}
