#include "cli/options.h"

#include "base/alloc.h"
#include "base/names.h"
#include "base/units.h"
#include "plan/profile.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef enum {
    TAKES_NOTHING,
    TAKES_TEXT,
    TAKES_TEXTS, /* it may be given again */
    TAKES_COUNT,
    TAKES_TIME,
    TAKES_FORMAT,
    TAKES_ISA
} option_kind;

typedef struct {
    const char *name;
    const char *value_name;
    unsigned commands;
    option_kind kind;
    size_t offset;
    int64_t least, most;
    const char *help;
} option;

enum {
    MEASURING = COMMAND_CHECK | COMMAND_RUN,
    LAUNCHING = MEASURING | COMMAND_ADVISE,
    TIMING = LAUNCHING | COMMAND_VERSUS,
    EVERY = TIMING | COMMAND_REPORT | COMMAND_LIST | COMMAND_INFO
};

#define INTO(field) .offset = offsetof(options, field)

static const option table[] = {
    {"--quick", "", COMMAND_CHECK, TAKES_NOTHING, INTO(quick), .help = "fewer cases, and 6 rounds"},
    {"--profile", "FILE", COMMAND_CHECK, TAKES_TEXT, INTO(profile),
     .help = "a YAML file of cases and floors; or compression, which is built in"},
    {"--link", "RATE", COMMAND_ADVISE, TAKES_TEXT, INTO(advice.link),
     .help = "predict for this link, such as 1Gbit or 25GB/s"},
    {"--latency", "TIME", COMMAND_ADVISE, TAKES_TEXT, INTO(advice.latency),
     .help = "of that link (default: 50us)"},
    {"--workers", "N", COMMAND_ADVISE, TAKES_COUNT, INTO(advice.workers), 2, 1 << 20,
     "on that link"},
    {"--gradient-size", "BYTES", COMMAND_ADVISE, TAKES_TEXT, INTO(advice.gradient_size),
     .help = "in fp32, 4 bytes a parameter (default: 25MiB, or the file's)"},
    {"--input", "FILE", COMMAND_ADVISE, TAKES_TEXT, INTO(advice.input),
     .help = "your gradients, as .npy or safetensors; or normal (default) or heavy-tailed"},
    {"--max-error", "SHARE", COMMAND_ADVISE, TAKES_TEXT, INTO(advice.max_error),
     .help = "the most error that may accumulate over 1,000 steps (default: 0.05)"},
    {"--step-time", "TIME", COMMAND_ADVISE, TAKES_TIME, INTO(advice.step_seconds),
     .help = "a training step's computation, without its exchange, such as 300ms"},
    {"--overlap", "SHARE", COMMAND_ADVISE, TAKES_TEXT, INTO(advice.overlap),
     .help = "the share of that time behind which the exchange can hide (default: 0)"},
    {"--gradients-on", "PLACE", COMMAND_ADVISE, TAKES_TEXT, INTO(advice.place),
     .help = "cpu (default), or gpu, which counts the copy to the host and back"},
    {"--copy-rate", "RATE", COMMAND_ADVISE, TAKES_TEXT, INTO(advice.copy_rate),
     .help = "of that copy (default: 25GB/s; `truepeak run transfer` measures it)"},
    {"--threads", "N", COMMAND_ADVISE, TAKES_COUNT, INTO(advice.threads), 1, 4096,
     "that each worker can give its codec (default: 1)"},
    {"--frameworks", "LIST", COMMAND_VERSUS, TAKES_TEXT, INTO(race.frameworks),
     .help = "pytorch, jax, tensorflow, onnxruntime, numpy; burn, candle, hodu; or none (default: "
             "all)"},
    {"--modes", "LIST", COMMAND_VERSUS, TAKES_TEXT, INTO(race.modes),
     .help = "dynamic, static, xla; and only on request autotune, wgpu, tch"},
    {"--python", "[NAME=]PATH", COMMAND_VERSUS, TAKES_TEXTS, INTO(race.pythons),
     .help = "the interpreter or environment for all frameworks, or for one"},
    {"--adapter", "NAME=COMMAND", COMMAND_VERSUS, TAKES_TEXTS, INTO(race.adapters),
     .help = "a program that speaks truepeak's protocol, and is timed and checked"},
    {"--contender", "NAME=COMMAND", COMMAND_VERSUS, TAKES_TEXTS, INTO(race.contenders),
     .help = "a program that speaks hodu's protocol, and times itself"},
    {"--hodu", "DIR", COMMAND_VERSUS, TAKES_TEXT, INTO(race.hodu),
     .help = "build and run Burn, Candle and hodu from hodu's benchmarks folder"},
    {"--relative-to", "NAME[:MODE]", COMMAND_VERSUS, TAKES_TEXT, INTO(race.relative_to),
     .help = "the baseline (default: dynamic PyTorch, or else truepeak)"},
    {"--beside", "NAME", MEASURING | COMMAND_REPORT, TAKES_TEXT, INTO(beside),
     .help = "set the figures beside those quoted for other hardware, such as a100"},
    {"--device", "LIST", MEASURING | COMMAND_VERSUS, TAKES_TEXT, INTO(devices),
     .help =
         "cpu, gpu, cuda, cuda:N, opencl, opencl:N or all (default: all for check, otherwise cpu)"},
    {"--ranks", "N", LAUNCHING, TAKES_COUNT, INTO(ranks), 1, 1000000,
     "start this many MPI ranks, which divide each host's cores and GPUs (default: one a host)"},
    {"--hosts", "LIST", LAUNCHING | COMMAND_REPORT, TAKES_TEXT, INTO(hosts),
     .help = "a,b,node[01-32] or a host file: where to start ranks, or which runs a report needs"},
    {"--expect", "COUNTS", COMMAND_CHECK | COMMAND_REPORT, TAKES_TEXT, INTO(expect),
     .help = "fail where there are fewer, such as nodes=32,gpus=8 (GPUs on each node)"},
    {"--as", "PRODUCT", MEASURING | COMMAND_VERSUS | COMMAND_INFO, TAKES_TEXT, INTO(as),
     .help = "take the peaks and floors of this product, such as h100, for every GPU"},
    {"--cuda-libs", "DIR", MEASURING | COMMAND_VERSUS | COMMAND_INFO, TAKES_TEXT, INTO(cuda_folder),
     .help = "where NVRTC, cuBLASLt, cuDNN and NCCL are (default: pip's wheels, then the system)"},
    {"--rounds", "N", TIMING, TAKES_COUNT, INTO(rounds), 1, MOST_ROUNDS,
     "rounds of each case; an interval needs 6 (default: 10, or until it is within 1%; 24 in a "
     "race)"},
    {"--budget", "TIME", TIMING, TAKES_TIME, INTO(budget_seconds),
     .help = "time for the whole run, such as 30s or 5m"},
    {"--warmup", "N", TIMING, TAKES_COUNT, INTO(measure.warmup), 0, 1000000000,
     "untimed calls before each round (default: 20 ms of them)"},
    {"--iterations", "N", TIMING, TAKES_COUNT, INTO(measure.iterations), 1, 1000000000,
     "timed calls in each round (default: 50 to 100 ms of them; 0.5 s of GPU arithmetic)"},
    {"--timeout", "TIME", TIMING, TAKES_TIME, INTO(measure.timeout_seconds),
     .help = "time for one round, set-up included (default: 15 s and up, by the work)"},
    {"--seed", "N", TIMING, TAKES_COUNT, INTO(measure.seed), 0, LARGEST_COUNT,
     "for the inputs and the order of rounds (default: 1)"},
    {"--isa", "NAME", LAUNCHING | COMMAND_INFO, TAKES_ISA, INTO(measure.cap),
     .help = "the highest instruction set to use: c, sha-ni, avx2, avx512; on Arm c, neon, sha2"},
    {"--layers", "", MEASURING, TAKES_NOTHING, INTO(measure.by_layer),
     .help = "also time each layer of a network"},
    {"--save-output", "FILE", COMMAND_RUN, TAKES_TEXT, INTO(measure.output_path),
     .help = "write one network's output as .npy, or all its outputs as .safetensors"},
    {"--out", "DIR", TIMING, TAKES_TEXT, INTO(out),
     .help = "the run's folder (default: truepeak-runs/<UTC time>)"},
    {"--no-save", "", TIMING, TAKES_NOTHING, INTO(no_save), .help = "write no folder"},
    {"--format", "NAME", EVERY, TAKES_FORMAT, INTO(format), .help = "table, json, csv or markdown"},
    {"--quiet", "", EVERY, TAKES_NOTHING, INTO(quiet),
     .help = "no progress and no notes on standard error"},
    {"--help", "", EVERY, TAKES_NOTHING, INTO(help), .help = "show this"},
};

