/* An example of an importer. It reads the last line that GNU dd prints:
 * "1048576 bytes (1.0 MB, 1.0 MiB) copied, 0.5 s, 2.1 MB/s". */
#include "importers/import.h"
#include "importers/lines.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    double bytes, seconds;
} dd_log;

PRIVATE_SCHEMA(dd_log, FIELD(dd_log, bytes, NULL, 0), FIELD(dd_log, seconds, NULL, 0));

/* Each such line is a whole section. */
static bool read_line(log_reader *self, const char *line, bool is_last, error *problem)
{
    (void)is_last;
    static const char mark[] = " copied, ";
    const char *copied = strstr(line, mark);
    if (!copied || !strstr(line, " bytes ")) {
        return true;
    }
    log_section *section = add_section(self);
    dd_log *log = section->content;
    *log = (dd_log){strtod(line, NULL), strtod(copied + strlen(mark), NULL)};
    section->source.rows = 1;
    return (log->bytes > 0 && log->seconds > 0) ||
           not_understood(line, "it has no size or no time", problem);
}

static void finish(log_reader *self)
{
    (void)self;
}

static bool import(importer *into, log_section *section, error *problem)
{
    (void)problem;
    const dd_log *log = section->content;
    add_imported_round(into,
                       (imported_round){.workload = "dd",
                                        .host = section->source.host,
                                        .device = "cpu",
                                        .unit = "GB/s",
                                        .params = PROPERTIES({"size", scalar_count(log->bytes)}),
                                        .value = log->bytes / log->seconds / 1e9,
                                        .seconds = log->seconds});
    return true;
}

const log_format dd_format = {
    .tool = "dd",
    .titles = "dd",
    .content = &dd_log_schema,
    .read_line = read_line,
    .finish = finish,
    .import = import,
};
