#include "report/svg.h"

#include "report/markup.h"
#include "util/text.h"
#include "util/units.h"

#include <math.h>
#include <stdlib.h>

enum { USUAL_TICKS = 6, MOST_TICKS = 9 };

void scale_hold(scale *self, double value)
{
    if (fabs(value) < 1e30 && (!self->log || value > 1e-30)) {
        self->least = fmin(self->least, value);
        self->most = fmax(self->most, value);
    }
}

static double step_of(const scale *self)
{
    const double rough = (self->most - self->least) / USUAL_TICKS;
    const double power = pow(10, floor(log10(rough)));
    const double digits = rough / power;
    return power * (digits <= 1.2 ? 1 : digits <= 2.5 ? 2 : digits <= 6 ? 5 : 10);
}

/* A narrow range is marked in powers of two. */
static double base_of(const scale *self)
{
    return self->bytes || self->most / self->least <= 64 ? 2 : 10;
}

void scale_settle(scale *self)
{
    self->least = isnan(self->least) ? 1 : self->least;
    self->most = isnan(self->most) ? 1 : self->most;
    if (self->log) {
        const double base = base_of(self);
        self->least = pow(base, floor(log(self->least) / log(base) + 1e-9));
        self->most = fmax(base * self->least, pow(base, ceil(log(self->most) / log(base) - 1e-9)));
        return;
    }
    self->most = fmax(self->most, self->least + fmax(1e-9, 1e-3 * fabs(self->least)));
    const double step = step_of(self);
    self->least = step * floor(self->least / step);
    self->most = step * ceil(self->most / step);
}

double scale_place(const scale *self, double value)
{
    const double share = self->log ? log(value / self->least) / log(self->most / self->least)
                                   : (value - self->least) / (self->most - self->least);
    return self->from + fmax(0, fmin(1, share)) * (self->to - self->from);
}

void print_svg_text(double x, double y, const char *anchor, const char *classes, const char *text,
                    size_t most_columns, FILE *stream)
{
    char *shown = text_printable(or_empty(text));
    const size_t width = text_width(shown);
    fprintf(stream, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\" class=\"%s\">", x, y, anchor,
            classes);
    if (width > most_columns) {
        /* The middle is cut, since similar names tend to differ at their ends. */
        const char *tail = shown + text_fit(shown, width - most_columns / 2);
        char *cut =
            format_string("%.*s…%s", (int)text_fit(shown, (most_columns - 1) / 2), shown, tail);
        print_markup_text(cut, stream);
        fputs("<title>", stream);
        print_markup_text(text, stream);
        fputs("</title>", stream);
        free(cut);
    } else {
        print_markup_text(shown, stream);
    }
    fputs("</text>\n", stream);
    free(shown);
}

static void print_tick(const scale *self, double value, bool vertical, double near, double far,
                       FILE *stream)
{
    const double at = scale_place(self, value);
    label number = bytes_label(value);
    if (!self->bytes) {
        snprintf(number.text, sizeof number.text, "%.7g", value + 0.0);
    }
    fprintf(stream,
            vertical ? "<path class=\"grid\" d=\"M%2$.1f %1$.1fH%3$.1f\"/>"
                     : "<path class=\"grid\" d=\"M%1$.1f %2$.1fV%3$.1f\"/>",
            at, near, far);
    print_svg_text(vertical ? near - 6 : at, vertical ? at + 4 : near + 16,
                   vertical ? "end" : "middle", "faint", number.text, sizeof number.text, stream);
}

void print_axis(const scale *self, bool vertical, double near, double far, const char *title,
                FILE *stream)
{
    if (self->log) {
        const double base =
            fabs(remainder(log2(self->least), 1)) + fabs(remainder(log2(self->most), 1)) < 1e-6
                ? 2
                : 10;
        const int powers = (int)lround(log(self->most / self->least) / log(base));
        for (int i = 0; i <= powers; i += powers / MOST_TICKS + 1) {
            print_tick(self, self->least * pow(base, i), vertical, near, far, stream);
        }
    } else {
        const double step = step_of(self);
        for (long i = lround(ceil(self->least / step - 1e-6));
             (double)i <= self->most / step + 1e-6; i++) {
            print_tick(self, (double)i * step, vertical, near, far, stream);
        }
    }
    const double middle = (self->from + self->to) / 2;
    fputs(vertical ? "<g transform=\"rotate(-90)\">" : "<g>", stream);
    print_svg_text(vertical ? -middle : middle, vertical ? 14 : near + 36, "middle", "", title,
                   CHART_WIDTH, stream);
    fputs("</g>\n", stream);
}

void open_svg(const chart *self, double height, FILE *stream)
{
    fprintf(stream, "<svg viewBox=\"0 0 %d %.0f\" role=\"img\" aria-label=\"", CHART_WIDTH, height);
    print_markup_text(self->title, stream);
    fputs("\">\n", stream);
}

void print_chart(const chart *self, FILE *stream)
{
    static chart_printer *const printers[] = {
        [CHART_DOTS] = print_dots, [CHART_LINES] = print_lines, [CHART_GRID] = print_grid};
    fputs("<figure><figcaption>", stream);
    print_markup_text(self->title, stream);
    fputs("<small>", stream);
    print_markup_text(self->note, stream);
    fputs("</small></figcaption>\n", stream);
    printers[self->kind](self, stream);
    fputs("</svg></figure>\n", stream);
}
