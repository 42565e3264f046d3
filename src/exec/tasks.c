#include "exec/tasks.h"

#include "backends/cpu/cpu.h"
#include "util/clock.h"
#include "workloads/transfer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static const double giga = 1e9;
/* A GPU takes about a second to settle at its power limit, and soon returns there after a pause. */
static const double first_warm_up_seconds = 1;
static const double later_warm_up_seconds = 0.1;
static const double sustained_seconds = 0.5;

static double rate_of(timed_round round)
{
    return round.work / round.seconds / giga;
}

/* An export may come without tuning, and then uses the first variant. */
static tuned_choice choice_of(const case_request *request)
{
    return request->tuned ? request->tuned->choice : (tuned_choice){0};
}

static number_list window_since(double began_seconds)
{
    return number_list_of((double[]){began_seconds, clock_seconds()}, 2);
}

/* An output that cannot be saved is no fault of the device, so the case goes on. */
static void add_extras(const subject *timed, const case_request *request, properties *metrics)
{
    const workload_form *form = timed->form;
    error problem;
    if (request->output_path && form->save) {
        const bool saved = form->save(timed->state, request->output_path, &problem);
        property_set(metrics, saved ? "output" : metric_name(METRIC_OUTPUT_UNSAVED),
                     scalar_text(saved ? request->output_path : problem.message));
    }
    if (request->by_layer && form->count_phases) {
        double *seconds = time_phases(timed, form->count_phases(timed->state));
        form->describe_phases(timed->state, seconds, metrics);
        free(seconds);
    }
}

static bool tune(const subject *timed, size_t variants, const worker_request *request,
                 task_reply *reply, error *problem)
{
    const workload_form *form = timed->form;
    const bool probe = request->kind == TASK_PROBE;
    const bool sustained = request->kind == TASK_CANDIDATE;
    const bool proves = form->prove && (sustained || request->kind == TASK_TUNE);
    /* The first call may compile code or start threads. No trial may rely on its output. */
    form->run(timed->state, 0, 1);
    if (form->needs_long_warm_up) {
        warm_up(timed, choose_variant(timed, 1, 0), AUTOMATIC);
    }
    form->poison(timed->state);
    const tuned_choice choice =
        choose_variant(timed, probe ? 1 : variants, request->on_case->seconds);
    const timed_round round =
        sustained ? time_round(timed, choice, AUTOMATIC, sustained_seconds) : (timed_round){0};
    free(round.samples);
    if (!probe && variants > 1) {
        form->poison(timed->state);
        form->run(timed->state, choice.variant, 1);
    }
    if (!form->verify(timed->state, choice.variant, problem) ||
        (proves && !form->prove(timed->state, choice.variant, problem))) {
        return false;
    }
    form->describe(timed->state, choice.variant, &reply->metrics);
    add_extras(timed, request->on_case, &reply->metrics);
    property_set(&reply->metrics, "calls_per_sample", scalar_count((double)choice.batch));
    reply->tuned.choice = choice;
    reply->tuned.value = sustained ? rate_of(round) : timed->call_work / choice.call_seconds / giga;
    if (form->settled) {
        reply->tuned.params = form->settled(timed->state);
    }
    return true;
}

/* Reports the work done so far, and returns how many calls to make next. Unless `watched_from` is
 * NAN, it also reports the telemetry since then, and for how many `seconds` that is. */
static int64_t pause_share(const worker_state *worker, device *on, double work, double watched_from)
{
    task_reply *reply = ok_reply();
    reply->progress.work = work;
    reply->progress.ended_seconds = clock_seconds();
    if (!isnan(watched_from)) {
        on->ops->stop_watch(on, work / giga, &reply->measured);
        reply->progress.seconds = reply->progress.ended_seconds - watched_from;
    }
    return await_next_step(worker, reply).calls;
}

/* One participant's part of a pool's round, which the supervisor times; see cluster/pool.h. */
static bool work_in_pool(const worker_state *worker, const subject *timed,
                         const case_request *request, task_reply *reply, error *problem)
{
    const tuned_choice choice = choice_of(request);
    const bool whole_passes = workload_named(request->workload)->whole_passes;
    device *on = timed->on;
    if (pause_share(worker, on, 0, NAN) == 0) {
        return true;
    }
    if (!whole_passes) {
        warm_up(timed, choice, request->warmup);
        timed->form->poison(timed->state);
    }
    double work = 0;
    /* The watch starts before the pause, since waking from it may be the longest wait. */
    const bool watches = whole_passes && on->ops->start_watch;
    if (watches) {
        on->ops->start_watch(on);
    }
    const double watched_from = watches ? clock_seconds() : NAN;
    int64_t calls = pause_share(worker, on, 0, NAN);
    if (whole_passes && calls == 0) {
        return true;
    }
    for (; calls > 0; calls = pause_share(worker, on, work, watched_from)) {
        on->ops->start_timer(on);
        work += timed->form->run(timed->state, choice.variant, (size_t)calls);
        on->ops->stop_timer(on);
    }
    const bool ok = timed->form->verify(timed->state, choice.variant, problem);
    if (ok && whole_passes) {
        timed->form->describe(timed->state, choice.variant, &reply->metrics);
    }
    return ok;
}

