/* Passes data between cores, to test the coherence of their caches. Each thread writes words with
 * atomic exchanges and publishes their count, while another thread follows it and reads them. No
 * thread waits for another, and no word is written twice, so a wrong one is still there to tell
 * whether its writer or its reader was at fault. */
#pragma once

#include "backends/cpu/pages.h"
#include "workloads/integrity_fault.h"

/* How a thread reaches a word that another thread uses. `write` returns what the word held. */
typedef struct {
    uint64_t (*write)(_Atomic uint64_t *word, uint64_t value);
    uint64_t (*read)(const _Atomic uint64_t *word);
} word_access;

extern const word_access atomic_access;

typedef struct {
    const word_access *access;
    thread_blocks outboxes;
    uint64_t key, previous_key; /* from which the words follow */
    size_t distance;            /* from a reader to its writer */
    size_t disputed_writer, disputed_word;
} core_exchange;

enum { EXCHANGED_WORDS = 1 << 16 };

bool core_exchange_open(core_exchange *self, device *on, const word_access *access, error *problem);

/* Does nothing to one that is zeroed. */
void core_exchange_close(const core_exchange *self);

/* Every thread writes and reads EXCHANGED_WORDS. The seed chooses the words and the pairs. */
integrity_fault core_exchange_run(core_exchange *self, uint64_t seed);
