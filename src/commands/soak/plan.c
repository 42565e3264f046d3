#include "commands/soak/plan.h"

#include "model/gpu.h"
#include "plan/operands.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/units.h"
#include "util/yaml_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The rest is for libraries, the check, and on a host its other processes. */
static const double most_share = 0.95;

typedef struct {
    const char *const *axes;
    size_t count;
    const char *memory;
    double share, bytes; /* one of them is 0 */
} soak_request;

static bool names_axis(const soak_request *asked, const char *start)
{
    for (size_t i = 0; i < asked->count; i++) {
        if (strncasecmp(asked->axes[i], start, strlen(start)) == 0) {
            return true;
        }
    }
    return false;
}

/* Matrix cores draw the most power. */
static const char *usual_type(const json_t *card)
{
    error ignored;
    if (!member_is(card, "back_end", "cuda")) {
        return "dtype=fp32";
    }
    return card_computes_in(card, DTYPE_BF16, &ignored) ? "dtype=bf16" : "dtype=fp16";
}

static bool set_fill(const plan *self, planned_case *added, const soak_request *asked,
                     error *problem)
{
    const json_t *card = added->site.card;
    const double room = card ? member_figure(card, "memory_bytes") : self->machine->memory.bytes;
    const bool shares_host = json_is_true(json_object_get(card, "is_cpu"));
    added->fill_bytes =
        asked->bytes > 0 ? asked->bytes : asked->share * room / (shares_host ? 8 : 1);
    json_object_set_new(added->params, "memory", json_text(asked->memory));
    return added->fill_bytes <= most_share * room ||
           FAIL(problem, ERROR_INPUT,
                "--memory: %s has %s; give a share up to 95%%, or a smaller size",
                case_device(added), bytes_label(room).text);
}

/* Each GPU's worker needs a core, which the CPU's own load leaves to it. */
static bool add_device(plan *self, const soak_request *asked, json_t *card, size_t card_count,
                       error *problem)
{
    const char **operands = (const char **)allocate(asked->count + 3, sizeof *operands);
    char *threads = format_string(
        "threads=%.0f", fmax(1, (double)self->machine->performance_threads - (double)card_count));
    size_t count = 0;
    operands[count++] = "gemm";
    for (size_t i = 0; i < asked->count; i++) {
        operands[count++] = asked->axes[i];
    }
    if (!names_axis(asked, card ? "dtype=" : "threads=")) {
        operands[count++] = card ? usual_type(card) : threads;
    }
    /* A long product leaves the card little time to cool while it is checked. */
    if (member_is(card, "back_end", "cuda") && member_figure(card, "memory_bytes") >= 0x1p33 &&
        !names_axis(asked, "size=")) {
        operands[count++] = "size=8192";
    }
    json_t *only = card ? json_pack("[O]", card) : json_array();
    const size_t before = self->count;
    json_array_append_new(self->kept, only);
    self->cards = only;
    self->on_cpu = !card;
    const bool ok = plan_operands(operands, count, self, problem) &&
                    (self->count == before + 1 ||
                     FAIL(problem, ERROR_INPUT, "a soak takes one value for each axis")) &&
                    (!member_is(self->cases[before].params, "size", "best") ||
                     FAIL(problem, ERROR_INPUT, "a soak needs a size, and not best")) &&
                    set_fill(self, &self->cases[before], asked, problem);
    free(threads);
    free((void *)operands);
    return ok;
}

static bool add_all_reduce(plan *self, error *problem)
{
    case_rules rules = no_rules();
    json_t *values = json_object();
    rules.required = true;
    const bool ok = plan_add(self, &collective_workload, values, rules, problem);
    json_decref(values);
    return ok;
}

bool plan_soak(plan *self, const char *const *axes, size_t count, const char *memory,
               error *problem)
{
    soak_request asked = {axes, count, memory};
    int64_t bytes = 0;
    if (!read_share(memory, &asked.share) && !parse_bytes(memory, &bytes, problem)) {
        return FAIL_WITHIN(problem, "--memory takes a share such as 80%%, or a size");
    }
    asked.bytes = (double)bytes;
    for (size_t i = 0; i < count; i++) {
        if (!strchr(axes[i], '=')) {
            return FAIL(problem, ERROR_INPUT,
                        "'%.60s' is no axis of gemm; for the time, write --duration 10m", axes[i]);
        }
    }
    if (self->mode == PLAN_EXCHANGES) {
        return add_all_reduce(self, problem);
    }
    const json_t *cards = self->cards;
    const bool on_cpu = self->on_cpu;
    bool ok = !on_cpu || add_device(self, &asked, NULL, json_array_size(cards), problem);
    for (size_t i = 0; ok && i < json_array_size(cards); i++) {
        ok = add_device(self, &asked, json_array_get(cards, i), 0, problem);
    }
    self->cards = cards;
    self->on_cpu = on_cpu;
    return ok;
}
