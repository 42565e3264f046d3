#include "exec/tasks.h"

#include "backends/cuda/nvbandwidth.h"
#include "backends/gpu/gpu.h"
#include "exec/soaking.h"
#include "exec/timing.h"
#include "model/gpu.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/json.h"
#include "workloads/inference.h"
#include "workloads/transfer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double giga = 1e9;
/* A card takes about a second to settle at its power limit, and is soon back there after a pause.
 */
static const double first_heat_seconds = 1;
static const double later_heat_seconds = 0.1;
static const double sustained_seconds = 0.5;

static double rate_of(timed_round round)
{
    return round.work / round.seconds / giga;
}

/* An output that cannot be saved is no fault of the device, so the case goes on. */
static void add_extras(const subject *timed, const json_t *request, json_t *metrics)
{
    const char *path = member_string(request, "output_path");
    error problem;
    if (path && timed->form->save) {
        const bool saved = timed->form->save(timed->state, path, &problem);
        json_object_set_new(metrics, saved ? "output" : "output_unsaved",
                            json_text(saved ? path : problem.message));
    }
    if (json_is_true(json_object_get(request, "by_layer")) && timed->form->list_phases) {
        json_t *phases = timed->form->list_phases(timed->state);
        double *seconds = time_phases(timed, json_array_size(phases));
        for (size_t i = 0; i < json_array_size(phases); i++) {
            json_object_set_new(json_array_get(phases, i), "seconds", json_figure(seconds[i]));
        }
        json_object_set_new(metrics, "layers", phases);
        free(seconds);
    }
}

static bool tune(const subject *timed, size_t variants, const json_t *request, json_t *reply,
                 error *problem)
{
    const workload_form *form = timed->form;
    const bool probe = member_is(request, "task", "probe");
    const bool sustained = member_is(request, "task", "try");
    const bool full = sustained || member_is(request, "task", "tune");
    /* The first call may compile code or start threads. No trial may count on what it wrote. */
    form->run(timed->state, 0, 1);
    if (form->heats) {
        warm_up(timed, choose_variant(timed, 1, 0), AUTOMATIC);
    }
    form->poison(timed->state);
    const tuned_choice choice =
        choose_variant(timed, probe ? 1 : variants, member_figure(request, "seconds"));
    const timed_round round =
        sustained ? time_round(timed, choice, AUTOMATIC, sustained_seconds) : (timed_round){0};
    free(round.samples);
    if (!probe && variants > 1) {
        form->poison(timed->state);
        form->run(timed->state, choice.variant, 1);
    }
    if (!form->verify(timed->state, choice.variant, problem) ||
        (full && form->prove && !form->prove(timed->state, choice.variant, problem))) {
        return false;
    }
    json_t *metrics = json_object();
    form->describe(timed->state, choice.variant, metrics);
    add_extras(timed, request, metrics);
    json_object_set_new(metrics, "calls_per_sample", json_count((double)choice.batch));
    json_object_update_new(
        reply, json_pack("{sf so s{sI sI sf}}", "value",
                         sustained ? rate_of(round) : timed->call_work / choice.call_seconds / giga,
                         "metrics", metrics, "choice", "variant", (json_int_t)choice.variant,
                         "batch", (json_int_t)choice.batch, "call_seconds", choice.call_seconds));
    if (form->settled) {
        json_object_set_new(reply, "params", form->settled(timed->state));
    }
    return true;
}

static tuned_choice read_choice(const json_t *request)
{
    const json_t *chosen = json_object_get(request, "choice");
    return (tuned_choice){(size_t)member_integer(chosen, "variant"),
                          (size_t)member_integer(chosen, "batch"),
                          member_figure(chosen, "call_seconds")};
}

bool workbench_reply(const workbench *bench, const json_t *reply)
{
    char *text = json_line(reply);
    const bool sent = write_all(bench->reply_descriptor, text, strlen(text));
    free(text);
    return sent;
}

json_t *workbench_converse(const workbench *bench, const json_t *news)
{
    char line[256];
    return workbench_reply(bench, news) && fgets(line, sizeof line, stdin)
               ? json_loads(line, 0, NULL)
               : NULL;
}

/* Says how far the work has come, and waits to be told how many calls to make next. */
static int64_t stop_and_ask(const workbench *bench, double work)
{
    json_t *news = json_pack("{ss sf sf}", "status", "ok", "work", work, "ended", clock_seconds());
    json_t *word = workbench_converse(bench, news);
    const int64_t calls = member_integer(word, "calls");
    json_decref(word);
    json_decref(news);
    return calls;
}

