/* Why a test of storage ended early, and whether the storage is to blame. */
#pragma once

#include "util/error.h"
#include "util/properties.h"

typedef enum {
    STORAGE_UNTESTABLE, /* the folder or a limit on this process does not allow the test */
    STORAGE_FULL,
    STORAGE_IO_ERROR,
    STORAGE_CORRUPT,
} storage_fault_kind;

/* It starts zeroed, and owns `figures`. */
typedef struct {
    storage_fault_kind kind;
    error problem;
    properties figures;
} storage_fault;

/* Both return false. */
__attribute__((format(printf, 3, 4))) bool
storage_fail(storage_fault *fault, storage_fault_kind kind, const char *format, ...);

/* For a call that failed with the errno `cause`, which decides the kind. The format says what was
 * tried, as in "an fsync of a test file in %s". */
__attribute__((format(printf, 3, 4))) bool storage_call_failed(storage_fault *fault, int cause,
                                                               const char *format, ...);
