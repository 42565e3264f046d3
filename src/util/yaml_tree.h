/* A YAML document as a tree in which every node knows its line. All scalars are text. */
#pragma once

#include "util/error.h"

#include <stddef.h>

typedef enum { NODE_SCALAR, NODE_LIST, NODE_MAP } node_kind;

typedef struct node {
    node_kind kind;
    size_t line;
    char *text;
    const struct node **items; /* a map's are key, value, key, value, ... */
    size_t count;
} node;

typedef struct node_tree {
    const node *root; /* NULL for an empty document */
    node **nodes;
    size_t node_count;
} node_tree;

/* An error names the line. The tree must be freed even then. */
bool node_tree_parse(const char *text, node_tree *tree, error *problem);
void node_tree_free(node_tree *tree);