static bool measure_round(const subject *timed, const workload *work, const case_request *request,
                          measurement *measured, error *problem)
{
    const workload_form *form = timed->form;
    const device_ops *ops = timed->on->ops;
    const tuned_choice choice = choice_of(request);
    if (!work->whole_passes) {
        warm_up(timed, choice, request->warmup);
        form->poison(timed->state);
    }
    const double began_seconds = clock_seconds();
    if (ops->start_watch) {
        ops->start_watch(timed->on);
    }
    timed_round round;
    bool passes_ok = true;
    if (work->whole_passes) {
        passes_ok = time_passes(timed, request->iterations, request->seconds, &round, problem);
    } else {
        round = time_round(timed, choice, request->iterations, request->seconds);
    }
    if (ops->stop_watch) {
        ops->stop_watch(timed->on, round.work / giga, measured);
    } else {
        measured->window = window_since(began_seconds);
    }
    measured->value = work->is_latency ? 1e6 * round.seconds / round.work : rate_of(round);
    measured->calls = (double)round.calls;
    measured->samples = number_list_of(round.samples, round.sample_count);
    free(round.samples);
    if (form->run_back) {
        measured->phase_seconds[PHASE_ENCODE] = round.seconds / (double)round.calls;
        measured->phase_seconds[PHASE_DECODE] = time_way_back(timed, choice);
    }
    if (form->add_readings) {
        form->add_readings(timed->state, measured);
    }
    if (work->whole_passes ? !passes_ok : !form->verify(timed->state, choice.variant, problem)) {
        return false;
    }
    const uint64_t fingerprint = form->fingerprint ? form->fingerprint(timed->state) : 0;
    measured->fingerprint = fingerprint ? format_string("%016" PRIx64, fingerprint) : NULL;
    return true;
}

static bool export_tensors(const subject *timed, const case_request *request, task_reply *reply,
                           error *problem)
{
    const size_t variant = choice_of(request).variant;
    timed->form->poison(timed->state);
    timed->form->run(timed->state, variant, 1);
    tensor_export into =
        tensor_export_open((int)request->operand_file, param_dtype(&request->params));
    const bool ok = timed->form->verify(timed->state, variant, problem) &&
                    timed->form->export_tensors(timed->state, &into, problem);
    reply->exported = SCHEMA_NEW(tensor_index);
    return tensor_export_close(&into, reply->exported, problem) && ok;
}

/* `timed` has been set up, with that many variants. */
static bool perform(const worker_state *worker, const subject *timed, size_t variants,
                    const worker_request *request, task_reply *reply, error *problem)
{
    const case_request *on_case = request->on_case;
    const workload *work = workload_named(on_case->workload);
    switch (request->kind) {
    case TASK_ROUND:
        if (!measure_round(timed, work, on_case, &reply->measured, problem)) {
            return false;
        }
        if (work->whole_passes) {
            timed->form->describe(timed->state, 0, &reply->metrics);
        }
        return true;
    case TASK_SHARE:
        return work_in_pool(worker, timed, on_case, reply, problem);

    case TASK_EXPORT:
        return export_tensors(timed, on_case, reply, problem);
    default:
        return tune(timed, variants, request, reply, problem);
    }
}

static workload_job job_of(const workload *work, const case_request *request)
{
    return (workload_job){.params = &request->params,
                          .site = {.threads = request->placement.cpus.count,
                                   .caches = request->caches,
                                   .free_bytes = INFINITY,
                                   .gpu = request->gpu,
                                   .peer = request->peer,
                                   .work = work,
                                   .participant_count = request->participant_count},
                          .library = request->library,
                          .cap = (isa)request->isa_cap,
                          .seed = (uint64_t)request->seed,
                          .round = request->tuned ? request->tuned->rounds : 0,
                          .participant = request->participant,
                          .operand_file = (int)request->operand_file,
                          .held_rows = request->held_rows,
                          .fill_bytes = request->fill_bytes};
}

static bool open_devices(worker_state *worker, const case_request *request, workload_job *job,
                         error *problem)
{
    if (!request->gpu) {
        return cpu_open(&request->placement, &job->on, problem);
    }
    /* The driver starts sooner, and disturbs no other GPU, when it sees only these. */
    if (request->visible) {
        setenv(MAIN_BACK_END->visible_devices_variable, request->visible, 1);
    }
    const int image_cache = (int)request->image_cache;
    return worker_open_gpu(worker, request->gpu, image_cache, &job->on, problem) &&
           (!request->peer ||
            worker_open_gpu(worker, request->peer, image_cache, &job->peer, problem));
}

