#include "report/page.h"

#include "util/alloc.h"
#include "util/text.h"

#include <stdarg.h>
#include <stdlib.h>

void page_block(page *self, block_kind kind)
{
    self->blocks = grow(self->blocks, self->count, sizeof *self->blocks);
    self->blocks[self->count++].kind = kind;
}

void page_table(page *self, const column *columns, size_t column_count)
{
    page_block(self, BLOCK_TABLE);
    block *table = &self->blocks[self->count - 1];
    table->columns = allocate(column_count, sizeof *columns);
    table->column_count = column_count;
    for (size_t i = 0; i < column_count; i++) {
        table->columns[i] = (column){text_printable(columns[i].title), columns[i].numeric};
    }
}

void page_cell(page *self, tone shade, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_list(format, arguments);
    va_end(arguments);
    block *latest = &self->blocks[self->count - 1];
    latest->cells = grow(latest->cells, latest->cell_count, sizeof *latest->cells);
    latest->cells[latest->cell_count++] = (cell){text_printable(text), shade};
    free(text);
}

void page_free(page *self)
{
    for (size_t i = 0; i < self->count; i++) {
        for (size_t j = 0; j < self->blocks[i].cell_count; j++) {
            free(self->blocks[i].cells[j].text);
        }
        for (size_t j = 0; j < self->blocks[i].column_count; j++) {
            free((char *)self->blocks[i].columns[j].title);
        }
        free(self->blocks[i].columns);
        free(self->blocks[i].cells);
    }
    free(self->blocks);
}
