/* An example of a format: a run's verdict and the codes of its findings, on one line. */
#include "report/report.h"
#include "util/text.h"

#include <stdlib.h>

static void print_codes(const document *shown, FILE *stream)
{
    const char *reached = verdict_names[shown->sealed->verdict];
    fputs(reached ? reached : "none", stream);
    FOR_EACH (each, &shown->sealed->findings) {
        char *code = text_printable(each->code);
        fprintf(stream, " %s", code);
        free(code);
    }
    fputc('\n', stream);
}

const output_format codes_format = {"codes", ".codes", print_codes, .only_runs = true};
