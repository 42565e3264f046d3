/* Payloads and states that are cut, damaged or forged, and those that version 1 wrote. */
#include "support.h"

#include "compress/method.h"

#include <sys/mman.h>

enum { PAGE = 4096, MUTATIONS = 1500 };

/* Memory that ends at a page which may not be touched, so that no sanitizer is needed. */
typedef struct {
    unsigned char *pages;
    size_t bytes;
} fenced;

static fenced fence(size_t bytes)
{
    fenced self = {NULL, parts_of(bytes, PAGE) * PAGE};
    self.pages = mmap(NULL, self.bytes + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(mprotect(self.pages + PAGE, self.bytes, PROT_READ | PROT_WRITE) == 0);
    return self;
}

static void *last_bytes(fenced self, size_t bytes)
{
    return self.pages + PAGE + self.bytes - parts_of(bytes, 4) * 4;
}

static size_t mutate(const sender *from, fenced room, random_source *source, unsigned char **copy)
{
    const size_t bytes = random_next(source) % 4 ? from->bytes : random_next(source) % from->bytes;
    *copy = memcpy(last_bytes(room, bytes), from->payload, bytes);
    for (size_t left = 1 + random_next(source) % 3; bytes == from->bytes && left > 0; left--) {
        const size_t reach = random_next(source) % 2 ? smaller(bytes, 48) : bytes;
        const uint64_t change = random_next(source);
        (*copy)[random_next(source) % reach] ^=
            (unsigned char)(change % 2 ? 1U << change / 2 % 8 : change >> 8);
    }
    return bytes;
}

static void forge_seal(unsigned char *copy, size_t bytes)
{
    header *head = (header *)copy;
    head->bytes = bytes;
    truepeak_seal(head, checksum_part(&truepeak_base_kernels, head, head->body, body_words(head)));
}

static void fuzz(truepeak_settings settings, size_t count, random_source *source)
{
    float *input = make_input(NORMAL, count, settings.seed);
    sender out = open_sender(&settings, count);
    EXPECT(send_step(&out, input) == TRUEPEAK_OK);
    const fenced room = fence(out.bytes);
    const fenced output = fence(count * sizeof(float));
    float *values = last_bytes(output, count * sizeof(float));
    for (size_t turn = 0; turn < (count > 5000 ? MUTATIONS / 20 : MUTATIONS); turn++) {
        trying("%s, %zu values, turn %zu", truepeak_method_name(settings.method), count, turn);
        unsigned char *copy = NULL;
        const size_t bytes = mutate(&out, room, source, &copy);
        if (bytes == out.bytes && same_bytes(copy, out.payload, bytes)) {
            continue;
        }
        memcpy(values, input, count * sizeof(float));
        const truepeak_status status = truepeak_decode(out.codec, copy, bytes, values, count);
        EXPECT(status == TRUEPEAK_CORRUPT || status == TRUEPEAK_TOO_NEW);
        EXPECT(same_bytes(values, input, count * sizeof(float)));
        if (bytes >= sizeof(header) && bytes % 4 == 0) {
            forge_seal(copy, bytes);
            EXPECT(truepeak_decode_add(out.codec, copy, bytes, 1, values, count) == TRUEPEAK_OK ||
                   same_bytes(values, input, count * sizeof(float)));
            truepeak_decode(out.codec, copy, bytes, values, count);
        }
    }
    munmap(room.pages, room.bytes + 2 * PAGE);
    munmap(output.pages, output.bytes + 2 * PAGE);
    close_sender(&out);
    free(input);
}

static void fuzz_state(random_source *source)
{
    truepeak_settings settings = truepeak_default_settings(TRUEPEAK_POWERSGD);
    settings.feedback = true;
    float *input = make_input(NORMAL, 300, 1);
    sender out = open_sender(&settings, 300);
    EXPECT(send_step(&out, input) == TRUEPEAK_OK);
    sender state = {.bytes = truepeak_state_capacity(out.codec)};
    state.payload = allocate(state.bytes, 1);
    EXPECT(truepeak_state_save(out.codec, state.payload, state.bytes, &state.bytes) == TRUEPEAK_OK);
    EXPECT(truepeak_decode(NULL, state.payload, state.bytes, input, 300) == TRUEPEAK_CORRUPT);
    const fenced room = fence(state.bytes);
    for (size_t turn = 0; turn < MUTATIONS; turn++) {
        unsigned char *copy = NULL;
        const size_t bytes = mutate(&state, room, source, &copy);
        EXPECT(truepeak_state_restore(out.codec, copy, bytes) != TRUEPEAK_OK ||
               same_bytes(copy, state.payload, state.bytes));
        if (bytes >= sizeof(header) && bytes % 4 == 0) {
            forge_seal(copy, bytes);
            truepeak_state_restore(out.codec, copy, bytes);
        }
    }
    close_sender(&state);
    close_sender(&out);
    free(input);
}

static sender read_sample(const char *name, const char *kind)
{
    enum { MOST_BYTES = 1 << 20 };
    char *path = format_string("%s/%s.%s", SAMPLES, name, kind);
    trying("%s", path);
    FILE *file = fopen(path, "rb");
    EXPECT(file != NULL);
    sender stored = {.payload = allocate(MOST_BYTES, 1)};
    stored.bytes = fread(stored.payload, 1, MOST_BYTES, file);
    fclose(file);
    free(path);
    return stored;
}

/* Each payload is the second step, with feedback, and each state is from before it. */
static void open_samples(truepeak_method method)
{
    sender stored = read_sample(truepeak_method_name(method), "payload");
    sender state = read_sample(truepeak_method_name(method), "state");
    truepeak_settings settings = truepeak_default_settings(method);
    EXPECT(truepeak_payload_describe(stored.payload, stored.bytes, &settings.method,
                                     &stored.count) == TRUEPEAK_OK);
    EXPECT(settings.method == method);
    settings.feedback = true;
    settings.bits = 5;
    settings.threshold = 2;
    sender out = open_sender(&settings, stored.count);
    float *input = make_input(NORMAL, stored.count, 2);
    EXPECT(truepeak_state_restore(out.codec, state.payload, state.bytes) == TRUEPEAK_OK);
    EXPECT(send_step(&out, input) == TRUEPEAK_OK);
    float *then = decoded_by(&stored);
    float *now = decoded_by(&out);
    EXPECT(relative_error(then, now, stored.count) < 1e-5);
    stored.payload[4]++;
    EXPECT(truepeak_decode(NULL, stored.payload, stored.bytes, now, stored.count) ==
           TRUEPEAK_TOO_NEW);
    free(then);
    free(now);
    free(input);
    close_sender(&out);
    close_sender(&state);
    close_sender(&stored);
}

int main(void)
{
    random_source source = {1};
    for (size_t which = 0; which < 4 * METHODS; which++) {
        truepeak_settings settings = random_settings((truepeak_method)(which / 4), &source);
        settings.form = which % 4 ? TRUEPEAK_FAST : TRUEPEAK_REFERENCE;
        settings.vectors = (truepeak_vectors)(which % 3);
        settings.threads = 2;
        fuzz(settings, (which % 4 == 3 ? 65536 : 1) + random_next(&source) % 700, &source);
    }
    fuzz_state(&source);
    for (truepeak_method method = 0; method <= TRUEPEAK_POWERSGD; method++) {
        open_samples(method);
    }
    return EXIT_SUCCESS;
}
