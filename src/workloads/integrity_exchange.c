#include "workloads/integrity_exchange.h"

#include "backends/cpu/cpu.h"
#include "util/random.h"

#include <stdatomic.h>

/* A message is no whole number of cache lines, so a reader takes lines that are still being
 * written. */
enum { MESSAGE_WORDS = 4, MESSAGES = EXCHANGED_WORDS / MESSAGE_WORDS };

typedef struct {
    size_t count;
    size_t word; /* the first */
    uint64_t found;
} wrong_words;

/* The words keep the shared counters and the owner's notes in different cache lines. */
typedef struct {
    _Atomic uint64_t published; /* messages */
    _Atomic uint64_t handled;   /* the writer and the reader both count each */
    _Atomic uint64_t words[EXCHANGED_WORDS];

    /* The owner's notes. */
    wrong_words replaced, read;
    size_t read_messages;
    uint64_t second_reading;
} outbox;

static uint64_t write_word(_Atomic uint64_t *word, uint64_t value)
{
    return atomic_exchange_explicit(word, value, memory_order_relaxed);
}

static uint64_t read_word(const _Atomic uint64_t *word)
{
    return atomic_load_explicit(word, memory_order_relaxed);
}

const word_access atomic_access = {write_word, read_word};

/* With the key 0, the words are those of untouched memory. */
static uint64_t word_of(uint64_t key, size_t writer, size_t word)
{
    return key ? random_next(&(random_source){key + writer * EXCHANGED_WORDS + word}) : 0;
}

static outbox *outbox_of(const core_exchange *self, size_t thread)
{
    return thread_block(&self->outboxes, thread);
}

static size_t writer_for(const core_exchange *self, size_t reader)
{
    return (reader + self->distance) % cpu_threads(self->outboxes.on);
}

static void compare(wrong_words *wrong, size_t word, uint64_t found, uint64_t expected)
{
    if (found != expected && wrong->count++ == 0) {
        wrong->word = word;
        wrong->found = found;
    }
}

static void read_until(const core_exchange *self, size_t reader, uint64_t messages)
{
    const size_t writer = writer_for(self, reader);
    outbox *own = outbox_of(self, reader);
    outbox *source = outbox_of(self, writer);
    for (; own->read_messages < messages && own->read_messages < MESSAGES; own->read_messages++) {
        for (size_t i = 0; i < MESSAGE_WORDS; i++) {
            const size_t word = own->read_messages * MESSAGE_WORDS + i;
            compare(&own->read, word, self->access->read(&source->words[word]),
                    word_of(self->key, writer, word));
        }
        atomic_fetch_add_explicit(&source->handled, 1, memory_order_relaxed);
    }
}

static void write_and_follow(void *state, size_t thread)
{
    const core_exchange *self = state;
    outbox *own = outbox_of(self, thread);
    const outbox *source = outbox_of(self, writer_for(self, thread));
    for (size_t word = 0; word < EXCHANGED_WORDS;) {
        for (size_t i = 0; i < MESSAGE_WORDS; i++, word++) {
            compare(&own->replaced, word,
                    self->access->write(&own->words[word], word_of(self->key, thread, word)),
                    word_of(self->previous_key, thread, word));
        }
        atomic_fetch_add_explicit(&own->handled, 1, memory_order_relaxed);
        atomic_fetch_add_explicit(&own->published, 1, memory_order_release);
        read_until(self, thread, atomic_load_explicit(&source->published, memory_order_acquire));
    }
}

static void read_rest(void *state, size_t thread)
{
    read_until(state, thread, MESSAGES);
}

static void start_thread(void *state, size_t thread)
{
    outbox *own = outbox_of(state, thread);
    own->published = own->handled = 0;
    own->replaced = own->read = (wrong_words){0};
    own->read_messages = 0;
}

bool core_exchange_open(core_exchange *self, device *on, const word_access *access, error *problem)
{
    *self = (core_exchange){access};
    return thread_blocks_allocate(&self->outboxes, on, sizeof(outbox), problem);
}

void core_exchange_close(const core_exchange *self)
{
    thread_blocks_release(&self->outboxes);
}

