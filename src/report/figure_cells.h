/* Numbers as cells of a table. One that is unknown leaves its cell empty. */
#pragma once

#include "report/page.h"

#include <jansson.h>

/* The formatted text, unless `value` is unknown. */
__attribute__((format(printf, 4, 5))) void add_known(page *out, double value, tone shade,
                                                     const char *format, ...);

void add_figure(double value, page *out);
void add_percentage(double share, page *out);

/* "none" where there is no interval. */
void add_interval(double low, double high, page *out);

/* A member with every digit. */
void add_exact(const json_t *object, const char *key, page *out);

/* A row of the latest table, whose titles are the object's keys. */
void add_members(const json_t *object, page *out);