/* One seat's part of a pool's round, which the supervisor times; see cluster/pool.h. */
static bool work_in_pool(const workbench *bench, const subject *timed, const json_t *request,
                         error *problem)
{
    const tuned_choice choice = read_choice(request);
    if (stop_and_ask(bench, 0) == 0) {
        return true;
    }
    warm_up(timed, choice, member_integer(request, "warmup"));
    timed->form->poison(timed->state);
    double work = 0;
    for (int64_t calls = stop_and_ask(bench, 0); calls > 0; calls = stop_and_ask(bench, work)) {
        timed->on->ops->start_timer(timed->on);
        work += timed->form->run(timed->state, choice.variant, (size_t)calls);
        timed->on->ops->stop_timer(timed->on);
    }
    return timed->form->verify(timed->state, choice.variant, problem);
}

static bool measure_round(const subject *timed, bool is_latency, const json_t *request,
                          json_t *reply, error *problem)
{
    const workload_form *form = timed->form;
    const device_ops *ops = timed->on->ops;
    const tuned_choice choice = read_choice(request);
    warm_up(timed, choice, member_integer(request, "warmup"));
    form->poison(timed->state);
    const double began_seconds = clock_seconds();
    if (ops->start_watch) {
        ops->start_watch(timed->on);
    }
    const timed_round round = time_round(timed, choice, member_integer(request, "iterations"),
                                         member_figure(request, "seconds"));
    if (ops->stop_watch) {
        ops->stop_watch(timed->on, round.work / giga, reply);
    } else {
        json_object_set_new(reply, "window", json_pack("[ff]", began_seconds, clock_seconds()));
    }
    json_object_update_new(
        reply,
        json_pack("{so sI so}", "value",
                  json_figure(is_latency ? 1e6 * round.seconds / round.work : rate_of(round)),
                  "calls", (json_int_t)round.calls, "samples",
                  json_figures(round.samples, round.sample_count)));
    free(round.samples);
    if (form->run_back) {
        json_object_update_new(reply, json_pack("{so so}", "encode_seconds",
                                                json_figure(round.seconds / (double)round.calls),
                                                "decode_seconds",
                                                json_figure(time_way_back(timed, choice))));
    }
    if (form->add_parts) {
        form->add_parts(timed->state, reply);
    }
    if (!form->verify(timed->state, choice.variant, problem)) {
        return false;
    }
    const uint64_t fingerprint = form->fingerprint ? form->fingerprint(timed->state) : 0;
    if (fingerprint) {
        json_object_set_new(reply, "fingerprint", json_sprintf("%016" PRIx64, fingerprint));
    }
    return true;
}

static bool hand_over(const subject *timed, const workload_job *job, const json_t *request,
                      json_t *reply, error *problem)
{
    const size_t variant = read_choice(request).variant;
    timed->form->poison(timed->state);
    timed->form->run(timed->state, variant, 1);
    race_data data =
        race_data_open(job->operand_file, (dtype)param_choice(job->params, "dtype", dtype_names));
    const bool ok = timed->form->verify(timed->state, variant, problem) &&
                    timed->form->hand_over(timed->state, &data, problem);
    return race_data_close(&data, reply, problem) && ok;
}

static case_site read_site(const json_t *request)
{
    const json_t *cpus = json_object_get(json_object_get(request, "placement"), "cpus");
    case_site site = {.threads = json_array_size(cpus),
                      .free_bytes = INFINITY,
                      .card = json_object_get(request, "card"),
                      .peer = json_object_get(request, "peer")};
    for (size_t i = 0; i < CACHE_LEVELS; i++) {
        site.caches.bytes[i] =
            json_number_value(json_array_get(json_object_get(request, "caches"), i));
    }
    return site;
}

static void close_devices(workbench *bench)
{
    while (bench->device_count > 0) {
        device *last = bench->devices[--bench->device_count];
        last->ops->close(last);
    }
    bench->hot = false;
}

void workbench_close(workbench *bench)
{
    close_devices(bench);
    json_decref(bench->dead_programs);
}

/* Opening a card costs more than a round, so it stays open. */
static bool open_card(workbench *bench, const json_t *card, device **opened, error *problem)
{
    for (size_t i = 0; i < bench->device_count; i++) {
        if (member_is(((gpu *)bench->devices[i])->card, "device", member_text(card, "device"))) {
            *opened = bench->devices[i];
            return true;
        }
    }
    if (bench->device_count == 0) {
        card_bind_process(card);
    }
    if (!device_open(member_text(card, "back_end"), card, opened, problem)) {
        return false;
    }
    ((gpu *)*opened)->image_cache = bench->image_cache;
    bench->devices[bench->device_count++] = *opened;
    return true;
}

