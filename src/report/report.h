/* Printing a command's JSON document in the format that the user chose. */
#pragma once

#include "report/page.h"
#include "util/error.h"

#include <jansson.h>

typedef enum {
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_MARKDOWN,
    FORMAT_HTML,
    FORMAT_PROMETHEUS,
    FORMAT_JUNIT
} output_format;

/* In the enum's order, NULL-terminated. */
extern const char *const format_names[];

/* A view lays a document out as a page. */
typedef void view(const json_t *document, page *out);

view run_view;    /* a run's record, for people */
view run_lead;    /* the parts of that: the heading, the verdict and the findings */
view run_body;    /* and the rest */
view run_setting; /* the versions and variables that it ran with */
view run_rows;    /* the same as one table with every digit, for CSV */
view list_view;   /* what `list` gives */
view info_view;   /* what `info` gives */

/* Prints to standard output. Fails where that cannot be written. */
bool report_print(const json_t *document, view *layout, output_format format, error *problem);

/* The same as text for a file. The caller frees it. */
char *report_text(const json_t *document, view *layout, output_format format);
