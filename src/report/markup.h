/* What HTML, SVG and XML output share. */
#pragma once

#include "report/page.h"

/* Escapes any text for use as the content of an element or an attribute. */
void print_markup_text(const char *text, FILE *stream);

/* The tone's class in data/report.css; "" for the plain tone. */
const char *tone_class(tone shade);
