#include "cli/options.h"

#include "checks/policy.h"
#include "cli/option_table.h"
#include "report/storage_view.h"
#include "stats/stats.h"
#include "util/names.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool check_checkpoints(const string_list *texts, error *problem)
{
    FOR_EACH (text, texts) {
        if (!parse_checkpoint(*text, &(double){0}, problem)) {
            return FAIL_WITHIN(problem, "--checkpoint");
        }
    }
    return true;
}

static bool store_value(const option *which, const char *text, options *parsed, error *problem)
{
    void *place = (char *)parsed + which->offset;
    switch (which->kind) {
    case TAKES_NOTHING:
        *(bool *)place = true;
        return true;
    case TAKES_TEXT:
    case TAKES_FOLDER:
        *(const char **)place = text;
        return true;
    case TAKES_TEXTS:
        string_list_add(place, text);
        return true;
    case TAKES_COUNT:
        return parse_count(text, which->least, which->most, place, problem);
    case TAKES_TIME:
        return parse_seconds(text, place, problem);
    case TAKES_SHARE:
        return parse_share(text, place, problem) &&
               (*(double *)place < 1 ||
                FAIL(problem, ERROR_INPUT, "write a share under 1, such as 5%% or 0.05"));
    case TAKES_ISA:
        return isa_parse(text, place, problem);
    default:
        return find_format(text, place, problem);
    }
}

static bool find_option(command_id id, const char *name, const option **found, error *problem)
{
    const char *names[MOST_OPTIONS] = {0};
    const option *rows[MOST_OPTIONS] = {0};
    size_t count = 0;
    bool elsewhere = false;
    for (const option *row = option_table; row->name; row++) {
        if (row->commands & id) {
            rows[count] = row;
            names[count++] = row->name;
        }
        elsewhere = elsewhere || strcmp(row->name, name) == 0;
    }
    if (elsewhere && name_index(names, name) < 0) {
        return FAIL(problem, ERROR_INPUT,
                    "%s does not apply to this command; --help lists the flags that do", name);
    }
    const output_format *format = NULL;
    if (find_format(name + strspn(name, "-"), &format, problem)) {
        return FAIL(problem, ERROR_INPUT, "unknown flag '%s'; write --format %s", name,
                    name + strspn(name, "-"));
    }
    int index = 0;
    if (!find_name("flag", names, strcmp(name, "-h") == 0 ? "--help" : name, &index, problem)) {
        return false;
    }
    *found = rows[index];
    return true;
}

/* Reads the option at `**next`, and moves on to its value if that is the argument after it. */
static bool read_option(command_id id, char *const **next, options *parsed, error *problem)
{
    const char *argument = **next;
    const char *equals = strchr(argument, '=');
    char *name = format_string("%.*s", (int)strcspn(argument, "="), argument);
    const option *which = NULL;
    const bool known = find_option(id, name, &which, problem);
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

static bool check_folders(const options *parsed, error *problem)
{
    for (const option *row = option_table; row->name; row++) {
        const void *value = (const char *)parsed + row->offset;
        const char *path = row->kind == TAKES_FOLDER ? *(const char *const *)value : NULL;
        struct stat status;
        if (path && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))) {
            return FAIL(problem, ERROR_INPUT, "%s: '%.300s' is not a folder", row->name, path);
        }
    }
    return true;
}

bool options_parse(const command *chosen, const command_additions *additions,
                   char *const *arguments, options *parsed, error *problem)
{
    *parsed = (options){
        .command = chosen,
        .additions = additions,
        .arguments = arguments,
        .least_change = USUAL_LEAST_CHANGE,
        .measure = {.seed = 1, .cap = ISA_UNCAPPED, .warmup = AUTOMATIC, .iterations = AUTOMATIC}};
    bool only_operands = false;
    for (char *const *next = arguments + 2; *next; next++) {
        if (!only_operands && strcmp(*next, "--") == 0) {
            only_operands = true;
        } else if (only_operands || **next != '-' || !(*next)[1]) {
            parsed->operands = (const char **)grow((void *)parsed->operands, parsed->operand_count,
                                                   sizeof(char *));
            parsed->operands[parsed->operand_count++] = *next;
        } else if (!read_option(chosen->id, &next, parsed, problem)) {
            return false;
        }
    }
    if (!parsed->format) {
        parsed->format = parsed->output ? format_of_file(parsed->output) : output_formats[0];
    }
    if (parsed->format->only_runs && (chosen->prints_no_run || parsed->dry_run)) {
        return FAIL(problem, ERROR_INPUT,
                    "--format %s applies only to runs, and this output is not a run",
                    parsed->format->name);
    }
    return check_folders(parsed, problem) &&
           (check_fail_on(parsed->fail_on, problem) || FAIL_WITHIN(problem, "--fail-on")) &&
           (check_ignored(&parsed->ignored, problem) || FAIL_WITHIN(problem, "--ignore")) &&
           (!parsed->topology_file ||
            topology_read(parsed->topology_file, &parsed->topology, problem) ||
            FAIL_WITHIN(problem, "--topology")) &&
           check_checkpoints(&parsed->checkpoints, problem) &&
           (!(parsed->out && parsed->no_save) ||
            FAIL(problem, ERROR_INPUT, "--out and --no-save contradict each other; give one"));
}

void options_free(options *parsed)
{
    for (const option *row = option_table; row->name; row++) {
        if (row->kind == TAKES_TEXTS) {
            string_list_free((void *)((char *)parsed + row->offset));
        }
    }
    SCHEMA_FREE_LIST(network_switch, &parsed->topology);
    free((void *)parsed->operands);
}

void options_describe(command_id id, page *out)
{
    static const column columns[] = {{"Flag", false}, {"Meaning", false}};
    page_table(out, columns, COUNT_OF(columns));
    for (const option *row = option_table; row->name; row++) {
        if (row->commands & id) {
            page_cell(out, TONE_PLAIN, "%s%s%s", row->name, *row->value_name ? " " : "",
                      row->value_name);
            page_words(out, row->help);
        }
    }
}
