/* Turns MPI's error codes into messages. */
#pragma once

#include "util/error.h"

#include <mpi.h>

/* Whether a call returned success. */
static inline bool mpi_ok(int code, error *problem)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    if (code != MPI_SUCCESS) {
        MPI_Error_string(code, text, &length);
        error_set(problem, ERROR_SYSTEM, "MPI failed: %s", text);
    }
    return code == MPI_SUCCESS;
}
