/* The command line. */
#pragma once

#include "cli/command.h"
#include "exec/supervisor.h"
#include "model/topology.h"

/* `advise` parses the texts itself. */
typedef struct {
    const char *link, *latency, *gradient_size, *overlap, *max_error, *place, *copy_rate, *input;
    int64_t workers, threads;
    double step_seconds;
} advice_flags;

typedef struct {
    const char *frameworks, *modes, *hodu, *relative_to;
    string_list pythons, contenders, adapters;
} versus_flags;

/* A number that was not given is 0, unless measure_settings says otherwise. */
struct options {
    const command *command;
    const command_additions *additions;
    char *const *arguments; /* the whole command line */
    const char **operands;  /* the arguments after the command that are not flags */
    size_t operand_count;
    measure_settings measure;
    advice_flags advice;
    versus_flags versus;
    int64_t rounds;
    int64_t ranks;
    double budget_seconds;
    double duration_seconds;
    double least_change;
    const char *devices;
    const char *hosts;
    const char *topology_file;
    switch_list topology;       /* what that file says */
    const char *library_folder; /* where the GPU's libraries are */
    const char *as;
    const char *expect;
    const char *since;
    const char *fail_on;
    string_list ignored;
    string_list paths;
    string_list checkpoints;
    const char *profile;
    const char *beside;
    const char *out;
    const char *op;
    const char *baseline;
    const char *from, *subject, *program;
    const char *memory;
    const char *output;
    const output_format *format;
    bool dry_run;
    bool quick;
    bool pulse;
    bool no_save;
    bool quiet;
    bool help;
    bool has_front; /* this is a rank that truepeak itself started; see launching.c */
};

/* Such a rank gets two arguments before the user's: RANK_ARGUMENT, and the run's folder or
 * NO_FOLDER. */
#define RANK_ARGUMENT "internal-rank"
#define NO_FOLDER "-"

/* Reads the arguments after the command's name. `parsed` must be freed even if this fails. */
bool options_parse(const command *chosen, const command_additions *additions,
                   char *const *arguments, options *parsed, error *problem);
void options_free(options *parsed);

/* Adds a table of the command's options to a page. */
void options_describe(command_id id, page *out);
