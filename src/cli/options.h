/* The command line. */
#pragma once

#include "commands/versus/contender_list.h"
#include "exec/supervisor.h"
#include "report/report.h"

/* Bits, so that an option can name the commands that take it. */
typedef enum {
    COMMAND_CHECK = 1 << 0,
    COMMAND_RUN = 1 << 1,
    COMMAND_REPORT = 1 << 2,
    COMMAND_LIST = 1 << 3,
    COMMAND_INFO = 1 << 4,
    COMMAND_ADVISE = 1 << 5,
    COMMAND_VERSUS = 1 << 6,
    COMMAND_IMPORT = 1 << 7,
    COMMAND_COMPARE = 1 << 8,
    COMMAND_STUDY = 1 << 9,
    COMMAND_SOAK = 1 << 10,
} command_id;

/* Those of `advise`, which reads the texts itself. */
typedef struct {
    const char *link, *latency, *gradient_size, *overlap, *max_error, *place, *copy_rate, *input;
    int64_t workers, threads;
    double step_seconds;
} advice_flags;

/* Numbers that were not given are 0, unless measure_settings says otherwise. */
typedef struct {
    char *const *arguments; /* the whole command line */
    const char **operands;  /* what follows the command and is no option */
    size_t operand_count;
    measure_settings measure;
    advice_flags advice;
    race_flags race;
    output_format format;
    bool format_given;
    int64_t rounds;
    int64_t ranks;
    double budget_seconds;
    const char *devices;
    const char *hosts;
    const char *cuda_folder;
    const char *as;
    const char *expect;
    const char *profile;
    const char *beside;
    const char *out;
    const char *op;
    const char *baseline;
    double least_change;
    const char *from, *subject, *program;
    const char *memory;
    const char *output;
    double duration_seconds;
    bool dry_run;
    bool quick;
    bool no_save;
    bool quiet;
    bool help;
    bool has_front; /* this is a rank that truepeak itself started; see launching.c */
} options;

/* Such a rank gets these before the user's arguments: the first, then the run's folder or the
 * second.
 */
#define RANK_ARGUMENT "internal-rank"
#define NO_FOLDER "-"

/* Reads the arguments after the command's name. `parsed` must be freed even if this fails. */
bool options_parse(command_id command, char *const *arguments, options *parsed, error *problem);
void options_free(options *parsed);

/* Adds a table of the command's options to a page. */
void options_describe(command_id command, page *out);
