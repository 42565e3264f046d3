#include "backends/cuda/nccl_tasks.h"

#include "comm/sockets.h"
#include "util/alloc.h"
#include "util/json.h"

#include <stdlib.h>

static bool time_exchange(communicator *through, const exchange *what, json_t *reply,
                          error *problem)
{
    exchange_timing timing;
    size_t *wrong = allocate(through->count, sizeof *wrong);
    const double sent_before = socket_bytes_sent();
    const bool ok = communicator_exchange(through, what, &timing, wrong, problem);
    json_t *counts = json_array();
    for (size_t i = 0; i < through->count; i++) {
        json_array_append_new(counts, json_integer((json_int_t)wrong[i]));
    }
    json_object_update_new(reply,
                           json_pack("{sf so sf so}", "seconds", timing.seconds, "wrong", counts,
                                     "socket_bytes", socket_bytes_sent() - sent_before, "samples",
                                     json_figures(timing.samples, timing.sample_count)));
    free(wrong);
    return ok;
}

bool perform_nccl_task(communicator *through, const json_t *request, json_t *reply, error *problem)
{
    const json_t *seats = json_object_get(request, "seats");
    if (member_is(request, "step", "name")) {
        json_t *name = NULL;
        return communicator_name(through, json_object_get(json_array_get(seats, 0), "card"), &name,
                                 problem) &&
               json_object_set_new(reply, "name", name) == 0;
    }
    if (member_is(request, "step", "join")) {
        return communicator_join(through, seats, (size_t)member_integer(request, "members"),
                                 json_object_get(request, "name"), problem) &&
               json_object_set_new(reply, "network", communicator_network(through)) == 0;
    }
    exchange what;
    return (exchange_read(member_text(request, "exchange"), &what) ||
            FAIL(problem, ERROR_SYSTEM, "a malformed exchange")) &&
           communicator_reserve(through, &what, problem) &&
           (member_is(request, "step", "reserve") || time_exchange(through, &what, reply, problem));
}
