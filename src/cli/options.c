#include "cli/options.h"

#include "cli/option_table.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/names.h"
#include "util/units.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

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
    case TAKES_SHARE:
        return parse_share(text, field, problem) &&
               (*(double *)field < 1 ||
                FAIL(problem, ERROR_INPUT, "write a share under 1, such as 5%% or 0.05"));
    case TAKES_ISA:
        return isa_parse(text, field, problem);
    default:
        if (!find_name("format", format_names, text, &index, problem)) {
            return false;
        }
        *(output_format *)field = (output_format)index;
        parsed->format_given = true;
        return true;
    }
}

static output_format format_of_file(const char *path)
{
    static const char *const endings[] = {[FORMAT_TABLE] = ".txt", [FORMAT_JSON] = ".json",
                                          [FORMAT_CSV] = ".csv",   [FORMAT_MARKDOWN] = ".md",
                                          [FORMAT_HTML] = ".html", [FORMAT_PROMETHEUS] = ".prom",
                                          [FORMAT_JUNIT] = ".xml", NULL};
    const char *ending = strrchr(path, '.');
    const int index = ending ? name_index(endings, ending) : -1;
    return index < 0 ? FORMAT_TABLE : (output_format)index;
}

static bool find_option(command_id command, const char *name, const option **found, error *problem)
{
    const char *names[MOST_OPTIONS] = {0};
    const option *rows[MOST_OPTIONS] = {0};
    size_t count = 0;
    bool elsewhere = false;
    for (const option *row = option_table; row->name; row++) {
        if (row->commands & command) {
            rows[count] = row;
            names[count++] = row->name;
        }
        elsewhere = elsewhere || strcmp(row->name, name) == 0;
    }
    if (elsewhere && name_index(names, name) < 0) {
        return FAIL(problem, ERROR_INPUT,
                    "%s does not apply to this command; --help lists the flags that do", name);
    }
    if (name_index(format_names, name + strspn(name, "-")) >= 0) {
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
        } else if (!read_option(command, &next, parsed, problem)) {
            return false;
        }
    }
    if (parsed->output && !parsed->format_given) {
        parsed->format = format_of_file(parsed->output);
    }
    if (parsed->format >= FORMAT_PROMETHEUS &&
        (command == COMMAND_LIST || command == COMMAND_INFO || parsed->dry_run)) {
        return FAIL(problem, ERROR_INPUT, "--format %s is for runs, and this is none",
                    format_names[parsed->format]);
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
    for (const option *row = option_table; row->name; row++) {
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
    for (const option *row = option_table; row->name; row++) {
        if (row->commands & command) {
            page_cell(out, TONE_PLAIN, "%s%s%s", row->name, *row->value_name ? " " : "",
                      row->value_name);
            page_cell(out, TONE_PLAIN, "%s", row->help);
        }
    }
}
