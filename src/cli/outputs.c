#include "cli/outputs.h"

#include "commands/study/folder.h"
#include "model/store.h"
#include "nets/weight_file.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/paths.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    const char *flag;
    const char *path; /* NULL where no file is replaced */
} output;

enum { REPORT, TENSOR, OUTPUTS };

/* A terminal or a pipe is only written to, and may well be the input too. */
static output output_of(const options *given, int which)
{
    const char *path = which == REPORT ? given->output : given->measure.output_path;
    struct stat status;
    const bool replaces = path && (stat(path, &status) != 0 || S_ISREG(status.st_mode));
    return (output){which == REPORT ? "--output" : "--save-output", replaces ? path : NULL};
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

static bool spares_folder(output out, const char *folder, bool is_study, error *problem)
{
    return !(store_owns(folder, out.path) || (is_study && study_folder_owns(folder, out.path))) ||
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
    char *names = side && strchr(side, ',') ? format_string("%s", side) : NULL;
    for (char *rest = names; ok && rest;) {
        const char *name = strsep(&rest, ",");
        ok = spares_run(out, name, problem) && spares_runs_in(out, name, problem);
    }
    free(names);
    return ok;
}

/* Each of `commands` is [NAME=]COMMAND, and any of its words may be a script. */
static bool spares_commands(output out, const json_t *commands, error *problem)
{
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(commands); i++) {
        const char *text = json_string_value(json_array_get(commands, i));
        json_t *words = text_words(strchr(text, '=') ? strchr(text, '=') + 1 : text);
        for (size_t j = 0; ok && j < json_array_size(words); j++) {
            ok = spares_file(out, json_string_value(json_array_get(words, j)), problem);
        }
        json_decref(words);
    }
    return ok;
}

static bool spares_operand(output out, command_id command, const char *operand, error *problem)
{
    switch (command) {
    case COMMAND_REPORT:
        return spares_run(out, operand, problem);
    case COMMAND_COMPARE:
        return spares_side(out, operand, problem);
    case COMMAND_IMPORT:
        return spares_file(out, strcmp(operand, "-") == 0 ? STANDARD_INPUT : operand, problem);
    case COMMAND_STUDY:
        return spares_file(out, operand, problem);
    default:
        return true;
    }
}

static bool spares_inputs(output out, command_id command, const options *given, error *problem)
{
    bool ok = command != COMMAND_IMPORT || given->operand_count > 0 ||
              spares_file(out, STANDARD_INPUT, problem);
    for (size_t i = 0; ok && i < given->operand_count; i++) {
        ok = spares_operand(out, command, given->operands[i], problem);
    }
    return ok && spares_file(out, given->profile, problem) &&
           spares_file(out, given->hosts, problem) &&
           spares_file(out, given->advice.input, problem) &&
           spares_side(out, given->baseline, problem) &&
           (!given->from || spares_folder(out, given->from, true, problem)) &&
           spares_commands(out, given->race.pythons, problem) &&
           spares_commands(out, given->race.adapters, problem) &&
           spares_commands(out, given->race.contenders, problem);
}

bool check_outputs(command_id command, const options *given, error *problem)
{
    const output outputs[OUTPUTS] = {output_of(given, REPORT), output_of(given, TENSOR)};
    bool ok = !outputs[REPORT].path || !outputs[TENSOR].path ||
              !is_same_place(outputs[REPORT].path, outputs[TENSOR].path) ||
              refuse(outputs[REPORT], "the file of", outputs[TENSOR].flag, problem);
    for (int i = 0; ok && i < OUTPUTS; i++) {
        const output out = outputs[i];
        ok = !out.path ||
             (spares_inputs(out, command, given, problem) &&
              (given->out ? spares_folder(out, given->out, command == COMMAND_STUDY, problem)
                          : spares_runs_in(out, USUAL_RUNS_FOLDER, problem)));
    }
    return ok;
}

bool check_outputs_against(const json_t *inputs, const options *given, error *problem)
{
    bool ok = true;
    for (int i = 0; ok && i < OUTPUTS; i++) {
        const output out = output_of(given, i);
        for (size_t j = 0; ok && out.path && j < json_array_size(inputs); j++) {
            const char *input = json_string_value(json_array_get(inputs, j));
            char *weights = format_string("%s/" WEIGHTS_IN_FOLDER, input);
            ok = spares_file(out, input, problem) && spares_file(out, weights, problem);
            free(weights);
        }
    }
    return ok;
}
