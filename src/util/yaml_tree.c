#include "util/yaml_tree.h"

#include "util/alloc.h"
#include "util/file.h"
#include "util/groups.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

enum { MOST_NODES = 2000000 };

typedef struct {
    node_tree *tree;
    node *open[DEEPEST_NESTING];
    size_t depth;
    index_groups anchors; /* the indices of the nodes that have each name */
} builder;

static bool attach(builder *self, const node *item, size_t line, error *problem)
{
    if (self->depth > 0) {
        node *parent = self->open[self->depth - 1];
        parent->items = (const node **)grow((void *)parent->items, parent->count, sizeof(node *));
        parent->items[parent->count++] = item;
        return true;
    }
    const bool blank = item->kind == NODE_SCALAR && !*item->text;
    if (self->tree->root && !blank) {
        return FAIL(problem, ERROR_INPUT, "line %zu: a second document starts here; keep one",
                    line);
    }
    self->tree->root = blank ? self->tree->root : item;
    return true;
}

static bool add_node(builder *self, node_kind kind, const yaml_char_t *anchor,
                     const yaml_event_t *event, error *problem)
{
    node_tree *tree = self->tree;
    const size_t line = event->start_mark.line + 1;
    if (kind != NODE_SCALAR && self->depth == DEEPEST_NESTING) {
        return FAIL(problem, ERROR_INPUT, "line %zu: nested past %d levels", line, DEEPEST_NESTING);
    }
    if (tree->node_count == MOST_NODES) {
        return FAIL(problem, ERROR_INPUT, "line %zu: far more values than 100,000 cases need",
                    line);
    }
    node *added = allocate(1, sizeof *added);
    *added = (node){
        kind, line,
        .text = format_string("%s", kind == NODE_SCALAR ? (char *)event->data.scalar.value : "")};
    if (anchor) {
        groups_add(&self->anchors, (const char *)anchor, tree->node_count);
    }
    tree->nodes = (node **)grow((void *)tree->nodes, tree->node_count, sizeof(node *));
    tree->nodes[tree->node_count++] = added;
    if (!attach(self, added, line, problem)) {
        return false;
    }
    if (kind != NODE_SCALAR) {
        self->open[self->depth++] = added;
    }
    return true;
}

/* An alias shares its anchor's node, so no document can expand beyond its own size. */
static bool add_alias(builder *self, const yaml_event_t *event, error *problem)
{
    const char *name = (const char *)event->data.alias.anchor;
    const size_t line = event->start_mark.line + 1;
    const index_group *named = groups_find(&self->anchors, name);
    if (!self->tree->nodes || !named) {
        return FAIL(problem, ERROR_INPUT, "line %zu: *%.60s has no anchor before it", line, name);
    }
    return attach(self, self->tree->nodes[named->members.items[named->members.count - 1]], line,
                  problem);
}

static bool take_event(builder *self, const yaml_event_t *event, error *problem)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return add_node(self, NODE_SCALAR, event->data.scalar.anchor, event, problem);
    case YAML_SEQUENCE_START_EVENT:
        return add_node(self, NODE_LIST, event->data.sequence_start.anchor, event, problem);
    case YAML_MAPPING_START_EVENT:
        return add_node(self, NODE_MAP, event->data.mapping_start.anchor, event, problem);
    case YAML_ALIAS_EVENT:
        return add_alias(self, event, problem);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
        self->depth -= self->depth > 0;
        return true;
    default:
        return true;
    }
}

static void explain(const yaml_parser_t *parser, const char *text, error *problem)
{
    /* Errors in the bytes themselves come with an offset and no line. */
    size_t line = parser->problem_mark.line + 1;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++) {
        line += text[i] == '\n';
    }
    const char *hint =
        strstr(text, "\n\t") || strstr(text, " \t") ? "; indent with spaces, not tabs" : "";
    hint = strstr(text, "```") ? "; remove the ``` lines" : hint;
    char *context = parser->context ? format_string(" (%s at line %zu)", parser->context,
                                                    parser->context_mark.line + 1)
                                    : NULL;
    error_set(problem, ERROR_INPUT, "line %zu: not valid YAML: %s%s%s", line,
              parser->problem ? parser->problem : "out of memory", context ? context : "", hint);
    free(context);
}

bool node_tree_parse(const char *text, node_tree *tree, error *problem)
{
    *tree = (node_tree){0};
    builder self = {.tree = tree};
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    bool ok = true;
    for (bool ended = false; ok && !ended;) {
        yaml_event_t event;
        if (!yaml_parser_parse(&parser, &event)) {
            explain(&parser, text, problem);
            ok = false;
            break;
        }
        ok = take_event(&self, &event, problem);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    groups_free(&self.anchors);
    return ok;
}

void node_tree_free(node_tree *tree)
{
    for (size_t i = 0; i < tree->node_count; i++) {
        free(tree->nodes[i]->text);
        free((void *)tree->nodes[i]->items);
        free(tree->nodes[i]);
    }
    free((void *)tree->nodes);
}
