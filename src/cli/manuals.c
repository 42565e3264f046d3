#include "cli/manuals.h"

#include "cli/option_table.h"
#include "commands/table.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/names.h"

#include <stdlib.h>
#include <string.h>

/* Puts a backslash before each of `marks`. */
static void append_escaped(char **text, const char *plain, const char *marks)
{
    for (; *plain; plain++) {
        append_string(text, "%s%c", strchr(marks, *plain) ? "\\" : "", *plain);
    }
}

static void append_man_entry(char **text, const char *name, const char *value, const char *meaning)
{
    append_string(text, ".TP\n\\fB");
    append_escaped(text, name, "-");
    append_string(text, "\\fR \\fI%s\\fR\n\\&", value);
    append_escaped(text, meaning, "-");
    append_string(text, "\n");
}

static void make_man_page(char **text)
{
    append_string(
        text,
        ".TH TRUEPEAK 1 \"\" \"truepeak " TRUEPEAK_VERSION "\"\n.SH NAME\n"
        "truepeak \\- test whether a node, a GPU server or a cluster delivers what it should\n"
        ".SH SYNOPSIS\n.B truepeak\n.I COMMAND\n[\\fIFLAG\\fR]...\n.SH DESCRIPTION\n"
        "Every figure is measured, checked, given an interval, and set beside its peak.\n"
        "Start with\n.BR \"truepeak check\" .\n.SH COMMANDS\n");
    for (const command *each = commands; each->name; each++) {
        append_string(text, ".SS \"truepeak %s %s\"\n%s\n", each->name,
                      each->operands ? each->operands : "", each->summary);
        for (const option *row = option_table; row->name; row++) {
            if (row->commands & each->id) {
                append_man_entry(text, row->name, row->value_name, row->help);
            }
        }
    }
    append_string(text, ".SH WORKLOADS\n");
    for (const workload *const *each = workloads; *each; each++) {
        append_man_entry(text, (*each)->name, (*each)->unit, (*each)->summary);
    }
    append_string(text, ".SH EXIT STATUS\n0 pass, 1 fail, 2 bad usage or input, 3 no verdict.\n"
                        ".SH SEE ALSO\nThe manual, in share/doc/truepeak under the same prefix.\n");
}

static void append_formats(char **text)
{
    for (const char *const *name = format_names; *name; name++) {
        append_string(text, " %s", *name);
    }
}

static void append_workloads(char **text)
{
    for (const workload *const *each = workloads; *each; each++) {
        append_string(text, " %s", (*each)->name);
    }
}

static void append_operands(char **text, const command *of)
{
    if (of->id == COMMAND_RUN) {
        append_workloads(text);
    } else if (of->id == COMMAND_VERSUS) {
        append_string(text, " matmul mlp resnet50 bert");
    }
}

static void make_bash(char **text)
{
    append_string(text, "_truepeak() {\n    local words\n    case $COMP_CWORD,${COMP_WORDS[1]},$3 "
                        "in\n    1,*) words='");
    for (const command *each = commands; each->name; each++) {
        append_string(text, " %s", each->name);
    }
    append_string(text, "' ;;\n    *,--format) words='");
    append_formats(text);
    append_string(text, "' ;;\n");
    for (const command *each = commands; each->name; each++) {
        append_string(text, "    *,%s,*) [[ $2 == -* ]] && words='", each->name);
        for (const option *row = option_table; row->name; row++) {
            if (row->commands & each->id) {
                append_string(text, " %s", row->name);
            }
        }
        append_string(text, "' || words='");
        append_operands(text, each);
        append_string(text, "' ;;\n");
    }
    append_string(text,
                  "    esac\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
                  "complete -o default -F _truepeak truepeak\n");
}

static void append_zsh_option(char **text, const option *row)
{
    append_string(text, " \\\n        \"%s%s%s[", row->kind == TAKES_TEXTS ? "*" : "", row->name,
                  row->kind == TAKES_NOTHING ? "" : "=");
    append_escaped(text, row->help, "[]:`\"$");
    append_string(text, "]");
    if (row->kind == TAKES_FORMAT) {
        append_string(text, ":format:(");
        append_formats(text);
        append_string(text, ")");
    } else if (row->kind != TAKES_NOTHING) {
        append_string(text, ":value:%s",
                      row->kind == TAKES_TEXT || row->kind == TAKES_TEXTS ? "_files" : " ");
    }
    append_string(text, "\"");
}

static void make_zsh(char **text)
{
    append_string(text, "#compdef truepeak\nif ((CURRENT == 2)); then\n    local -a choices=(\n");
    for (const command *each = commands; each->name; each++) {
        append_string(text, "        \"%s:%s\"\n", each->name, each->summary);
    }
    append_string(text, "    )\n    _describe command choices\n    return\nfi\nshift "
                        "words\n((CURRENT--))\ncase $words[1] in\n");
    for (const command *each = commands; each->name; each++) {
        char *operands = allocate(1, 1);
        append_operands(&operands, each);
        append_string(text, "%s)\n    _arguments", each->name);
        for (const option *row = option_table; row->name; row++) {
            if (row->commands & each->id) {
                append_zsh_option(text, row);
            }
        }
        append_string(text,
                      *operands ? " \\\n        '*:workload:(%s)' ;;\n"
                                : " \\\n        '*:file:_files%s' ;;\n",
                      operands);
        free(operands);
    }
    append_string(text, "esac\n");
}

bool write_manual(const char *kind, const char *path, error *problem)
{
    static const char *const kinds[] = {"man", "bash", "zsh", NULL};
    static void (*const makers[])(char **text) = {make_man_page, make_bash, make_zsh};
    int index = 0;
    char *text = NULL;
    if (!find_name("kind", kinds, kind, &index, problem)) {
        return false;
    }
    makers[index](&text);
    const bool ok = file_replace(path, text, problem);
    free(text);
    return ok;
}
