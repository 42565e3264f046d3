/* A document's first table as CSV, quoted as in RFC 4180. */
#include "report/layout.h"

#include <string.h>

static void print_field(const char *text, bool numeric, bool last, FILE *stream)
{
    const bool quoted = strpbrk(text, ",\";") != NULL;
    const char first = text[strspn(text, " ")];
    fputs(quoted ? "\"" : "", stream);
    /* Text that starts like a formula gets an apostrophe, so that a spreadsheet does not run it. */
    fputs(!numeric && first && strchr("=+-@", first) ? "'" : "", stream);
    for (; *text; text++) {
        fputs(*text == '"' ? "\"" : "", stream);
        fputc(*text, stream);
    }
    fputs(quoted ? "\"" : "", stream);
    fputc(last ? '\n' : ',', stream);
}

static void print_table(const block *table, FILE *stream)
{
    const size_t width = table->column_count;
    for (size_t i = 0; i < width; i++) {
        print_field(table->columns[i].title, false, i + 1 == width, stream);
    }
    for (size_t row = 0; row < table->cell_count; row += width) {
        for (size_t i = 0; i < width; i++) {
            print_field(table->cells[row + i].text, table->columns[i].numeric, i + 1 == width,
                        stream);
        }
    }
}

static void print_as_csv(const document *shown, FILE *stream)
{
    page rows = {0};
    lay_out_rows(shown, &rows);
    for (size_t i = 0; i < rows.count; i++) {
        if (rows.blocks[i].kind == BLOCK_TABLE) {
            print_table(&rows.blocks[i], stream);
            break;
        }
    }
    page_free(&rows);
}

const output_format csv_format = {"csv", ".csv", print_as_csv};
