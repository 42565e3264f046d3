#include "commands/study/log.h"

#include "importers/log.h"
#include "importers/nccl_rows.h"
#include "model/params.h"
#include "model/record.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/json.h"

#include <stdlib.h>
#include <string.h>

static bool add_nccl_row(const json_t *section, const json_t *row, json_t *cycles, error *problem)
{
    const json_t *sides = json_object_get(row, "sides");
    char *size = format_string("%lld", (long long)member_integer(row, "size"));
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(sides); i++) {
        char *wrong = why_side_is_wrong(section, row, json_array_get(sides, i));
        ok = !wrong || FAIL(problem, ERROR_WRONG, "a wrong answer at %s bytes: %s", size, wrong);
        free(wrong);
    }
    json_append_under(
        cycles, size,
        json_pack("{sO sO sO*}", "time_us", json_object_get(json_array_get(sides, 0), "time_us"),
                  "busbw", json_object_get(json_array_get(sides, 0), "busbw"), "in_place_time_us",
                  json_object_get(json_array_get(sides, 1), "time_us")));
    free(size);
    return ok;
}

static bool read_nccl(char *text, json_t *of_run, error *problem)
{
    json_t *sections = json_array();
    bool ok = read_log(text, sections, problem);
    const json_t *section = json_array_get(sections, 0);
    const json_t *rows = json_object_get(section, "rows");
    ok = ok && ((json_array_size(sections) == 1 && member_is(section, "tool", "nccl-tests")) ||
                FAIL(problem, ERROR_WRONG, "it does not hold exactly one run of nccl-tests"));
    ok = ok && (!member_string(section, "failure") ||
                FAIL(problem, ERROR_WRONG, "%s", member_text(section, "failure")));
    for (size_t i = 0; ok && i < json_array_size(rows); i++) {
        ok = add_nccl_row(section, json_array_get(rows, i), json_object_get(of_run, "cycles"),
                          problem);
    }
    ok = ok &&
         (!json_is_true(json_object_get(section, "cut_off")) ||
          FAIL(problem, ERROR_WRONG, "it is cut off")) &&
         (member_figure(section, "wrong_total") == 0 ||
          FAIL(problem, ERROR_WRONG, "its footer counts wrong answers"));
    json_object_set_new(of_run, "versions",
                        json_pack("{ss? ss?}", "nccl-tests", member_string(section, "version"),
                                  "gpu", member_string(section, "gpu")));
    json_decref(sections);
    return ok;
}

static char *describe_case(const json_t *row, bool by_size)
{
    json_t *params = json_copy(json_object_get(row, "params"));
    const json_t *size = json_object_get(params, "size");
    json_object_del(params, "placement");
    json_object_del(params, "blocking");
    json_object_del(params, "timing");
    char *text = by_size && json_is_integer(size) ? format_string("%lld", json_integer_value(size))
                 : by_size && json_is_string(size)
                     ? format_string("%s", json_string_value(size))
                     : case_label(member_text(row, "device"), member_text(row, "workload"), params);
    json_decref(params);
    return text;
}

/* Whether its size alone tells each case from the others. */
static bool sizes_suffice(const json_t *rows)
{
    json_t *seen = json_object();
    bool distinct = true;
    for (size_t i = 0; distinct && i < json_array_size(rows); i++) {
        char *size = describe_case(json_array_get(rows, i), true);
        char *whole = describe_case(json_array_get(rows, i), false);
        distinct = !json_object_get(seen, size) || member_is(seen, size, whole);
        json_object_set_new(seen, size, json_string(whole));
        free(whole);
        free(size);
    }
    json_decref(seen);
    return distinct;
}

static double round_time_us(const json_t *row, const json_t *round)
{
    const double ratio = member_figure(round, "value") / member_figure(row, "value");
    return 1e6 * member_figure(row, "seconds") *
           (member_is(row, "better", "lower") ? ratio : 1 / ratio);
}

