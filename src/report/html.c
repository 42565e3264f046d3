/* A document as one HTML file that needs no network and no script. A run has its verdict first,
 * then its charts, then its tables. */
#include "report/layout.h"
#include "report/markup.h"
#include "report/svg.h"
#include "util/embedded.h"

/* Longer lists and tables are folded after this many lines. */
enum { MOST_OPEN_ITEMS = 6, MOST_OPEN_ROWS = 60 };

static void print_element(const char *tag, const char *classes, const cell *content, FILE *stream)
{
    const bool styled = *classes || content->tone != TONE_PLAIN;
    fprintf(stream, styled ? "<%s class=\"%s%s%s\">" : "<%s>", tag, classes,
            *classes && content->tone ? " " : "", tone_class(content->tone));
    print_markup_text(content->text, stream);
    fprintf(stream, "</%s>", tag);
}

static void print_table(const block *table, FILE *stream)
{
    const size_t width = table->column_count;
    const bool folded = table->cell_count / width > MOST_OPEN_ROWS;
    if (folded) {
        fprintf(stream, "<details><summary>A table of %zu rows</summary>",
                table->cell_count / width);
    }
    fputs("<div class=\"wide\"><table><thead><tr>", stream);
    for (size_t i = 0; i < width; i++) {
        print_element("th", table->columns[i].numeric ? "n" : "",
                      &(cell){(char *)table->columns[i].title}, stream);
    }
    fputs("</tr></thead><tbody>\n", stream);
    for (size_t i = 0; i < table->cell_count; i++) {
        fputs(i % width == 0 ? "<tr>" : "", stream);
        print_element("td", table->columns[i % width].numeric ? "n" : "", &table->cells[i], stream);
        fputs(i % width + 1 == width ? "</tr>\n" : "", stream);
    }
    fprintf(stream, "</tbody></table></div>%s\n", folded ? "</details>" : "");
}

/* Prints the list items that follow each other from `first`, and returns their count. */
static size_t print_items(const block *first, const block *end, FILE *stream)
{
    size_t count = 0;
    while (first + count < end && first[count].kind == BLOCK_ITEM) {
        count++;
    }
    const bool folded = count > MOST_OPEN_ITEMS + MOST_OPEN_ITEMS / 2;
    for (size_t i = 0; i < count; i++) {
        if (folded && i == MOST_OPEN_ITEMS) {
            fprintf(stream, "<details><summary>%zu more</summary>\n", count - i);
        }
        fputs("<p class=\"item\">", stream);
        print_element("span", "", &first[i].cells[0], stream);
        fputs(": ", stream);
        print_element("span", "", &first[i].cells[1], stream);
        fputs("</p>\n", stream);
    }
    fputs(folded ? "</details>\n" : "", stream);
    return count;
}

static void print_view(const document *shown, document_layout *layout, FILE *stream)
{
    page laid_out = {0};
    layout(shown, &laid_out);
    for (size_t i = 0; i < laid_out.count; i++) {
        const block *each = &laid_out.blocks[i];
        if (each->kind == BLOCK_TABLE) {
            print_table(each, stream);
        } else if (each->kind == BLOCK_ITEM) {
            i += print_items(each, laid_out.blocks + laid_out.count, stream) - 1;
        } else {
            print_element(each->kind == BLOCK_VERBATIM ? "pre" : "p", "", each->cells, stream);
            fputc('\n', stream);
        }
    }
    page_free(&laid_out);
}

static void print_run(const document *shown, FILE *stream)
{
    chart_list charts = run_charts(shown);
    fputs("<section class=\"lead\">\n", stream);
    print_view(shown, lay_out_lead, stream);
    fprintf(stream, "</section>\n%s", charts.count > 0 ? "<h2>Charts</h2>\n" : "");
    FOR_EACH (each, &charts) {
        print_chart(each, stream);
    }
    chart_list_free(&charts);
    fputs("<h2>Tables</h2>\n", stream);
    print_view(shown, lay_out_body, stream);
    fputs("<h2>To run it again</h2>\n<pre>", stream);
    print_markup_text(shown->sealed->manifest.command, stream);
    fputs("</pre>\n", stream);
    print_view(shown, lay_out_settings, stream);
}

static void print_as_html(const document *shown, FILE *stream)
{
    const char *reached = shown->sealed ? verdict_names[shown->sealed->verdict] : NULL;
    fputs("<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
          "'unsafe-inline'\">\n"
          "<title>truepeak",
          stream);
    fputs(reached ? ": " : "", stream);
    print_markup_text(reached, stream);
    fprintf(stream, "</title>\n<style>\n%s</style>\n</head>\n<body>\n<h1>truepeak</h1>\n",
            embedded_file("report.css"));
    if (shown->sealed) {
        print_run(shown, stream);
    } else {
        print_view(shown, lay_out_page, stream);
    }
    fputs("</body>\n</html>\n", stream);
}

const output_format html_format = {"html", ".html", print_as_html};
