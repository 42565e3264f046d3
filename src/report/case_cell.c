#include "report/case_cell.h"

#include "model/params.h"
#include "util/alloc.h"
#include "util/json.h"

#include <stdlib.h>

const json_t *hosts_of(const json_t *record)
{
    return json_object_get(json_object_get(record, "manifest"), "hosts");
}

/* What tuning chose, or the size showed, where that helps to read the row. */
static const char *remark_on(const json_t *result)
{
    const json_t *metrics = json_object_get(result, "metrics");
    if (member_string(metrics, "level")) {
        return member_is(metrics, "level", "memory") ? NULL : member_text(metrics, "level");
    }
    if (member_string(metrics, "fallback")) {
        return "fell back to copy";
    }
    if (json_object_get(metrics, "self_timed")) {
        return "self-timed";
    }
    if (member_string(metrics, "choice")) {
        return member_text(metrics, "choice");
    }
    if (member_string(metrics, "size")) {
        return member_text(metrics, "size");
    }
    if (member_is(metrics, "library", "cublaslt") || member_string(metrics, "transport")) {
        return NULL;
    }
    return json_object_get(json_object_get(result, "params"), "library")
               ? NULL
               : member_string(metrics, "library");
}

/* The threads that the heading names, or 0 where there is no one number. */
static int64_t usual_threads(const json_t *record)
{
    const json_t *hosts = hosts_of(record);
    return json_array_size(hosts) == 1
               ? member_integer(json_object_get(json_array_get(hosts, 0), "cpu"), "threads")
               : 0;
}

char *case_words(const json_t *record, const json_t *result)
{
    const bool with_host = json_array_size(hosts_of(record)) > 1 && member_string(result, "host") &&
                           !member_is(result, "host", "all") &&
                           !member_is(result, "workload", "link");
    const int64_t threads = member_integer(json_object_get(result, "params"), "threads");
    json_t *params = json_copy(json_object_get(result, "params"));
    /* A soak's own table gives the memory that it filled. */
    if (member_is(result, "workload", "gemm")) {
        json_object_del(params, "memory");
    }
    char *values = params_brief(params);
    json_decref(params);
    if (threads > 0 && threads != usual_threads(record)) {
        append_string(&values, " threads=%lld", (long long)threads);
    }
    const char *remark = remark_on(result);
    const bool on_gpu = member_string(result, "device") && !member_is(result, "device", "cpu");
    /* A collective's op says what it is. */
    const char *work =
        member_is(result, "workload", "collective") ? "" : member_text(result, "workload");
    char *words = format_string(
        "%s%s%s%s%s%s%s%s%s%s", with_host ? member_text(result, "host") : "", with_host ? ": " : "",
        on_gpu ? member_text(result, "device") : "", on_gpu ? " " : "", work, *work ? " " : "",
        values, remark ? " (" : "", remark ? remark : "", remark ? ")" : "");
    free(values);
    return words;
}

void add_case(const json_t *record, const json_t *result, page *out)
{
    char *words = case_words(record, result);
    page_cell(out, TONE_PLAIN, "%s", words);
    free(words);
}
