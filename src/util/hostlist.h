/* Lists of host names as Slurm and mpirun write them. */
#pragma once

#include "util/error.h"

#include <jansson.h>

/* Adds the hosts of a list such as "a,b:4,node[01-04,9]" to `hosts`, an object that maps each name
 * to its number of ranks. A name with no count adds one each time that it appears. */
bool hostlist_read(const char *list, json_t *hosts, error *problem);

/* The same, where `text` is a list or names a file: a host or list a line, with optional slots=N
 * and # comments. */
bool hostlist_read_argument(const char *text, json_t *hosts, error *problem);

/* The keys of an object between commas; after `most` of them, a count of the rest. The caller frees
 * it. */
char *hostlist_write(const json_t *hosts, size_t most);
