/* The command that measures a study's subject for one variant. */
#include "cluster/rank_table.h"
#include "commands/study/subject.h"

#include <stdlib.h>

/* The CPU of slot `first`, then the others of its NUMA node, then any. */
static index_list cpus_from(const study_subject *self, size_t first)
{
    const cpu_slot *slots = self->machine->slots;
    index_list cpus = {0};
    *LIST_ADD(&cpus) = slots[first].cpu;
    for (int near = 1; near >= 0; near--) {
        for (size_t i = 0; i < self->machine->slot_count && cpus.count < self->cpu_count; i++) {
            if (i != first && (slots[i].numa == slots[first].numa) == near) {
                *LIST_ADD(&cpus) = slots[i].cpu;
            }
        }
    }
    return cpus;
}

static string_list words_for(const study_subject *self, const study_plan *study,
                             const study_settings *settings)
{
    const struct {
        const char *external, *own;
        long long value;
    } flags[] = {{"-w", "--warmup", settings->warmup},
                 {"-n", "--iterations", settings->iterations},
                 {"-N", "--rounds", study->cycles},
                 {"-z", self->is_collective ? "blocking" : NULL, settings->blocking},
                 {settings->per_iteration ? "-I" : NULL, NULL, 1}};
    string_list words = string_list_copy(&self->words);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (self->is_external && flags[i].external) {
            string_list_add(&words, flags[i].external);
            *LIST_ADD(&words) = format_string("%lld", flags[i].value);
        } else if (!self->is_external && flags[i].own) {
            *LIST_ADD(&words) = format_string("%s=%lld", flags[i].own, flags[i].value);
        }
    }
    if (self->is_collective && !self->is_external) {
        string_list_add(&words, settings->per_iteration ? "timing=each" : "timing=total");
    }
    return words;
}

study_command command_of_variant(const study_subject *self, const study_plan *study,
                                 const study_settings *settings)
{
    const bool moved = settings->cpu == PLACE_REMOTE && !why_setting_is_idle(self, "cpu");
    const size_t first = moved ? self->remote_slot : self->local_slot;
    const size_t other = moved ? self->local_slot : self->remote_slot;
    const size_t noisy = settings->noise == NOISE_SAME_CORE ? first : other;
    study_command made = {words_for(self, study, settings), cpus_from(self, first),
                          properties_copy(&settings->variables),
                          settings->noise == NOISE_IDLE ? NO_INDEX
                                                        : self->machine->slots[noisy].cpu};
    /* Ranks take their CPUs in ascending order, so rank 0 has to be told which share is first. */
    size_t lower_cpus = 0;
    FOR_EACH (cpu, &made.cpus) {
        lower_cpus += *cpu < made.cpus.items[0];
    }
    if (self->uses_ranks && lower_cpus > 0) {
        char *share = format_string("%zu", lower_cpus);
        property_set(&made.variables, FIRST_SHARE_VARIABLE, scalar_text(share));
        free(share);
    }
    return made;
}