bool case_open(worker_state *worker, const workload *work, const case_request *request,
               open_case *opened, error *problem)
{
    workload_job *job = &opened->job;
    subject *timed = &opened->timed;
    *job = job_of(work, request);
    if (!open_devices(worker, request, job, problem)) {
        return false;
    }
    const workload_form *form = form_at(work, &job->site);
    *timed = (subject){job->on, form, allocate(1, form->state_bytes),
                       form->cost(job->params, &job->site).work, job->on->ops->pace};
    if (form->needs_long_warm_up) {
        timed->pace.warm_up_seconds = worker->warm ? later_warm_up_seconds : first_warm_up_seconds;
        worker->warm = true;
    }
    if (work->times_each_call) {
        timed->pace.sample_seconds = 0;
    }
    opened->variants = form->setup(timed->state, job, problem);
    return opened->variants > 0;
}

void case_add_fault(const open_case *opened, task_reply *reply)
{
    const subject *timed = &opened->timed;
    if (!timed->form || !timed->form->describe_fault) {
        return;
    }
    case_fault fault = {0};
    timed->form->describe_fault(timed->state, &fault);
    if (fault.code || fault.part || fault.place || fault.action || fault.figures.count > 0) {
        property_encode(&reply->metrics, metric_name(METRIC_FAULT), &case_fault_schema, &fault);
    }
    SCHEMA_FREE(case_fault, &fault);
}

void case_close(open_case *opened)
{
    const subject *timed = &opened->timed;
    if (!timed->form) {
        return;
    }
    timed->form->teardown(timed->state);
    free(timed->state);
    if (!opened->job.site.gpu) {
        timed->on->ops->close(timed->on);
    }
}

static bool use_own_code(worker_state *worker, const workload *work, const worker_request *request,
                         task_reply *reply, error *problem)
{
    open_case opened = {0};
    const double began_seconds = clock_seconds();
    bool ok = case_open(worker, work, request->on_case, &opened, problem);
    reply->measured.setup_seconds = clock_seconds() - began_seconds;
    ok = ok && perform(worker, &opened.timed, opened.variants, request, reply, problem);
    if (!ok) {
        case_add_fault(&opened, reply);
    }
    case_close(&opened);
    return ok;
}

/* The program times itself, and one run of it is a round. */
static bool use_external_engine(worker_state *worker, const worker_request *request,
                                task_reply *reply, error *problem)
{
    const case_request *on_case = request->on_case;
    const char *engine = transfer_external_engine(&on_case->params);
    if (property_has(&worker->dead_programs, engine)) {
        return FAIL(problem, ERROR_SYSTEM, "%s", property_text(&worker->dead_programs, engine));
    }
    worker_close_gpus(worker);
    const transfer_request asked = {.program = engine,
                                    .gpu = on_case->gpu,
                                    .peer = on_case->peer,
                                    .size_bytes = property_integer(&on_case->params, "size"),
                                    .deadline_seconds = request->deadline_seconds / 2,
                                    .test = on_case->tuned ? on_case->tuned->external_test : NULL,
                                    .direction = transfer_direction_of(&on_case->params)};
    transfer_result found;
    const double began_seconds = clock_seconds();
    if (!run_transfer_program(&asked, &found, problem)) {
        if (problem->kind == ERROR_SYSTEM) {
            property_set(&worker->dead_programs, engine, scalar_text(problem->message));
        }
        return false;
    }
    if (asked.test) {
        reply->measured.value = found.rate;
        reply->measured.window = window_since(began_seconds);
    } else {
        reply->tuned.value = found.rate;
        reply->tuned.external_test = copy_string(found.test);
        reply->metrics = PROPERTIES({"engine", scalar_text(TRANSFER_PROGRAM_NAME)},
                                    {"test", scalar_text(found.test)},
                                    {metric_name(METRIC_SELF_TIMED), scalar_flag(true)});
    }
    return true;
}

bool perform_task(worker_state *worker, const worker_request *request, task_reply *reply,
                  error *problem)
{
    const case_request *on_case = request->on_case;
    const workload *work = NULL;
    if (!find_workload(on_case->workload, &work, problem)) {
        return false;
    }
    if (work->whole_passes && request->kind == TASK_TUNE) {
        reply->tuned.choice = (tuned_choice){.batch = 1, .call_seconds = NAN};
        return true;
    }
    const bool external =
        transfer_external_engine(&on_case->params) &&
        (on_case->tuned ? on_case->tuned->external_test != NULL : !on_case->avoids_external);
    if (!external) {
        return use_own_code(worker, work, request, reply, problem);
    }
    if (!use_external_engine(worker, request, reply, problem)) {
        reply->fallback = copy_string(problem->message);
    }
    return true;
}
