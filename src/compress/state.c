/* Saves and restores a codec's state. The body is the step in 64 bits, the residual if the depth is
 * 1, and as many carried values as the width says. */
#include "compress/codec.h"

enum { STEP_WORDS = 2 };

static size_t state_words(size_t count, bool owes, size_t carried_count)
{
    return STEP_WORDS + (owes ? count : 0) + carried_count;
}

size_t truepeak_state_capacity(const truepeak_codec *codec)
{
    return sizeof(header) +
           state_words(codec->count, codec->now.residual != NULL, codec->carried_count) *
               sizeof(word);
}

truepeak_status truepeak_state_save(const truepeak_codec *codec, void *state, size_t capacity,
                                    size_t *state_bytes)
{
    const codec_state *now = &codec->now;
    const size_t words = state_words(codec->count, now->owes, codec->carried_count);
    header *head = state;
    *state_bytes = 0;
    if (!state || (uintptr_t)state % sizeof(word) != 0) {
        return TRUEPEAK_BAD_ARGUMENT;
    }
    if (capacity < truepeak_state_capacity(codec)) {
        return TRUEPEAK_NO_ROOM;
    }
    *head = (header){.magic = STATE_MAGIC,
                     .version = FORMAT_VERSION,
                     .method = (uint8_t)codec->settings.method,
                     .depth = now->owes,
                     .count = (uint32_t)codec->count,
                     .width = (uint32_t)codec->carried_count,
                     .bytes = sizeof *head + words * sizeof(word)};
    memcpy(head->body, &now->step, sizeof now->step);
    if (now->owes) {
        memcpy(head->body + STEP_WORDS, now->residual, codec->count * sizeof(float));
    }
    memcpy(head->body + words - head->width, now->carried, head->width * sizeof(float));
    truepeak_seal(head, truepeak_body_checksum(&codec->team, head));
    *state_bytes = head->bytes;
    return TRUEPEAK_OK;
}

truepeak_status truepeak_state_restore(truepeak_codec *codec, const void *state, size_t state_bytes)
{
    const truepeak_status status = truepeak_check_header(state, state_bytes, STATE_MAGIC);
    const header *head = state;
    codec_state *now = &codec->now;
    if (status != TRUEPEAK_OK) {
        return status;
    }
    if (body_words(head) != state_words(head->count, head->depth, head->width) ||
        !truepeak_seal_holds(head, truepeak_body_checksum(&codec->team, head))) {
        return TRUEPEAK_CORRUPT;
    }
    if (head->count != codec->count) {
        return TRUEPEAK_SIZE_CHANGED;
    }
    /* A codec with no feedback would lose the residual. */
    if (head->depth && !now->residual) {
        return TRUEPEAK_NO_ROOM;
    }
    codec->can_take_back = false;
    memcpy(&now->step, head->body, sizeof now->step);
    now->owes = head->depth != 0;
    if (now->owes) {
        memcpy(now->residual, head->body + STEP_WORDS, codec->count * sizeof(float));
    }
    if (head->width == codec->carried_count) {
        memcpy(now->carried, head->body + body_words(head) - head->width,
               head->width * sizeof(float));
    } else {
        memset(now->carried, 0, codec->carried_count * sizeof(float));
    }
    return TRUEPEAK_OK;
}
