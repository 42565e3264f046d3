/* Lists of host names as Slurm and mpirun write them. */
#pragma once

#include "util/error.h"
#include "util/groups.h"

/* It starts zeroed. */
typedef struct {
    name_set hosts;
    index_list ranks; /* of each host, in the same order */
} host_list;

/* Adds ranks to a host, which may be new. */
void hostlist_add(host_list *list, const char *name, size_t ranks);
void hostlist_free(host_list *list);

/* Adds the hosts of a list such as "a,b:4,node[01-04,9]". A name with no count adds one rank each
 * time that it appears. */
bool hostlist_read(const char *text, host_list *hosts, error *problem);

/* The same, where `text` is a list or names a file: a host or list a line, with optional slots=N
 * and # comments. */
bool hostlist_read_argument(const char *text, host_list *hosts, error *problem);

/* The names between commas; after `most` of them, a count of the rest. The caller frees it. */
char *hostlist_write(const string_list *names, size_t most);
