/* A folder that replaces "/" for one test, whose state is its path. */
#pragma once

#define TREE_TEST(name) static void name(void **root)

/* A test's set-up and teardown. */
int make_root(void **root);
int remove_root(void **root);

void put(const char *root, const char *name, const char *text);
