/* The formats that need more than a page. */
#pragma once

#include "report/report.h"

/* One file that needs no network and no script. A run also gets its charts. */
void print_html(const json_t *document, view *layout, FILE *stream);

void print_prometheus(const json_t *record, FILE *stream);
void print_junit(const json_t *record, FILE *stream);

/* Any text as the content of an element or an attribute, in HTML, SVG or XML. */
void print_markup_text(const char *text, FILE *stream);
