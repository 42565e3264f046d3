/* Uses the installed library by itself, and prints how often it allocates once it is set up. */
#include <stdatomic.h>
#include <stdio.h>
#include <truepeak/compress.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
void *malloc(size_t bytes);
void *calloc(size_t count, size_t bytes);
void *memalign(size_t alignment, size_t bytes);

static atomic_int allocations;

void *malloc(size_t bytes)
{
    allocations++;
    return __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    allocations++;
    return __libc_calloc(count, bytes);
}

void *memalign(size_t alignment, size_t bytes)
{
    allocations++;
    return __libc_memalign(alignment, bytes);
}

enum { COUNT = 100000 };

static float values[COUNT], payload[2 * COUNT];

int main(void)
{
    int in_set_up = 0;
    int later = 0;
    int failures = 0;
    for (truepeak_method method = TRUEPEAK_NONE; truepeak_method_name(method); method++) {
        truepeak_settings settings = truepeak_default_settings(method);
        truepeak_codec *codec = NULL;
        settings.threads = 2 + method % 3;
        settings.feedback = true;
        settings.warmup_steps = 1;
        allocations = 0;
        failures += truepeak_codec_create(&settings, COUNT, &codec) != TRUEPEAK_OK;
        in_set_up += atomic_exchange(&allocations, 0);
        for (int step = 0; step < 3; step++) {
            size_t bytes = 0;
            values[step] = 1;
            failures += truepeak_encode(codec, values, COUNT, payload, sizeof payload, &bytes) != 0;
            failures += truepeak_decode_add(codec, payload, bytes, 0.5F, values, COUNT) != 0;
            failures += truepeak_state_save(codec, payload, sizeof payload, &bytes) != 0;
            failures += truepeak_state_restore(codec, payload, bytes) != 0;
        }
        later += allocations;
        truepeak_codec_destroy(codec);
    }
    printf("%d %d %d\n", in_set_up > 0, later, failures);
    return 0;
}
