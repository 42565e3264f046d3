#include "tree_builder.h"

#include "check.h"
#include "util/alloc.h"
#include "util/file.h"

#include <ftw.h>
#include <stdio.h>

int make_root(void **root)
{
    *root = mkdtemp(format_string("/tmp/truepeak-test-XXXXXX"));
    return *root ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

int remove_root(void **root)
{
    const int status = nftw(*root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    free(*root);
    return status;
}

void put(const char *root, const char *name, const char *text)
{
    char *path = format_string("%s/%s", root, name);
    char *folder = format_string("%.*s", (int)(strrchr(path, '/') - path), path);
    error problem;
    assert_true(make_folders(folder, &problem) && file_replace(path, text, &problem));
    free(folder);
    free(path);
}
