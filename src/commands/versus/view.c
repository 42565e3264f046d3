#include "commands/versus/view.h"

#include "model/params.h"
#include "report/figure_cells.h"
#include "report/verdicts.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *param_of(const json_t *result, const char *key)
{
    return member_text(json_object_get(result, "params"), key);
}

bool is_race_entry(const json_t *result)
{
    return *param_of(result, "contender") != '\0';
}

static bool is_ranked(const json_t *result)
{
    return member_is(result, "status", "ok") && member_figure(result, "value") > 0;
}

static char *title_of(const json_t *result)
{
    json_t *shared = params_of_heat(json_object_get(result, "params"));
    char *brief = params_brief(shared);
    char *title = format_string("%s %s", member_text(result, "workload"), brief);
    const long long threads = member_integer(shared, "threads");
    if (threads > 0) {
        append_string(&title, ", %lld thread%s", threads, threads == 1 ? "" : "s");
    }
    free(brief);
    json_decref(shared);
    return title;
}

json_t *gather_heats(const json_t *results)
{
    json_t *sections = json_object();
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *each = json_array_get(results, i);
        if (!is_race_entry(each)) {
            continue;
        }
        const char *device = member_text(each, "device");
        if (!json_object_get(sections, device)) {
            json_object_set_new(sections, device, json_object());
        }
        char *title = title_of(each);
        json_append_under(json_object_get(sections, device), title, json_incref(each));
        json_t *rows = json_object_get(json_object_get(sections, device), title);
        size_t place = 0;
        while (place + 1 < json_array_size(rows) &&
               !(is_ranked(each) && !(member_figure(json_array_get(rows, place), "value") >=
                                      member_figure(each, "value")))) {
            place++;
        }
        json_array_insert(rows, place, each);
        json_array_remove(rows, json_array_size(rows) - 1);
        free(title);
    }
    return sections;
}

static void add_speed(const json_t *metrics, page *out)
{
    const bool faster = member_is(metrics, "difference", "faster");
    const bool real = faster || member_is(metrics, "difference", "slower");
    const tone shade = faster ? TONE_GOOD : TONE_BAD;
    const double ratio = member_figure(metrics, "speed_ratio");
    add_known(out, ratio, real ? shade : TONE_PLAIN, "%.2fx", ratio);
    page_cell(out, real ? shade : TONE_PLAIN, "%s",
              member_is(metrics, "difference", "inconclusive")
                  ? "unclear"
                  : member_text(metrics, "difference"));
}

static void add_memory(const json_t *metrics, page *out)
{
    const double host_bytes = member_figure(metrics, "peak_memory_bytes");
    const double card_bytes = member_figure(metrics, "gpu_memory_bytes");
    add_known(out, host_bytes, TONE_PLAIN, isnan(card_bytes) ? "%.0f" : "%.0f+%.0f",
              host_bytes / 0x1p20, card_bytes / 0x1p20);
}

static void add_row(const json_t *result, page *out)
{
    const json_t *metrics = json_object_get(result, "metrics");
    const double milliseconds = 1000 * member_figure(result, "seconds");
    const double work = milliseconds * member_figure(result, "value");
    const double compile_seconds = member_figure(
        metrics, json_object_get(metrics, "compile_seconds") ? "compile_seconds" : "setup_seconds");
    page_cell(out, TONE_PLAIN, "%s %s%s", param_of(result, "contender"), param_of(result, "mode"),
              json_object_get(metrics, "self_timed") ? " (self-timed, unverified)" : "");
    add_figure(milliseconds, out);
    add_interval(work / member_figure(result, "high"), work / member_figure(result, "low"), out);
    add_speed(metrics, out);
    add_percentage(member_figure(json_object_get(result, "peak"), "share"), out);
    add_memory(metrics, out);
    add_known(out, compile_seconds, TONE_PLAIN, "%.2f", compile_seconds);
}