static void read_again(void *state, size_t thread)
{
    const core_exchange *self = state;
    outbox_of(self, thread)->second_reading =
        self->access->read(&outbox_of(self, self->disputed_writer)->words[self->disputed_word]);
}

/* Blames one of two threads where they differ. */
static integrity_fault fault_of(size_t one, size_t other, const char *operation, wrong_words wrong,
                                uint64_t expected)
{
    integrity_fault fault = {.instructions = "cross-core",
                             .operation = operation,
                             .expected = expected,
                             .found = wrong.found,
                             .wrong_checks = (double)wrong.count,
                             .checks = EXCHANGED_WORDS,
                             .operations = EXCHANGED_WORDS,
                             .unit = UNIT_ATOMIC,
                             .blame = one == other ? BLAMES_EACH : BLAMES_ONE_OF};
    *LIST_ADD(&fault.threads) = one;
    if (other != one) {
        *LIST_ADD(&fault.threads) = other;
    }
    return fault;
}

/* Every thread reads the word again. If a thread other than the reader finds it wrong, the writer
 * stored it so. If the reader now finds it right, or a third thread does, the reader misread it. */
static integrity_fault place_wrong_reading(core_exchange *self, size_t reader)
{
    device *on = self->outboxes.on;
    const size_t writer = writer_for(self, reader);
    const wrong_words wrong = outbox_of(self, reader)->read;
    const uint64_t expected = word_of(self->key, writer, wrong.word);
    self->disputed_writer = writer;
    self->disputed_word = wrong.word;
    cpu_launch(on, read_again, self);
    bool stored_wrong = false;
    for (size_t thread = 0; thread < cpu_threads(on); thread++) {
        const uint64_t again = outbox_of(self, thread)->second_reading;
        stored_wrong = stored_wrong || (thread != reader && again == wrong.found);
    }
    if (stored_wrong) {
        return fault_of(writer, writer, "write", wrong, expected);
    }
    /* An old word means a late store as much as an early load. */
    const bool stale = wrong.found == word_of(self->previous_key, writer, wrong.word);
    const bool misread = outbox_of(self, reader)->second_reading != wrong.found;
    return !stale && (misread || cpu_threads(on) > 2)
               ? fault_of(reader, reader, "read", wrong, expected)
               : fault_of(writer, reader, "transfer", wrong, expected);
}

/* What a thread did alone comes first, since it may explain the rest. */
static integrity_fault find_fault(core_exchange *self)
{
    const size_t threads = cpu_threads(self->outboxes.on);
    for (size_t thread = 0; thread < threads; thread++) {
        const outbox *own = outbox_of(self, thread);
        if (own->replaced.count > 0) {
            return fault_of(thread, thread, "write", own->replaced,
                            word_of(self->previous_key, thread, own->replaced.word));
        }
        if (own->published != MESSAGES) {
            return fault_of(thread, thread, "count", (wrong_words){1, .found = own->published},
                            MESSAGES);
        }
    }
    for (size_t reader = 0; reader < threads; reader++) {
        if (outbox_of(self, reader)->read.count > 0) {
            return place_wrong_reading(self, reader);
        }
    }
    for (size_t reader = 0; reader < threads; reader++) {
        const uint64_t handled = outbox_of(self, writer_for(self, reader))->handled;
        if (handled != 2 * MESSAGES) {
            return fault_of(writer_for(self, reader), reader, "count",
                            (wrong_words){1, .found = handled}, 2 * MESSAGES);
        }
    }
    return (integrity_fault){0};
}

integrity_fault core_exchange_run(core_exchange *self, uint64_t seed)
{
    device *on = self->outboxes.on;
    const size_t others = cpu_threads(on) - 1;
    random_source source = {seed};
    const uint64_t key = random_next(&source) | 1;
    self->previous_key = self->key;
    /* In a replay the seed repeats, and a lost store must still show. */
    self->key = key == self->previous_key ? key + 2 : key;
    self->distance = others > 0 ? 1 + random_next(&source) % others : 0;
    cpu_launch(on, start_thread, self);
    cpu_launch(on, write_and_follow, self);
    cpu_launch(on, read_rest, self);
    return find_fault(self);
}
