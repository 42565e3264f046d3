/* The two commands for gradients. Each appends the members of its reply to `*reply`. */
#pragma once

#include "mpi/gradients.h"

/* DESCRIPTOR MEASURES COUNT INPUT METHOD VECTORS THREADS BITS RANK COLUMNS STOCHASTIC FEEDBACK SEED
 * RATIO THRESHOLD MAX_ERROR */
bool command_load(gradient_bench *bench, char *rest, error *problem);

/* WARMUP CALLS */
bool command_swap(gradient_bench *bench, char *rest, char **reply, error *problem);
