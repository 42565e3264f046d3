/* Prints a run, or any other struct, in the format that the user chose. */
#pragma once

#include "report/command_view.h"

/* Lays out a struct that is not a run. */
typedef void view(const void *item, page *out);

/* What is to be printed. It only borrows what it points to. */
typedef struct {
    const run *sealed;                        /* NULL for anything but a run */
    const command_view *const *command_views; /* with a run: NULL-terminated, or NULL for none */
    const string_list *checkpoints;           /* with a run: the values of --checkpoint, or NULL */

    const void *item;
    const schema *of; /* needed only for JSON */
    view *layout;
} document;

static inline document run_document(const run *sealed, const command_view *const *command_views)
{
    return (document){.sealed = sealed, .command_views = command_views};
}

static inline document struct_document(const void *item, const schema *of, view *layout)
{
    return (document){.item = item, .of = of, .layout = layout};
}

typedef void document_printer(const document *shown, FILE *stream);

typedef struct {
    const char *name;
    const char *file_ending;
    document_printer *print;
    bool only_runs; /* it must not be given any other document */
} output_format;

/* NULL-terminated. The first is the default, a table for the terminal. */
extern const output_format *const output_formats[];

/* Fails with the nearest name and the choices. */
bool find_format(const char *name, const output_format **found, error *problem);

/* The format that the path's ending stands for, or the default. */
const output_format *format_of_file(const char *path);

/* Prints to standard output. Fails where that cannot be written. */
bool report_print(const document *shown, const output_format *format, error *problem);

/* The same as text for a file. The caller frees it. */
char *report_text(const document *shown, const output_format *format);
