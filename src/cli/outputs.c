#include "cli/outputs.h"

#include "model/store.h"
#include "nets/weight_file.h"
#include "util/file.h"
#include "util/paths.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *flag;
    const char *path; /* NULL where no file is replaced */
    const command_additions *additions;
} output;

enum { REPORT, TENSOR, OUTPUTS };

/* A terminal or a pipe is written to and not replaced, so it may also be an input. */
static output output_of(const options *given, int which)
{
    const char *path = which == REPORT ? given->output : given->measure.output_path;
    struct stat status;
    const bool replaces = path && (stat(path, &status) != 0 || S_ISREG(status.st_mode));
    return (output){which == REPORT ? "--output" : "--save-output", replaces ? path : NULL,
                    given->additions};
}

static bool refuse(output out, const char *what, const char *name, error *problem)
{
    return FAIL(problem, ERROR_INPUT, "%s %.300s would overwrite %s %.300s; name another file",
                out.flag, out.path, what, name);
}

/* `input` may be NULL, or a word that names no file. */
static bool spares_file(output out, const char *input, error *problem)
{
    return !input || !is_same_file(out.path, input) || refuse(out, "the input", input, problem);
}

static bool spares_folder(output out, const char *folder, bool has_logs, error *problem)
{
    return !(store_owns(folder, out.path) ||
             (has_logs && out.additions->owns_log_file(folder, out.path))) ||
           refuse(out, "a file of the run in", folder, problem);
}

static bool spares_runs_in(output out, const char *parent, error *problem)
{
    return !store_owns_below(parent, out.path) ||
           refuse(out, "a file of a run in", parent, problem);
}

static bool spares_run(output out, const char *name, error *problem)
{
    char *folder = store_folder_of(name);
    const bool ok = spares_file(out, name, problem) &&
                    spares_folder(out, folder, exists_in(folder, "raw"), problem);
    free(folder);
    return ok;
}

/* `side` is as load_side() takes it, or NULL. */
static bool spares_side(output out, const char *side, error *problem)
{
    bool ok = !side || (spares_run(out, side, problem) && spares_runs_in(out, side, problem));
    char *names = side && strchr(side, ',') ? copy_string(side) : NULL;
    for (char *rest = names; ok && rest;) {
        const char *name = strsep(&rest, ",");
        ok = spares_run(out, name, problem) && spares_runs_in(out, name, problem);
    }
    free(names);
    return ok;
}

/* Each of `lines` is [NAME=]COMMAND, and any of its words may be a script. */
static bool spares_commands(output out, const string_list *lines, error *problem)
{
    bool ok = true;
    for (size_t i = 0; ok && i < lines->count; i++) {
        const char *equals = strchr(lines->items[i], '=');
        string_list words = {0};
        const bool valid = text_words(equals ? equals + 1 : lines->items[i], &words);
        for (size_t j = 0; valid && ok && j < words.count; j++) {
            ok = spares_file(out, words.items[j], problem);
        }
        string_list_free(&words);
    }
    return ok;
}

static bool spares_operand(output out, operand_kind kind, const char *operand, error *problem)
{
    switch (kind) {
    case OPERANDS_RUNS:
        return spares_run(out, operand, problem);
    case OPERANDS_SIDES:
        return spares_side(out, operand, problem);
    case OPERANDS_LOGS:
        return spares_file(out, strcmp(operand, "-") == 0 ? STANDARD_INPUT : operand, problem);
    case OPERANDS_FILES:
        return spares_file(out, operand, problem);
    default:
        return true;
    }
}

static bool spares_inputs(output out, const options *given, error *problem)
{
    const operand_kind kind = given->command->operands_are;
    bool ok = kind != OPERANDS_LOGS || given->operand_count > 0 ||
              spares_file(out, STANDARD_INPUT, problem);
    for (size_t i = 0; ok && i < given->operand_count; i++) {
        ok = spares_operand(out, kind, given->operands[i], problem);
    }
    return ok && spares_file(out, given->profile, problem) &&
           spares_file(out, given->hosts, problem) &&
           spares_file(out, given->advice.input, problem) &&
           spares_side(out, given->baseline, problem) &&
           (!given->from || spares_folder(out, given->from, true, problem)) &&
           spares_commands(out, &given->versus.pythons, problem) &&
           spares_commands(out, &given->versus.adapters, problem) &&
           spares_commands(out, &given->versus.contenders, problem);
}

bool check_outputs(const options *given, error *problem)
{
    const output outputs[OUTPUTS] = {output_of(given, REPORT), output_of(given, TENSOR)};
    bool ok = !outputs[REPORT].path || !outputs[TENSOR].path ||
              !is_same_place(outputs[REPORT].path, outputs[TENSOR].path) ||
              refuse(outputs[REPORT], "the file of", outputs[TENSOR].flag, problem);
    for (int i = 0; ok && i < OUTPUTS; i++) {
        const output out = outputs[i];
        ok = !out.path ||
             (spares_inputs(out, given, problem) &&
              (given->out ? spares_folder(out, given->out, given->command->keeps_logs, problem)
                          : spares_runs_in(out, USUAL_RUNS_FOLDER, problem)));
    }
    return ok;
}

bool check_outputs_against(const string_list *inputs, const options *given, error *problem)
{
    bool ok = true;
    for (int i = 0; ok && i < OUTPUTS; i++) {
        const output out = output_of(given, i);
        for (size_t j = 0; ok && out.path && j < inputs->count; j++) {
            const char *input = inputs->items[j];
            char *weights = format_string("%s/" WEIGHTS_IN_FOLDER, input);
            ok = spares_file(out, input, problem) && spares_file(out, weights, problem);
            free(weights);
        }
    }
    return ok;
}
