/* A page as GitHub-flavoured Markdown. */
#include "report/page.h"

#include <string.h>

static void print_escaped(const char *text, bool bold, FILE *stream)
{
    fputs(bold && *text ? "**" : "", stream);
    for (const char *at = text; *at; at++) {
        if (*at == '<' || *at == '&') {
            fputs(*at == '<' ? "&lt;" : "&amp;", stream);
            continue;
        }
        if (strchr("\\`*_[]|~$", *at) || (at == text && strchr("#>+-=", *at))) {
            fputc('\\', stream);
        }
        fputc(*at, stream);
    }
    fputs(bold && *text ? "**" : "", stream);
}

static void print_table(const block *table, FILE *stream)
{
    for (size_t i = 0; i < table->column_count; i++) {
        fputs("| ", stream);
        print_escaped(table->columns[i].title, false, stream);
        fputc(' ', stream);
    }
    fputs("|\n", stream);
    for (size_t i = 0; i < table->column_count; i++) {
        fputs(table->columns[i].numeric ? "|--:" : "|---", stream);
    }
    fputs("|\n", stream);
    for (size_t row = 0; row < table->cell_count; row += table->column_count) {
        for (size_t i = 0; i < table->column_count; i++) {
            const cell *each = &table->cells[row + i];
            fputs("| ", stream);
            print_escaped(each->text, each->tone == TONE_BAD, stream);
            fputc(' ', stream);
        }
        fputs("|\n", stream);
    }
}

/* Indenting would not do: after a list, that is more of its last item, and is read as markup. */
static void print_fenced(const char *line, FILE *stream)
{
    const char *fence = strstr(line, "```") ? "~~~" : "```";
    fprintf(stream, "%s\n%s\n%s\n", fence, line, fence);
}

void print_markdown(const page *self, FILE *stream)
{
    for (size_t i = 0; i < self->count; i++) {
        const block *each = &self->blocks[i];
        if (i > 0 && (each->kind != BLOCK_ITEM || self->blocks[i - 1].kind != BLOCK_ITEM)) {
            fputc('\n', stream);
        }
        if (each->kind == BLOCK_TABLE) {
            print_table(each, stream);
            continue;
        }
        if (each->kind == BLOCK_VERBATIM) {
            print_fenced(each->cells[0].text, stream);
            continue;
        }
        if (each->kind == BLOCK_ITEM) {
            fputs("- ", stream);
            print_escaped(each->cells[0].text, true, stream);
            fputs(": ", stream);
        }
        const cell *prose = &each->cells[each->cell_count - 1];
        print_escaped(prose->text, prose->tone != TONE_PLAIN, stream);
        fputc('\n', stream);
    }
}
