#include "util/hostlist.h"

#include "util/alloc.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_HOSTS = 100000, MOST_RANKS_A_HOST = 4096, LONGEST_NAME = 253, LONGEST_ITEM = 1 << 16 };

void hostlist_add(host_list *list, const char *name, size_t ranks)
{
    const size_t index = name_set_add(&list->hosts, name);
    *(index == list->ranks.count ? LIST_ADD(&list->ranks) : &list->ranks.items[index]) += ranks;
}

void hostlist_free(host_list *list)
{
    name_set_free(&list->hosts);
    free(list->ranks.items);
    *list = (host_list){0};
}

static bool add_host(const char *name, int64_t ranks, host_list *hosts, error *problem)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.@";
    /* A name that began with a dash would reach ssh as a flag. */
    if (!*name || *name == '-' || name[strspn(name, allowed)] || strlen(name) > LONGEST_NAME) {
        return FAIL(problem, ERROR_INPUT, "'%.80s' is not a host name", name);
    }
    hostlist_add(hosts, name, (size_t)ranks);
    return hosts->ranks.count <= MOST_HOSTS ||
           FAIL(problem, ERROR_INPUT, "that makes over 100,000 hosts");
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each pair of brackets. */
static bool expand(const char *pattern, int64_t ranks, host_list *hosts, error *problem)
{
    const char *open = strchr(pattern, '[');
    const char *close = open ? strchr(open, ']') : NULL;
    if (!close || open - pattern > LONGEST_NAME) {
        return add_host(pattern, ranks, hosts, problem);
    }
    char *ranges = format_string("%.*s", (int)(close - open - 1), open + 1);
    bool ok = true;
    for (char *rest = ranges; ok && rest;) {
        char *last = strsep(&rest, ",");
        const char *first = text_trim(strsep(&last, "-"));
        int64_t from = 0;
        int64_t to = 0;
        ok = (parse_count(first, 0, LARGEST_COUNT, &from, problem) &&
              parse_count(last ? text_trim(last) : first, from, from + MOST_HOSTS, &to, problem)) ||
             FAIL_WITHIN(problem, "%.80s", pattern);
        for (int64_t number = from; ok && number <= to; number++) {
            char *one = format_string("%.*s%0*lld%s", (int)(open - pattern), pattern,
                                      (int)strlen(first), (long long)number, close + 1);
            ok = expand(one, ranks, hosts, problem);
            free(one);
        }
    }
    free(ranges);
    return ok;
}

static size_t item_length(const char *text)
{
    size_t length = 0;
    for (bool inside = false; text[length] && (inside || !strchr(", \t\r\n", text[length]));
         length++) {
        inside = text[length] == '[' || (inside && text[length] != ']');
    }
    return length;
}

static bool read_items(const char *list, int64_t usual_ranks, host_list *hosts, error *problem)
{
    bool ok = true;
    for (list += strspn(list, ", \t\r\n"); ok && *list; list += strspn(list, ", \t\r\n")) {
        const size_t length = item_length(list);
        char *item =
            format_string("%.*s", (int)(length < LONGEST_ITEM ? length : LONGEST_ITEM), list);
        char *count = item;
        int64_t ranks = usual_ranks;
        strsep(&count, ":");
        ok = (!count || parse_count(count, 1, MOST_RANKS_A_HOST, &ranks, problem) ||
              FAIL_WITHIN(problem, "the ranks of %.80s", item)) &&
             expand(item, ranks, hosts, problem);
        list += length;
        free(item);
    }
    return ok;
}

bool hostlist_read(const char *text, host_list *hosts, error *problem)
{
    return read_items(text, 1, hosts, problem);
}

/* Of Open MPI's settings after a name, only "slots" matters here. */
static bool read_line(char *line, host_list *hosts, error *problem)
{
    line[strcspn(line, "#")] = '\0';
    char *settings = strstr(line, "slots");
    settings = strchr(line, '=') ? settings : NULL;
    while (settings && settings > line && !strchr(" \t", settings[-1])) {
        settings--;
    }
    int64_t ranks = 1;
    for (char *slots = settings ? strstr(settings, "slots") : NULL; slots;
         slots = strstr(slots + 1, "slots")) {
        if (slots > line && strchr(" \t", slots[-1])) {
            const char *number = slots + 5 + strspn(slots + 5, " \t=");
            char *word = format_string("%.*s", (int)strcspn(number, " \t"), number);
            const bool ok = parse_count(word, 1, MOST_RANKS_A_HOST, &ranks, problem);
            free(word);
            if (!ok) {
                return FAIL_WITHIN(problem, "slots");
            }
        }
    }
    if (settings && settings > line) {
        *settings = '\0';
    }
    return read_items(line, ranks, hosts, problem);
}

static bool read_file(const char *path, host_list *hosts, error *problem)
{
    char *text = NULL;
    bool ok = file_read_lines(path, &text, problem);
    size_t number = 1;
    for (char *rest = text; ok && rest; number++) {
        ok = read_line(text_trim(strsep(&rest, "\n")), hosts, problem) ||
             FAIL_WITHIN(problem, "%s: line %zu", path, number);
    }
    free(text);
    return ok;
}

bool hostlist_read_argument(const char *text, host_list *hosts, error *problem)
{
    struct stat status;
    const bool is_file =
        strchr(text, '/') || (stat(text, &status) == 0 && !S_ISDIR(status.st_mode));
    return (is_file ? read_file(text, hosts, problem) : hostlist_read(text, hosts, problem)) &&
           (hosts->ranks.count > 0 || FAIL(problem, ERROR_INPUT, "'%.300s' names no host", text));
}

char *hostlist_write(const string_list *names, size_t most)
{
    text_stream text;
    FILE *stream = text_stream_open(&text);
    for (size_t i = 0; i < names->count && i < most; i++) {
        fprintf(stream, "%s%s", i ? "," : "", names->items[i]);
    }
    if (names->count > most) {
        fprintf(stream, " and %zu more", names->count - most);
    }
    return text_stream_close(&text);
}