static bool open_devices(workbench *bench, const json_t *request, workload_job *job, error *problem)
{
    if (!job->site.card) {
        return device_open("cpu", json_object_get(request, "placement"), &job->on, problem);
    }
    /* The driver starts sooner, and disturbs no other card, when it sees only ours. */
    if (member_string(request, "visible")) {
        setenv("CUDA_VISIBLE_DEVICES", member_text(request, "visible"), 1);
    }
    bench->image_cache = (int)member_integer(request, "image_cache");
    return open_card(bench, job->site.card, &job->on, problem) &&
           (!job->site.peer || open_card(bench, job->site.peer, &job->peer, problem));
}

static bool use_own_code(workbench *bench, const workload *work, const json_t *request,
                         json_t *reply, error *problem)
{
    workload_job job = {.params = json_object_get(request, "params"),
                        .site = read_site(request),
                        .library = member_string(request, "library"),
                        .cap = (isa)member_integer(request, "isa"),
                        .seed = (uint64_t)member_integer(request, "seed"),
                        .seat = (size_t)member_integer(request, "seat"),
                        .operand_file = (int)member_integer(request, "operand_file"),
                        .held_rows = (size_t)member_integer(request, "held_rows"),
                        .fill_bytes = (double)member_integer(request, "fill_bytes")};
    const double began_seconds = clock_seconds();
    job.site.work = work;
    if (!open_devices(bench, request, &job, problem)) {
        return false;
    }
    const workload_form *form = form_at(work, &job.site);
    subject timed = {job.on, form, allocate(1, form->state_bytes),
                     form->cost(job.params, &job.site).work, job.on->ops->pace};
    if (form->heats) {
        timed.pace.warm_up_seconds = bench->hot ? later_heat_seconds : first_heat_seconds;
        bench->hot = true;
    }
    /* A percentile of latency needs each call's own time. */
    if (work->inference && work->inference->items) {
        timed.pace.sample_seconds = 0;
    }
    const size_t variants = form->setup(timed.state, &job, problem);
    json_object_set_new(reply, "setup_seconds", json_real(clock_seconds() - began_seconds));
    bool ok = variants > 0;
    if (ok && member_is(request, "task", "round")) {
        ok = measure_round(&timed, work->is_latency, request, reply, problem);
    } else if (ok && member_is(request, "task", "share")) {
        ok = work_in_pool(bench, &timed, request, problem);
    } else if (ok && member_is(request, "task", "soak")) {
        ok = keep_soaking(bench, &timed, read_choice(request).variant, problem);
    } else if (ok && member_is(request, "task", "export")) {
        ok = hand_over(&timed, &job, request, reply, problem);
    } else if (ok) {
        ok = tune(&timed, variants, request, reply, problem);
    }
    form->teardown(timed.state);
    free(timed.state);
    if (!job.site.card) {
        job.on->ops->close(job.on);
    }
    return ok;
}

/* The program times itself, and one run of it is a round. */
static bool use_outside_engine(workbench *bench, const json_t *request, json_t *reply,
                               error *problem)
{
    const json_t *params = json_object_get(request, "params");
    const char *engine = transfer_outside_engine(params);
    const case_site site = read_site(request);
    if (member_string(bench->dead_programs, engine)) {
        return FAIL(problem, ERROR_SYSTEM, "%s", member_text(bench->dead_programs, engine));
    }
    close_devices(bench);
    nvbandwidth_request asked = {engine, params, &site,
                                 .deadline_seconds = member_figure(request, "deadline_seconds") / 2,
                                 .test = member_string(json_object_get(request, "choice"), "test")};
    nvbandwidth_result result;
    const double began_seconds = clock_seconds();
    if (!nvbandwidth_run(&asked, &result, problem)) {
        if (problem->kind == ERROR_SYSTEM) {
            bench->dead_programs = bench->dead_programs ? bench->dead_programs : json_object();
            json_object_set_new(bench->dead_programs, engine, json_text(problem->message));
        }
        return false;
    }
    json_object_update_new(reply, asked.test ? json_pack("{sf s[ff]}", "value", result.rate,
                                                         "window", began_seconds, clock_seconds())
                                             : json_pack("{sf s{ss} s{ss ss sb}}", "value",
                                                         result.rate, "choice", "test", result.test,
                                                         "metrics", "engine", "nvbandwidth", "test",
                                                         result.test, "self_timed", true));
    return true;
}

bool perform_task(workbench *bench, const json_t *request, json_t *reply, error *problem)
{
    const workload *work = NULL;
    if (!find_workload(member_text(request, "workload"), &work, problem)) {
        return false;
    }
    const json_t *choice = json_object_get(request, "choice");
    const bool outside =
        transfer_outside_engine(json_object_get(request, "params")) &&
        (choice ? member_string(choice, "test") != NULL : !member_string(request, "fallback"));
    if (!outside) {
        return use_own_code(bench, work, request, reply, problem);
    }
    if (!use_outside_engine(bench, request, reply, problem)) {
        json_object_set_new(reply, "fallback", json_text(problem->message));
    }
    return true;
}
