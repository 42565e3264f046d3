#include "util/paths.h"

#include "util/alloc.h"

#include <fnmatch.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* As many as the kernel follows. */
enum { MOST_LINKS = 40 };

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

/* Goes from `*folder` to one name in it, or to its parent. The root is "". */
static void enter(char **folder, const char *name)
{
    if (strcmp(name, "..") == 0 && strchr(*folder, '/')) {
        *strrchr(*folder, '/') = '\0';
    } else if (*name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0) {
        char *inner = format_string("%s/%s", *folder, name);
        free(*folder);
        *folder = inner;
    }
}

/* As realpath(), for a path whose end need not exist yet. The root is "". */
static char *resolve(const char *path)
{
    char *here = *path == '/' ? NULL : getcwd(NULL, 0);
    char *pending = format_string("%s/%s", here ? here : "", path);
    char *resolved = allocate(1, 1);
    int links = 0;
    for (char *rest = pending; rest;) {
        enter(&resolved, strsep(&rest, "/"));
        char target[PATH_MAX] = "";
        if (links < MOST_LINKS && readlink(resolved, target, sizeof target - 1) > 0) {
            char *longer = format_string("%s/%s", target, rest ? rest : "");
            free(pending);
            rest = pending = longer;
            enter(&resolved, "..");
            resolved[*target == '/' ? 0 : strlen(resolved)] = '\0';
            links++;
        }
    }
    free(pending);
    free(here);
    return resolved;
}

bool is_same_place(const char *path, const char *other)
{
    char *first = resolve(path);
    char *second = resolve(other);
    const bool same = strcmp(first, second) == 0 || is_same_file(path, other);
    free(second);
    free(first);
    return same;
}

/* A pattern in which the folder's own name is taken as it is. */
static char *pattern_under(const char *folder, const char *pattern)
{
    char *resolved = resolve(folder);
    char *whole = allocate(2 * strlen(resolved) + 1, 1);
    char *end = whole;
    for (const char *at = resolved; *at; at++) {
        if (strchr("*?[\\", *at)) {
            *end++ = '\\';
        }
        *end++ = *at;
    }
    char *joined = format_string("%s/%s", whole, pattern);
    free(whole);
    free(resolved);
    return joined;
}

bool path_matches(const char *path, const char *folder, const char *pattern)
{
    char *whole = pattern_under(folder, pattern);
    char *resolved = resolve(path);
    bool matches = fnmatch(whole, resolved, FNM_PATHNAME) == 0;
    /* A file there may be a link to it, or have a second name. */
    glob_t found = {0};
    glob(whole, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; !matches && i < found.gl_pathc; i++) {
        matches = is_same_file(path, found.gl_pathv[i]);
    }
    globfree(&found);
    free(resolved);
    free(whole);
    return matches;
}
