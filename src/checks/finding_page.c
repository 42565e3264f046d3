/* Writes docs/findings.md from the finding table. */
#include "checks/finding_table.h"

static const char introduction[] =
    "<!-- Generated from src/checks/finding_table.c by `truepeak internal-manual findings FILE`. "
    "-->\n"
    "\n"
    "# Findings\n"
    "\n"
    "A finding has a stable `code`, a `severity` (`fail`, `warn` or `info`), and a message that\n"
    "gives the evidence and what to try. A GPU is named by its index, PCI address and serial\n"
    "number. Cases that ended in the same way share one finding. In a run of several hosts, the\n"
    "`host` is `all` when the finding is not about a single one.\n";

typedef struct {
    const char *title;
    const char *note; /* follows the table, or NULL */
    finding_severity least, most;
} section;

static const section sections[] = {
    {"These fail the run (exit 1)",
     "Under `run`, throttling and the state of a GPU's links only warn.", SEVERITY_FAIL,
     SEVERITY_FAIL},
    {"These leave it with no verdict (exit 3)",
     "`run` judges no speed, so under it `contention`, `steal-time`, `cpu-throttled`,\n"
     "`gpu-shared` and `health-unknown` only warn.",
     SEVERITY_NO_VERDICT, SEVERITY_NO_VERDICT},
    {"These change no verdict", NULL, SEVERITY_INFO, SEVERITY_WARN},
};

char *findings_page(void)
{
    text_stream text;
    FILE *stream = text_stream_open(&text);
    fputs(introduction, stream);
    for (const section *each = sections; each < sections + COUNT_OF(sections); each++) {
        fprintf(stream, "\n## %s\n\n| Code | Meaning | What to try |\n|---|---|---|\n",
                each->title);
        for (const finding_type *type = finding_types; type < finding_types + FINDING_TYPES;
             type++) {
            if (type->usual >= each->least && type->usual <= each->most) {
                fprintf(stream, "| `%s` | %s | %s |\n", type->code, type->meaning, type->action);
            }
        }
        if (each->note) {
            fprintf(stream, "\n%s\n", each->note);
        }
    }
    return text_stream_close(&text);
}
