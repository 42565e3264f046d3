#include "workloads/integrity_team.h"

#include "backends/cpu/cpu.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How often a thread that has done its share looks whether the others have. */
static const pass_size extra_work = {.cycles = 2e5};

static const pass_size usual_pass = {.sets = 20, .cycles = 6e6, .operations = 1e5};

/* A quota takes sets away before it shortens them, since each has a fixed cost on every thread. */
pass_size integrity_pass_size(size_t sets, double share)
{
    const double usual_sets = (double)usual_pass.sets;
    const double merged = sets > 0 ? 1 : usual_sets / ceil(share * usual_sets);
    return (pass_size){sets > 0 ? sets : (size_t)ceil(share * usual_sets),
                       merged * share * usual_pass.cycles, merged * usual_pass.operations};
}

bool integrity_team_open(integrity_team *self, device *on, error *problem)
{
    self->on = on;
    self->tallies = allocate(self->kernel_count * cpu_threads(on), sizeof *self->tallies);
    self->operands = cpu_allocate_pages(self->kernel_count * sizeof *self->operands, problem);
    return self->operands &&
           thread_blocks_allocate(&self->scratch, on, sizeof(integrity_scratch), problem) &&
           (!self->access || core_exchange_open(&self->exchange, on, self->access, problem));
}

void integrity_team_close(const integrity_team *self)
{
    core_exchange_close(&self->exchange);
    thread_blocks_release(&self->scratch);
    cpu_release_pages(self->operands, self->kernel_count * sizeof *self->operands);
    free(self->tallies);
}

static kernel_tally *tallies_of(const integrity_team *self, size_t kernel)
{
    return &self->tallies[kernel * cpu_threads(self->on)];
}

static void repeat_kernel(const integrity_team *self, size_t kernel, size_t thread, pass_size least,
                          kernel_tally *tally)
{
    const integrity_kernel *own = self->kernels[kernel];
    const double results = (double)integrity_operations[own->operation].results;
    const size_t runs = (size_t)ceil(fmax(least.cycles / own->cycles, least.operations / results));
    integrity_scratch *scratch = thread_block(&self->scratch, thread);
    for (size_t run = 0; run < runs; run++) {
        integrity_digest found = {0};
        own->run(&self->operands[kernel], scratch, &found);
        if (memcmp(&found, &tally->reference, sizeof found) != 0 && tally->differing_runs++ == 0) {
            tally->differing = found;
        }
    }
    tally->runs += runs;
}

/* A fast core works on until the slowest has done its share, since some faults need the heat. */
static void run_thread(void *state, size_t thread)
{
    integrity_team *self = state;
    kernel_tally own[MOST_INTEGRITY_KERNELS] = {0};
    for (size_t i = 0; i < self->kernel_count; i++) {
        integrity_reference(self->kernels[i]->operation, &self->operands[i], &own[i].reference);
        repeat_kernel(self, i, thread, self->pass, &own[i]);
    }
    self->finished++;
    for (size_t i = 0; self->finished < cpu_threads(self->on);
         i = i + 1 < self->kernel_count ? i + 1 : 0) {
        repeat_kernel(self, i, thread, extra_work, &own[i]);
    }
    for (size_t i = 0; i < self->kernel_count; i++) {
        tallies_of(self, i)[thread] = own[i];
    }
}

/* Frees the other. */
static integrity_fault more_precise(integrity_fault first, integrity_fault second)
{
    const bool keeps =
        second.threads.count == 0 || (first.threads.count > 0 && first.blame <= second.blame);
    free(keeps ? second.threads.items : first.threads.items);
    return keeps ? first : second;
}

integrity_fault integrity_team_run(integrity_team *self, uint64_t seed)
{
    const size_t threads = cpu_threads(self->on);
    for (size_t i = 0; i < self->kernel_count; i++) {
        integrity_fill(self->kernels[i]->operation, seed, &self->operands[i]);
    }
    self->finished = 0;
    cpu_launch(self->on, run_thread, self);
    integrity_fault fault = {0};
    for (size_t i = 0; i < self->kernel_count; i++) {
        const kernel_tally *tallies = tallies_of(self, i);
        const size_t results = integrity_operations[self->kernels[i]->operation].results;
        for (size_t thread = 0; thread < threads; thread++) {
            self->operations += (double)(tallies[thread].runs * results);
        }
        fault = more_precise(fault, integrity_vote(self->kernels[i], tallies, threads));
    }
    if (self->access) {
        self->operations += 2.0 * EXCHANGED_WORDS * (double)threads;
        fault = more_precise(fault, core_exchange_run(&self->exchange, seed));
    }
    return fault;
}
