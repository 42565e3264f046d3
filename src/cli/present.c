#include "cli/present.h"

#include "checks/beside.h"
#include "checks/group_names.h"
#include "checks/judge.h"
#include "checks/policy.h"
#include "cluster/launcher.h"
#include "model/bad_input.h"
#include "util/file.h"
#include "util/paths.h"
#include "util/secrets.h"
#include "util/text.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { FORWARDING_MILLISECONDS = 250 };

void tell(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    char *redacted = redact_text(text);
    char *printable = text_printable(redacted);
    fprintf(stderr, "truepeak: %s\n", printable);
    free(printable);
    free(redacted);
    free(text);
}

exit_code complain(const error *problem)
{
    tell("%s", problem->message);
    return problem->kind == ERROR_INPUT ? EXIT_BAD_INPUT : EXIT_NO_VERDICT;
}

typedef struct {
    const document *shown;
    const output_format *format;
} formatted_document;

static void print_formatted(const void *content, FILE *stream)
{
    const formatted_document *self = content;
    self->format->print(self->shown, stream);
}

static bool write_output(const document *shown, const options *given, error *problem)
{
    return file_print_output(given->output, print_formatted,
                             &(formatted_document){shown, given->format}, problem);
}

bool present(document shown, const options *given)
{
    const bool to_file = given->output && !is_open_as(given->output, STDOUT_FILENO);
    error problem;
    const bool written = to_file && write_output(&shown, given, &problem);
    if (to_file && !written) {
        tell("%s; it is on standard output instead", problem.message);
    }
    const bool printed =
        report_print(&shown, written ? output_formats[0] : given->format, &problem);
    if (!printed) {
        complain(&problem);
    }
    return printed && (written || !to_file);
}

void judge_with_flags(run *sealed, const options *given)
{
    set_policy(&sealed->manifest, given->fail_on, &given->ignored);
    judge_parts(sealed);
}

exit_code present_run(run *sealed, const quoted_hardware *quoted, const options *given)
{
    apply_topology(sealed, &given->topology);
    judge_with_flags(sealed, given);
    if (quoted) {
        set_beside(sealed, quoted);
    }
    document shown = run_document(sealed, given->additions->views);
    shown.checkpoints = &given->checkpoints;
    const bool printed = present(shown, given);
    if (sealed->verdict == VERDICT_FAIL) {
        return EXIT_FAIL;
    }
    return sealed->verdict == VERDICT_INCONCLUSIVE || sealed->incomplete || !printed
               ? EXIT_NO_VERDICT
               : EXIT_PASS;
}

/* Returns whether a worker found a file to be damaged. */
static bool tell_of_damaged_input(const run *sealed)
{
    FOR_EACH (each, &sealed->results) {
        if (each->status == STATUS_SKIPPED && strstr(or_empty(each->reason), DAMAGED_INPUT)) {
            tell("%s was skipped: %s", each->workload, each->reason);
            return true;
        }
    }
    return false;
}

exit_code present_saved_run(run *sealed, const quoted_hardware *quoted, const options *given,
                            const char *folder, const char *unsaved)
{
    exit_code code = present_run(sealed, quoted, given);
    /* Open MPI 5 loses a part of standard output if standard error overtakes it. */
    if (find_launcher().size > 1) {
        poll(NULL, 0, FORWARDING_MILLISECONDS);
    }
    if (tell_of_damaged_input(sealed) && code != EXIT_FAIL) {
        code = EXIT_BAD_INPUT;
    }
    if (unsaved) {
        tell("the run was not saved: %s. Its results are on standard output; use --out or "
             "--no-save next time",
             unsaved);
        return code == EXIT_FAIL ? code : EXIT_NO_VERDICT;
    }
    if (folder && !given->quiet) {
        tell("saved in %s", folder);
    }
    return code;
}
