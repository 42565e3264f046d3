/* truepeak advise: whether gradient compression pays on a link, and with which codec. */
#include "cluster/launcher.h"
#include "commands/table.h"
#include "stats/stats.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/names.h"
#include "util/units.h"
#include "workloads/codec_axes.h"

#include <math.h>
#include <stdlib.h>

/* PyTorch's bucket. Trainers exchange a larger gradient in parts, so a part is what is timed. */
static const double usual_bucket_bytes = 25 * 0x1p20;
static const double largest_bucket_bytes = 64 * 0x1p20;
/* Times the size of a value. With feedback, about a tenth of them then get through. */
static const double threshold_in_sizes = 8;

static bool has_ranks(const options *given)
{
    return given->ranks > 1 || given->hosts || (given->ranks == 0 && find_launcher().size > 1);
}

static bool check_flags(const options *given, error *problem)
{
    const advice_flags *flags = &given->advice;
    if (has_ranks(given) && (flags->link || flags->latency || flags->workers)) {
        return FAIL(problem, ERROR_INPUT,
                    "with several ranks the real link is measured; leave out --link, --latency "
                    "and --workers, or run alone for a prediction");
    }
    if (!has_ranks(given) && !(flags->link && flags->workers)) {
        return FAIL(problem, ERROR_INPUT,
                    "for a prediction give the link and the workers, as in --link 1Gbit --latency "
                    "50us --workers 64; to measure a real link give --hosts A,B or --ranks N");
    }
    if (flags->overlap && flags->step_seconds == 0) {
        return FAIL(problem, ERROR_INPUT, "--overlap is a share of --step-time; give that too");
    }
    return true;
}

/* Reads a flag's text, or its default, into the question. */
static bool put(json_t *question, const char *key, const char *flag, const char *text,
                bool (*parse)(const char *, double *, error *), error *problem)
{
    double number = 0;
    return (parse(text, &number, problem) || FAIL_WITHIN(problem, "%s", flag)) &&
           json_object_set_new(question, key, json_real(number)) == 0;
}

static const char *or_else(const char *text, const char *usual)
{
    return text ? text : usual;
}

static bool put_place(const advice_flags *flags, json_t *question, error *problem)
{
    static const char *const places[] = {"cpu", "gpu", NULL};
    int place = 0;
    if (!find_name("place", places, or_else(flags->place, flags->copy_rate ? "gpu" : "cpu"), &place,
                   problem)) {
        return FAIL_WITHIN(problem, "--gradients-on");
    }
    json_object_set_new(question, "gradients_on", json_string(places[place]));
    return place == 0 || put(question, "copy_bytes_per_second", "--copy-rate",
                             or_else(flags->copy_rate, "25GB/s"), parse_link_rate, problem);
}

static bool put_sizes(const advice_flags *flags, json_t *question, char **shape, error *problem)
{
    const char *input = member_text(question, "input");
    const bool seeded = name_index(gradient_kinds, input) >= 0;
    dimensions stored = {0};
    int64_t bytes = 0;
    if (!seeded &&
        !(gradient_file_check(input, problem) && gradient_file_shape(input, &stored, problem))) {
        return FAIL_WITHIN(problem, "--input %.200s", input);
    }
    if (flags->gradient_size && !parse_bytes(flags->gradient_size, &bytes, problem)) {
        return FAIL_WITHIN(problem, "--gradient-size");
    }
    const double stored_bytes =
        seeded ? INFINITY : (double)dimensions_product(&stored) * sizeof(float);
    const double whole = bytes    ? 4 * ceil((double)bytes / 4)
                         : seeded ? usual_bucket_bytes
                                  : stored_bytes;
    const double bucket =
        fmin(stored_bytes, whole > largest_bucket_bytes ? usual_bucket_bytes : whole);
    *shape = bucket == stored_bytes ? NULL : format_string("%.0f", bucket / 4);
    json_object_update_new(question, json_pack("{so so}", "gradient_bytes", json_count(whole),
                                               "bucket_bytes", json_count(bucket)));
    return true;
}