static void add_absence(const json_t *result, const char *who, page *out)
{
    char *status = format_string("%s", member_text(result, "status"));
    const tone shade = tone_of(status);
    for (char *letter = status; shade == TONE_BAD && *letter; letter++) {
        *letter = (char)toupper((unsigned char)*letter);
    }
    page_block(out, BLOCK_ITEM);
    page_cell(out, shade, "%s", who);
    page_cell(out, shade == TONE_BAD ? shade : TONE_PLAIN, "%s: %s", status,
              member_text(result, "reason"));
    free(status);
}

/* The modes of a contender that ended alike share a row. */
static void add_absences(const json_t *rows, page *out)
{
    json_t *alike = json_object();
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *each = json_array_get(rows, i);
        char *story =
            format_string("%s %s", param_of(each, "contender"), member_text(each, "reason"));
        if (!is_ranked(each)) {
            json_append_under(alike, story, json_incref(each));
        }
        free(story);
    }
    const char *story = NULL;
    json_t *group = NULL;
    json_object_foreach (alike, story, group) {
        char *who = format_string("%s", param_of(json_array_get(group, 0), "contender"));
        for (size_t i = 0; i < json_array_size(group); i++) {
            append_string(&who, "%s %s", i ? "," : "", param_of(json_array_get(group, i), "mode"));
        }
        add_absence(json_array_get(group, 0), who, out);
        free(who);
    }
    json_decref(alike);
}

static void add_heat(const char *title, const json_t *rows, page *out)
{
    const column columns[] = {{title, false},  {"ms", true},       {"Interval", true},
                              {"Speed", true}, {"Is", false},      {"Of peak", true},
                              {"MiB", true},   {"Compile s", true}};
    if (is_ranked(json_array_get(rows, 0))) {
        page_table(out, columns, COUNT_OF(columns));
    } else {
        page_block(out, BLOCK_TEXT);
        page_cell(out, TONE_PLAIN, "%s", title);
    }
    for (size_t i = 0; i < json_array_size(rows) && is_ranked(json_array_get(rows, i)); i++) {
        add_row(json_array_get(rows, i), out);
    }
    add_absences(rows, out);
}

static void add_legend(const json_t *results, page *out)
{
    json_t *seen = json_object();
    char *versions = NULL;
    for (size_t i = 0; i < json_array_size(results); i++) {
        const json_t *each = json_array_get(results, i);
        const char *version = member_text(json_object_get(each, "metrics"), "version");
        if (*version && !json_object_get(seen, param_of(each, "contender"))) {
            json_object_set_new(seen, param_of(each, "contender"), json_null());
            append_string(&versions, "%s %s %s",
                          versions ? "," : " Versions:", param_of(each, "contender"), version);
        }
    }
    page_block(out, BLOCK_TEXT);
    page_cell(
        out, TONE_PLAIN,
        "Speed is the baseline's time over the row's, round by round. A row is faster or slower "
        "only where the 95%% interval of that lies beyond 5%%. MiB is peak memory on the host, "
        "plus "
        "the GPU's where known.%s%s",
        versions ? versions : "", versions ? "." : "");
    free(versions);
    json_decref(seen);
}

void add_race(const json_t *record, page *out)
{
    json_t *sections = gather_heats(json_object_get(record, "results"));
    const char *device = NULL;
    json_t *heats = NULL;
    json_object_foreach (sections, device, heats) {
        const bool on_cpu = strcmp(device, "cpu") == 0;
        page_block(out, BLOCK_TEXT);
        page_cell(out, TONE_STRONG, "%s%s", on_cpu ? "CPU" : "GPU: ", on_cpu ? "" : device);
        const char *title = NULL;
        json_t *rows = NULL;
        json_object_foreach (heats, title, rows) {
            add_heat(title, rows, out);
        }
    }
    if (json_object_size(sections) > 0) {
        add_legend(json_object_get(record, "results"), out);
    }
    json_decref(sections);
}
