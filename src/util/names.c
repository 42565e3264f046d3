#include "util/names.h"

#include "util/alloc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_NAME = 40 };

int name_index(const char *const *names, const char *name)
{
    for (int i = 0; names[i]; i++) {
        if (strcasecmp(names[i], name) == 0) {
            return i;
        }
    }
    return -1;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and adjacent swaps that turn `a` into `b`. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t rows = strnlen(a, LONGEST_NAME);
    const size_t columns = strnlen(b, LONGEST_NAME);
    size_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            cost[i][j] = smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1,
                                 cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1])) {
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
            }
        }
    }
    return cost[rows][columns];
}

/* NULL where no name is close enough to be what was meant. */
static const char *nearest_name(const char *const *names, const char *name)
{
    const char *nearest = NULL;
    size_t least = strlen(name) / 3 + 2;
    for (; *names; names++) {
        const bool abbreviated = strlen(name) >= 3 && strncasecmp(*names, name, strlen(name)) == 0;
        const size_t distance = abbreviated ? 1 : edit_distance(name, *names);
        if (distance < least) {
            least = distance;
            nearest = *names;
        }
    }
    return nearest;
}

bool find_name(const char *what, const char *const *names, const char *name, int *index,
               error *problem)
{
    *index = name_index(names, name);
    if (*index >= 0) {
        return true;
    }
    text_stream list;
    FILE *stream = text_stream_open(&list);
    for (size_t i = 0; names[i]; i++) {
        fprintf(stream, "%s%s", i ? ", " : "", names[i]);
    }
    char *choices = text_stream_close(&list);
    const char *nearest = nearest_name(names, name);
    error_set(problem, ERROR_INPUT, "unknown %s '%.60s'%s%s%s Choose from: %s", what, name,
              nearest ? "; did you mean '" : ".", nearest ? nearest : "", nearest ? "'?" : "",
              *choices ? choices : "(none)");
    free(choices);
    return false;
}