static bool put_question(const advice_flags *flags, json_t *question, error *problem)
{
    json_object_update_new(
        question,
        json_pack("{so sI sI so}", "input", json_text(or_else(flags->input, gradient_kinds[0])),
                  "threads", (json_int_t)(flags->threads ? flags->threads : 1), "workers",
                  (json_int_t)(flags->workers ? flags->workers : (int64_t)find_launcher().size),
                  "step_seconds",
                  json_figure(flags->step_seconds > 0 ? flags->step_seconds : NAN)));
    return (!flags->link ||
            (put(question, "bytes_per_second", "--link", flags->link, parse_link_rate, problem) &&
             put(question, "latency_seconds", "--latency", or_else(flags->latency, "50us"),
                 parse_latency, problem))) &&
           put(question, "max_error", "--max-error", or_else(flags->max_error, DEFAULT_MAX_ERROR),
               parse_share, problem) &&
           put(question, "overlap", "--overlap", or_else(flags->overlap, "0"), parse_share,
               problem) &&
           (member_figure(question, "overlap") <= 1 ||
            FAIL(problem, ERROR_INPUT, "--overlap is a share: 0 to 1, or as in 60%%")) &&
           put_place(flags, question, problem);
}

/* Takes `params`, which has one value for some of the axes. */
static bool add_one(plan *cases, const workload *work, json_t *params, error *problem)
{
    json_t *values = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (params, key, value) {
        json_object_set_new(values, key, json_pack("[O]", value));
    }
    case_rules rules = no_rules();
    rules.required = true;
    const bool ok = plan_add(cases, work, values, rules, problem);
    json_decref(values);
    json_decref(params);
    return ok;
}

static json_t *list_levels(const json_t *question, double size, bool measuring)
{
    const truepeak_settings usual = truepeak_default_settings(TRUEPEAK_NONE);
    truepeak_option menu[TRUEPEAK_MOST_OPTIONS];
    const size_t count = truepeak_list_options(&usual, menu);
    json_t *levels = json_array();
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(levels, level_params(&menu[i].settings));
    }
    const double threshold = strtod(figure_label(threshold_in_sizes * size).text, NULL);
    json_array_append_new(levels, json_pack("{ss sf}", "method", "threshold", "threshold",
                                            fmax(1e-30, fmin(1e38, threshold))));
    if (measuring) {
        json_array_append_new(levels, json_pack("{ss sf}", "method", "adaptive", "max_error",
                                                fmax(1e-30, member_figure(question, "max_error"))));
    }
    return levels;
}

static bool add_cases(plan *cases, const json_t *question, const char *shape, error *problem)
{
    const bool measuring = !json_object_get(question, "bytes_per_second");
    const int64_t bucket_bytes = member_integer(question, "bucket_bytes");
    double size = 0;
    bool ok = (size_t)member_integer(question, "threads") <= cases->machine->slot_count ||
              FAIL(problem, ERROR_INPUT, "--threads: this process may use only %zu CPUs",
                   cases->machine->slot_count);
    ok = ok && gradient_size(member_text(question, "input"), (size_t)bucket_bytes / sizeof(float),
                             &size, problem);
    json_t *levels = list_levels(question, size, measuring);
    for (size_t i = 0; ok && i < json_array_size(levels); i++) {
        json_t *params = json_pack("{sO sO ss*}", "input", json_object_get(question, "input"),
                                   "threads", json_object_get(question, "threads"), "shape", shape);
        json_object_update(params, json_array_get(levels, i));
        ok = add_one(cases, measuring ? &gradient_workload : &codec_workload, params, problem);
    }
    json_decref(levels);
    /* A small gather would show the latency, and not the bandwidth. */
    const json_int_t gathered_bytes = bucket_bytes > 4 << 20 ? bucket_bytes : 4 << 20;
    return ok &&
           (!measuring ||
            (add_one(cases, &collective_workload,
                     json_pack("{ss sI}", "op", "all-gather", "size", gathered_bytes), problem) &&
             add_one(cases, &collective_workload,
                     json_pack("{ss si}", "op", "send-receive", "size", 8), problem)));
}

static bool plan_advice(const options *given, plan *cases, profile_settings *defaults,
                        error *problem)
{
    char *shape = NULL;
    cases->question = json_object();
    defaults->rounds = LEAST_ROUNDS_FOR_INTERVAL;
    const bool ok = put_question(&given->advice, cases->question, problem) &&
                    put_sizes(&given->advice, cases->question, &shape, problem) &&
                    add_cases(cases, cases->question, shape, problem);
    free(shape);
    return ok;
}

exit_code command_advise(const options *given)
{
    error problem;
    if (!check_flags(given, &problem)) {
        return find_launcher().rank == 0 ? complain(&problem) : EXIT_BAD_INPUT;
    }
    return measure_and_present(given, plan_advice, false);
}
