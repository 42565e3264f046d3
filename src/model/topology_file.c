/* Reads Slurm's topology.conf, and the output of `scontrol show topology`. */
#include "model/topology.h"
#include "util/file.h"
#include "util/hostlist.h"
#include "util/text.h"

#include <stdlib.h>
#include <strings.h>

/* A host may be listed on several switches, as with a leaf for each rail. */
enum { MOST_NAMES = 1000000 };

/* The values on one line; NULL for a key that it lacks. Other keys do not matter here. */
typedef struct {
    const char *name, *nodes, *switches, *level;
    bool is_block, summarises_blocks;
} topology_line;

typedef struct {
    switch_list *switches;
    name_set names;   /* of `switches`, in their order */
    name_set defined; /* those that have a line of their own */
    size_t name_count;
} topology_reader;

/* Ends the word at `*rest` and moves past it. Slurm allows spaces around "=", and quotes. */
static char *take_word(char **rest, const char *enders)
{
    char *word = *rest + strspn(*rest, " \t=");
    const bool quoted = *word == '"';
    word += quoted;
    *rest = word + strcspn(word, quoted ? "\"" : enders);
    if (**rest) {
        *(*rest)++ = '\0';
    }
    return word;
}

static bool split_line(char *text, topology_line *line, error *problem)
{
    for (text += strspn(text, " \t"); *text; text += strspn(text, " \t")) {
        const size_t length = strcspn(text, " \t=");
        if (text[length + strspn(text + length, " \t")] != '=') {
            return FAIL(
                problem, ERROR_INPUT,
                "'%.*s' is no setting of topology.conf; try the output of `scontrol show topology`",
                (int)(length < 80 ? length : 80), text);
        }
        const char *key = take_word(&text, " \t=");
        /* An empty value must not swallow the next key. */
        const char *next = text + strspn(text, " \t=");
        const bool is_empty = next > text && next[strcspn(next, " \t=")] == '=';
        const char *value = is_empty ? "" : take_word(&text, " \t");
        if (strcasecmp(key, "SwitchName") == 0 || strcasecmp(key, "BlockName") == 0) {
            line->name = value;
            line->is_block = strcasecmp(key, "BlockName") == 0;
        } else if (strcasecmp(key, "Nodes") == 0) {
            line->nodes = strcasecmp(value, "(null)") == 0 ? "" : value;
        } else if (strcasecmp(key, "Switches") == 0) {
            line->switches = value;
        } else if (strcasecmp(key, "Level") == 0) {
            line->level = value;
        } else if (strcasecmp(key, "AggregatedBlock") == 0) {
            line->summarises_blocks = true;
        }
    }
    return true;
}

static network_switch *switch_named(topology_reader *reader, const char *name)
{
    const size_t index = name_set_add(&reader->names, name);
    if (index == reader->switches->count) {
        SCHEMA_ADD(network_switch, reader->switches)->name = text_valid(name);
    }
    return &reader->switches->items[index];
}

static bool add_children(topology_reader *reader, const topology_line *line, error *problem)
{
    /* scontrol also lists, for an upper switch, all the hosts below it. */
    const bool is_upper = *or_empty(line->switches) || (line->level && !text_is(line->level, "0"));
    host_list children = {0};
    bool ok = hostlist_read(or_empty(is_upper ? line->switches : line->nodes), &children, problem);
    reader->name_count += children.ranks.count;
    ok = ok && (reader->name_count <= MOST_NAMES ||
                FAIL(problem, ERROR_INPUT, "that makes over 1,000,000 names"));
    network_switch *own = switch_named(reader, line->name);
    if (ok && !is_upper) {
        own->hosts = string_list_copy(&children.hosts.names);
    }
    for (size_t i = 0; ok && is_upper && i < children.ranks.count; i++) {
        network_switch *child = switch_named(reader, children.hosts.names.items[i]);
        child->parent = child->parent ? child->parent : text_valid(line->name);
    }
    hostlist_free(&children);
    return ok;
}

static bool read_line(topology_reader *reader, char *text, error *problem)
{
    topology_line line = {0};
    if (!split_line(text, &line, problem)) {
        return false;
    }
    if (!*or_empty(line.name)) {
        return line.summarises_blocks || !(line.name || line.nodes || line.switches) ||
               FAIL(problem, ERROR_INPUT, "it has no SwitchName or BlockName");
    }
    if (name_set_has(&reader->defined, line.name)) {
        return FAIL(problem, ERROR_INPUT, "%.80s is defined twice", line.name);
    }
    name_set_add(&reader->defined, line.name);
    if (!line.nodes && !line.switches && !line.is_block) {
        return FAIL(problem, ERROR_INPUT, "%.80s has neither Nodes nor Switches", line.name);
    }
    return add_children(reader, &line, problem);
}

/* Drops the comments, and joins each line that ends in a backslash to the next. */
static char *take_line(char **rest, size_t *number)
{
    text_stream joined;
    FILE *stream = text_stream_open(&joined);
    for (bool goes_on = true; goes_on && *rest; ++*number) {
        char *piece = strsep(rest, "\n");
        piece[strcspn(piece, "#")] = '\0';
        const bool is_indented = *piece == ' ' || *piece == '\t';
        piece = text_trim(piece);
        const size_t length = strlen(piece);
        goes_on = length > 0 && piece[length - 1] == '\\';
        fprintf(stream, "%s%.*s", is_indented ? " " : "", (int)(length - goes_on), piece);
    }
    char *line = text_stream_close(&joined);
    /* A list may go on after its comma, on an indented line. */
    char *end = line;
    for (const char *next = line; *next; next++) {
        if (end == line || end[-1] != ',' || (*next != ' ' && *next != '\t')) {
            *end++ = *next;
        }
    }
    *end = '\0';
    return line;
}

bool topology_read(const char *path, switch_list *switches, error *problem)
{
    topology_reader reader = {switches};
    char *text = NULL;
    bool ok = file_read_lines(path, &text, problem);
    size_t number = 1;
    for (char *rest = text; ok && rest;) {
        const size_t first = number;
        char *line = take_line(&rest, &number);
        ok = read_line(&reader, line, problem) || FAIL_WITHIN(problem, "%s: line %zu", path, first);
        free(line);
    }
    bool has_hosts = false;
    FOR_EACH (each, switches) {
        has_hosts = has_hosts || each->hosts.count > 0;
    }
    free(text);
    name_set_free(&reader.names);
    name_set_free(&reader.defined);
    return ok && (has_hosts || FAIL(problem, ERROR_INPUT,
                                    "%s puts no host on a switch; it needs lines such as "
                                    "SwitchName=leaf1 Nodes=node[01-16]",
                                    path));
}
