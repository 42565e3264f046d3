#include "base/paths.h"

#include <sys/stat.h>

static bool leads_to(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == file->st_dev &&
           status.st_ino == file->st_ino;
}

bool is_same_file(const char *path, const char *other)
{
    struct stat status;
    return stat(other, &status) == 0 && leads_to(path, &status);
}

bool is_open_as(const char *path, int descriptor)
{
    struct stat status;
    return fstat(descriptor, &status) == 0 && leads_to(path, &status);
}