/* A case in place follows the same one out of place. */
static void add_result(const json_t *row, const char *size, json_t *cycles)
{
    const json_t *rounds = json_object_get(row, "rounds");
    const json_t *apart = json_object_get(cycles, size);
    for (size_t i = 0; i < json_array_size(rounds); i++) {
        const json_t *round = json_array_get(rounds, i);
        if (apart) {
            json_object_set_new(json_array_get(apart, i), "in_place_time_us",
                                json_figure(round_time_us(row, round)));
        } else {
            json_append_under(
                cycles, size,
                json_pack("{so sO*}", "time_us", json_figure(round_time_us(row, round)), "busbw",
                          member_is(row, "workload", "collective") ? json_object_get(round, "value")
                                                                   : NULL));
        }
    }
}

static bool read_record(const char *text, json_t *of_run, error *problem)
{
    json_t *record = json_loads(text, JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *rows = json_object_get(record, "results");
    const bool by_size = sizes_suffice(rows);
    bool ok = (json_object_get(record, "complete") == json_true() ||
               FAIL(problem, ERROR_WRONG, "it is cut off")) &&
              record_check(record, problem);
    for (size_t i = 0; ok && i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        char *size = describe_case(row, by_size);
        ok = member_is(row, "status", "ok") ||
             FAIL(problem, ERROR_WRONG, "%s at %.200s: %s", member_text(row, "status"), size,
                  member_text(row, "reason"));
        add_result(row, size, json_object_get(of_run, "cycles"));
        free(size);
    }
    json_object_set_new(of_run, "versions",
                        json_pack("{ss? ss?}", "truepeak",
                                  member_string(json_object_get(record, "manifest"), "version"),
                                  "library",
                                  member_string(json_object_get(json_array_get(rows, 0), "metrics"),
                                                "library_version")));
    json_decref(record);
    return ok;
}

static bool check_cycles(json_t *cycles, error *problem)
{
    const size_t usual = json_array_size(json_object_iter_value(json_object_iter(cycles)));
    const char *size = NULL;
    json_t *list = NULL;
    json_object_foreach (cycles, size, list) {
        if (json_array_size(list) != usual) {
            return FAIL(problem, ERROR_WRONG,
                        "a row is missing: size %.200s has %zu, and the first has %zu", size,
                        json_array_size(list), usual);
        }
        for (size_t i = 0; i < usual; i++) {
            if (!(member_figure(json_array_get(list, i), "time_us") > 0)) {
                return FAIL(problem, ERROR_WRONG, "cycle %zu of size %.200s has no time", i + 1,
                            size);
            }
        }
    }
    return usual > 0 || FAIL(problem, ERROR_WRONG, "it has no rows");
}

bool read_study_log(const char *path, json_t *of_run, error *problem)
{
    char *text = NULL;
    bool ends_in_nuls = false; /* a log's footer shows whether it is whole */
    if (!file_read_log(path, &text, &ends_in_nuls, problem)) {
        return false;
    }
    const char *mark = strstr(text, FAILED_RUN_MARK);
    const char *reason = mark ? mark + strlen(FAILED_RUN_MARK) : "";
    char *ending = format_string("%.*s", (int)strcspn(reason, "\r\n"), reason);
    const bool is_record = text[strspn(text, " \t\r\n")] == '{';
    json_object_set_new(of_run, "cycles", json_object());
    bool ok = (is_record ? read_record(text, of_run, problem) : read_nccl(text, of_run, problem)) &&
              check_cycles(json_object_get(of_run, "cycles"), problem);
    /* The log's own account is the better one, where it has any. */
    if (mark && (ok || json_object_size(json_object_get(of_run, "cycles")) == 0)) {
        ok = FAIL(problem, ERROR_WRONG, "%s", ending);
    }
    problem->kind = ERROR_WRONG;
    free(ending);
    free(text);
    return ok || FAIL_WITHIN(problem, "%s", path);
}
