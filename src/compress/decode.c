/* Checks an untrusted payload, and decodes it. */
#include "compress/codec.h"

static thread_team team_for(const truepeak_codec *codec, size_t count)
{
    const truepeak_settings usual = truepeak_default_settings(TRUEPEAK_NONE);
    return truepeak_team(codec ? &codec->settings : &usual, count);
}

/* The checksum detects damage. The other checks keep decoding in bounds even if it was forged. */
static truepeak_status check_payload(const truepeak_codec *codec, const void *payload, size_t bytes)
{
    const truepeak_status status = truepeak_check_header(payload, bytes, PAYLOAD_MAGIC);
    if (status != TRUEPEAK_OK) {
        return status;
    }
    const header *head = payload;
    const thread_team team = team_for(codec, head->count);
    const method_form *form = truepeak_method_forms[head->method];
    if (head->count == 0 || !truepeak_seal_holds(head, truepeak_body_checksum(&team, head))) {
        return TRUEPEAK_CORRUPT;
    }
    if (head->flags != 0) {
        return head->flags == FLAG_NOT_FINITE ? TRUEPEAK_NOT_FINITE : TRUEPEAK_CORRUPT;
    }
    const bool sound =
        form->is_sound ? form->is_sound(&team, head) : body_words(head) == form->most_words(head);
    return sound ? TRUEPEAK_OK : TRUEPEAK_CORRUPT;
}

void truepeak_decode_trusted(const truepeak_codec *codec, const header *head, float factor,
                             bool add, float *values)
{
    const decoding job = {team_for(codec, head->count), head, values, factor, add};
    truepeak_method_forms[head->method]->decode[codec ? codec->settings.form : TRUEPEAK_FAST](&job);
}

static truepeak_status decode(const truepeak_codec *codec, const void *payload, size_t bytes,
                              float factor, bool add, float *values, size_t count)
{
    const truepeak_status status =
        values ? check_payload(codec, payload, bytes) : TRUEPEAK_BAD_ARGUMENT;
    if (status != TRUEPEAK_OK) {
        return status;
    }
    if (((const header *)payload)->count != count) {
        return TRUEPEAK_SIZE_CHANGED;
    }
    truepeak_decode_trusted(codec, payload, factor, add, values);
    return TRUEPEAK_OK;
}

truepeak_status truepeak_decode(const truepeak_codec *codec, const void *payload,
                                size_t payload_bytes, float *values, size_t count)
{
    return decode(codec, payload, payload_bytes, 1, false, values, count);
}

truepeak_status truepeak_decode_add(const truepeak_codec *codec, const void *payload,
                                    size_t payload_bytes, float factor, float *values, size_t count)
{
    return decode(codec, payload, payload_bytes, factor, true, values, count);
}

truepeak_status truepeak_payload_describe(const void *payload, size_t payload_bytes,
                                          truepeak_method *method, size_t *count)
{
    const truepeak_status status = check_payload(NULL, payload, payload_bytes);
    if (status == TRUEPEAK_OK || status == TRUEPEAK_NOT_FINITE) {
        const header *head = payload;
        *method = (truepeak_method)head->method;
        *count = head->count;
    }
    return status;
}
