/* A document as indented JSON. */
#include "model/run_json.h"
#include "report/report.h"

#include <stdlib.h>

static void print_as_json(const document *shown, FILE *stream)
{
    char *text =
        shown->sealed ? run_write(shown->sealed) : schema_write(shown->of, shown->item, INDENTED);
    fputs(text, stream);
    free(text);
}

const output_format json_format = {"json", ".json", print_as_json};
