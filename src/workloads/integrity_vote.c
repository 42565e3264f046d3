#include "workloads/integrity_vote.h"

#include <string.h>

static bool same(const integrity_digest *one, const integrity_digest *other)
{
    return memcmp(one, other, sizeof *one) == 0;
}

/* A thread has two votes: its reference, and what its kernel gave. */
static const integrity_digest *vote_at(const kernel_tally *tallies, size_t vote)
{
    const kernel_tally *own = &tallies[vote / 2];
    return vote % 2 == 1 && own->differing_runs == own->runs ? &own->differing : &own->reference;
}

/* Boyer and Moore's method. NULL where no digest has over half of the votes. */
static const integrity_digest *find_majority(const kernel_tally *tallies, size_t threads)
{
    const integrity_digest *leader = NULL;
    for (size_t vote = 0, lead = 0; vote < 2 * threads; vote++) {
        leader = lead == 0 ? vote_at(tallies, vote) : leader;
        lead = same(leader, vote_at(tallies, vote)) ? lead + 1 : lead - 1;
    }
    size_t votes = 0;
    for (size_t vote = 0; vote < 2 * threads; vote++) {
        votes += same(leader, vote_at(tallies, vote));
    }
    return votes > threads ? leader : NULL;
}

static bool all_differ_alike(const kernel_tally *tallies, size_t threads)
{
    bool alike = threads > 1;
    for (const kernel_tally *own = tallies; alike && own < tallies + threads; own++) {
        alike = own->differing_runs == own->runs && same(&own->reference, &tallies->reference) &&
                same(&own->differing, &tallies->differing);
    }
    return alike;
}

static void add_figures(const integrity_digest *right, const kernel_tally *own,
                        integrity_fault *fault)
{
    const bool in_reference = !same(right, &own->reference);
    const integrity_digest *wrong = in_reference ? &own->reference : &own->differing;
    size_t word = 0;
    while (word + 1 < ROW_WORDS && right->words[word] == wrong->words[word]) {
        word++;
    }
    fault->expected = right->words[word];
    fault->found = wrong->words[word];
    fault->checks = (double)own->runs;
    fault->wrong_checks = (double)own->differing_runs;
    if (in_reference && own->differing_runs > 0 && same(right, &own->differing)) {
        /* The kernel was right, so the plain integer code of the reference was not. */
        fault->instructions = "scalar";
        fault->operation = "reference code";
        fault->checks = fault->wrong_checks = 1;
    } else if (in_reference) {
        fault->wrong_checks = fault->checks;
    }
}

integrity_fault integrity_vote(const integrity_kernel *kernel, const kernel_tally *tallies,
                               size_t threads)
{
    const operation_traits *traits = &integrity_operations[kernel->operation];
    const integrity_digest *majority = find_majority(tallies, threads);
    integrity_fault fault = {
        .unit = traits->unit, .instructions = kernel->name, .operation = traits->name};
    /* A thread that disagrees with itself is wrong, whatever the others found. */
    for (size_t thread = 0; thread < threads; thread++) {
        const kernel_tally *own = &tallies[thread];
        if (own->differing_runs > 0 || (majority && !same(majority, &own->reference))) {
            *LIST_ADD(&fault.threads) = thread;
        }
    }
    if (fault.threads.count > 0) {
        const kernel_tally *first = &tallies[fault.threads.items[0]];
        fault.blame = all_differ_alike(tallies, threads) ? BLAMES_REFERENCE : BLAMES_EACH;
        add_figures(majority ? majority : &first->reference, first, &fault);
    } else if (!majority) {
        const kernel_tally *other = tallies;
        for (size_t thread = 0; thread < threads; thread++) {
            *LIST_ADD(&fault.threads) = thread;
            other =
                same(&tallies[thread].reference, &tallies->reference) ? other : &tallies[thread];
        }
        fault.blame = BLAMES_ONE_OF;
        add_figures(&other->reference, tallies, &fault);
    }
    fault.operations = fault.checks * (double)traits->results;
    return fault;
}