static bool store_value(const option *which, const char *text, options *parsed, error *problem)
{
    void *field = (char *)parsed + which->offset;
    int index = 0;
    switch (which->kind) {
    case TAKES_NOTHING:
        *(bool *)field = true;
        return true;
    case TAKES_TEXT:
        *(const char **)field = text;
        return true;
    case TAKES_TEXTS:
        *(json_t **)field = *(json_t **)field ? *(json_t **)field : json_array();
        return json_array_append_new(*(json_t **)field, json_string_nocheck(text)) == 0;
    case TAKES_COUNT:
        return parse_count(text, which->least, which->most, field, problem);
    case TAKES_TIME:
        return parse_seconds(text, field, problem);
    case TAKES_ISA:
        return isa_parse(text, field, problem);
    default:
        if (!find_name("format", format_names, text, &index, problem)) {
            return false;
        }
        *(output_format *)field = (output_format)index;
        return true;
    }
}

static bool find_option(command_id command, const char *name, const option **found, error *problem)
{
    const char *names[COUNT_OF(table) + 1] = {0};
    const option *rows[COUNT_OF(table)] = {0};
    size_t count = 0;
    for (const option *row = table; row < table + COUNT_OF(table); row++) {
        if (row->commands & command) {
            rows[count] = row;
            names[count++] = row->name;
        } else if (strcmp(row->name, name) == 0) {
            return FAIL(problem, ERROR_INPUT,
                        "%s does not apply to this command; --help lists the flags that do", name);
        }
    }
    int index = 0;
    if (!find_name("flag", names, strcmp(name, "-h") == 0 ? "--help" : name, &index, problem)) {
        return false;
    }
    *found = rows[index];
    return true;
}

