/* The commands, one file each, and what they share. */
#pragma once

#include "cli/options.h"
#include "plan/profile.h"

typedef enum { EXIT_PASS, EXIT_FAIL, EXIT_BAD_INPUT, EXIT_NO_VERDICT } exit_code;

exit_code command_check(const options *given);
exit_code command_run(const options *given);
exit_code command_soak(const options *given);
exit_code command_versus(const options *given);
exit_code command_advise(const options *given);
exit_code command_study(const options *given);
exit_code command_import(const options *given);
exit_code command_compare(const options *given);
exit_code command_report(const options *given);
exit_code command_list(const options *given);
exit_code command_info(const options *given);

typedef struct {
    const char *name;
    command_id id;
    const char *operands; /* NULL where it takes none */
    const char *summary;
    exit_code (*perform)(const options *given);
} command;

/* It ends with a row that has no name. */
extern const command commands[];

enum { MOST_COMMANDS = 16 };

/* Prints a line on standard error, with control characters made visible and secrets redacted. */
__attribute__((format(printf, 1, 2))) void tell(const char *format, ...);

/* Prints the error, and returns the exit code for its kind. */
exit_code complain(const error *problem);

/* Prints a document as --format says, or with --output writes that and prints a table. `rows` is
 * its layout for CSV. Complains where it cannot. */
bool present(const json_t *document, view *layout, view *rows, const options *given);

/* Prints a run's record, beside `quoted` unless that is NULL. Returns its verdict's exit code. */
exit_code present_record(json_t *record, const json_t *quoted, const options *given);

/* Adds a command's cases to the plan, and may set defaults for rounds and budget. */
typedef bool planner(const options *given, plan *cases, profile_settings *defaults, error *problem);

/* All that the measuring commands share: plans, measures, saves and prints. */
exit_code measure_and_present(const options *given, planner *make_plan, bool judges_speed);
