#include "model/beside.h"

#include "util/embedded.h"
#include "util/names.h"
#include "util/schema_json.h"

#include <stdlib.h>

SCHEMA(quoted_row, FIELD(quoted_row, work, "work", FIELD_ALWAYS),
       FIELD(quoted_row, unit, "unit", FIELD_ALWAYS),
       FIELD(quoted_row, quoted, "quoted", FIELD_ALWAYS),
       FIELD(quoted_row, quoted_low, "quoted_low", FIELD_ALWAYS),
       FIELD(quoted_row, quoted_high, "quoted_high", FIELD_ALWAYS),
       FIELD(quoted_row, result, "result", FIELD_ALWAYS | FIELD_NO_INDEX),
       FIELD(quoted_row, value, "value", FIELD_ALWAYS),
       FIELD(quoted_row, ratio, "ratio", FIELD_ALWAYS), EXTRA_FIELD(quoted_row));

SCHEMA(quoted_comparison, FIELD(quoted_comparison, name, "name", FIELD_ALWAYS),
       FIELD(quoted_comparison, title, "title", FIELD_ALWAYS),
       FIELD(quoted_comparison, source, "source", FIELD_ALWAYS),
       LIST_FIELD(quoted_comparison, rows, "rows", FIELD_ALWAYS, quoted_row),
       FIELD(quoted_comparison, geometric_mean, "geometric_mean", FIELD_ALWAYS),
       EXTRA_FIELD(quoted_comparison));

SCHEMA(quoted_figure, FIELD(quoted_figure, work, "work", 0),
       FIELD(quoted_figure, workload, "workload", 0), FIELD(quoted_figure, params, "params", 0),
       FIELD(quoted_figure, metrics, "metrics", 0), FIELD(quoted_figure, unit, "unit", 0),
       FIELD(quoted_figure, low, "low", 0), FIELD(quoted_figure, high, "high", 0));

SCHEMA(quoted_hardware, FIELD(quoted_hardware, name, "name", 0),
       FIELD(quoted_hardware, title, "title", 0),
       LIST_FIELD(quoted_hardware, figures, "figures", 0, quoted_figure));

bool find_quoted(const char *name, quoted_hardware *found, error *problem)
{
    json_t *entries = json_loads(embedded_file("quoted.json"), 0, NULL);
    const char **names = (const char **)allocate(json_array_size(entries) + 1, sizeof(char *));
    for (size_t i = 0; i < json_array_size(entries); i++) {
        names[i] = json_string_value(json_object_get(json_array_get(entries, i), "name"));
    }
    int index = 0;
    const bool known = find_name("hardware", names, name, &index, problem);
    schema_decode(&quoted_hardware_schema, known ? json_array_get(entries, (size_t)index) : NULL,
                  found);
    free((void *)names);
    json_decref(entries);
    return known;
}