/* Reads the option at `**next`, and moves on to its value if that is the argument after it. */
static bool read_option(command_id command, char *const **next, options *parsed, error *problem)
{
    const char *argument = **next;
    const char *equals = strchr(argument, '=');
    char *name = format_string("%.*s", (int)strcspn(argument, "="), argument);
    const option *which = NULL;
    const bool known = find_option(command, name, &which, problem);
    free(name);
    if (!known) {
        return false;
    }
    const char *text = equals ? equals + 1 : "";
    if (which->kind == TAKES_NOTHING && equals) {
        return FAIL(problem, ERROR_INPUT, "%s takes no value", which->name);
    }
    if (which->kind != TAKES_NOTHING && !equals && (*next)[1] &&
        strncmp((*next)[1], "--", 2) != 0) {
        text = *++*next;
    }
    if (which->kind != TAKES_NOTHING && !*text) {
        return FAIL(problem, ERROR_INPUT, "%s needs a value: %s %s", which->name, which->name,
                    which->value_name);
    }
    return store_value(which, text, parsed, problem) || FAIL_WITHIN(problem, "%s", which->name);
}

bool options_parse(command_id command, char *const *arguments, options *parsed, error *problem)
{
    *parsed = (options){
        .arguments = arguments,
        .measure = {.seed = 1, .cap = ISA_UNCAPPED, .warmup = AUTOMATIC, .iterations = AUTOMATIC}};
    bool only_operands = false;
    for (char *const *next = arguments + 2; *next; next++) {
        if (!only_operands && strcmp(*next, "--") == 0) {
            only_operands = true;
        } else if (only_operands || **next != '-' || !(*next)[1]) {
            parsed->operands = (const char **)grow((void *)parsed->operands, parsed->operand_count,
                                                   sizeof(char *));
            parsed->operands[parsed->operand_count++] = *next;
        } else if (!read_option(command, &next, parsed, problem)) {
            return false;
        }
    }
    struct stat status;
    if (parsed->cuda_folder &&
        (stat(parsed->cuda_folder, &status) != 0 || !S_ISDIR(status.st_mode))) {
        return FAIL(problem, ERROR_INPUT, "--cuda-libs: '%.300s' is not a folder",
                    parsed->cuda_folder);
    }
    return !(parsed->out && parsed->no_save) ||
           FAIL(problem, ERROR_INPUT, "--out and --no-save contradict each other; give one");
}

void options_free(options *parsed)
{
    for (const option *row = table; row < table + COUNT_OF(table); row++) {
        if (row->kind == TAKES_TEXTS) {
            json_decref(*(json_t **)((char *)parsed + row->offset));
        }
    }
    free((void *)parsed->operands);
}

void options_describe(command_id command, page *out)
{
    static const column columns[] = {{"Flag", false}, {"Meaning", false}};
    page_table(out, columns, COUNT_OF(columns));
    for (const option *row = table; row < table + COUNT_OF(table); row++) {
        if (row->commands & command) {
            page_cell(out, TONE_PLAIN, "%s%s%s", row->name, *row->value_name ? " " : "",
                      row->value_name);
            page_cell(out, TONE_PLAIN, "%s", row->help);
        }
    }
}
