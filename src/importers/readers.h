/* The reader of each tool. Each sees every line, and passes over what is not its own. */
#pragma once

#include "importers/lines.h"

#include <jansson.h>

/* Each starts zeroed but for `sections`. `section` is the one in hand, or NULL. */

typedef struct {
    json_t *sections, *section;
    json_t *columns; /* of the table in hand, or NULL */
    char *pending;   /* the start of a row that other output broke into */
    bool in_place_only;
} nccl_reader;

typedef struct {
    json_t *sections, *section;
    json_t *matrix; /* in hand, or NULL */
    char *test;     /* that is running, and has given no figure yet; or NULL */
    size_t width;   /* of the matrix; 0 until its heading has come */
    char *document; /* the lines of JSON so far, or NULL */
    size_t document_bytes;
    size_t document_lines;
    long depth;
} nvbandwidth_reader;

typedef struct {
    json_t *sections, *section;
    json_t *keys; /* for each column of the table in hand, or NULL */
} osu_reader;

/* Cuts NCCL's debug output off a line. */
void cut_debug_text(const nccl_reader *self, char *line);

/* A line has been through plain_line() and skip_prefixes(). `is_last`: no line end followed it. */
bool nccl_read_line(nccl_reader *self, const char *line, bool is_last, error *problem);
bool nvbandwidth_read_line(nvbandwidth_reader *self, const char *line, bool is_last,
                           error *problem);
bool osu_read_line(osu_reader *self, const char *line, bool is_last, error *problem);

void nccl_finish(nccl_reader *self);
void nvbandwidth_finish(nvbandwidth_reader *self);
void osu_finish(osu_reader *self);

/* Adds a section to the list, and returns it. */
json_t *begin_section(json_t *sections, const char *tool);

/* Fills a section from nvbandwidth's JSON. */
bool read_nvbandwidth_document(const json_t *document, json_t *section, error *problem);

/* Adds a card from "0: NAME (PCI): (HOST)". */
void add_nvbandwidth_card(json_t *section, const char *entry);
