/* The kernel sends SIGBUS to a thread that uses memory with an uncorrectable error. This turns that
 * into a result, where it would end the process. */
#pragma once

#include <stddef.h>

/* Call this before any thread calls catch_bus_error(). A SIGBUS elsewhere still ends the process.
 */
void watch_for_bus_errors(void);

/* Calls `work`, and abandons it at a bus error within `memory`. Returns the address of that error,
 * or NULL. `work` must not hold a lock or own anything while it uses that memory. */
const void *catch_bus_error(const void *memory, size_t size_bytes, void (*work)(void *argument),
                            void *argument);
