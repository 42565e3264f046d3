/* Reading and writing the tensors of networks, in global and in shared memory. It is put before
 * each of the other files, after numbers.cl. */

/* As in nets/decoder.h. */
enum { SCALE_GROUP = 32 };

/* It is finite, so that the difference of two is a number. */
#define LOWEST_SCORE (-3e38f)

FUNCTION u64 lesser(u64 a, u64 b)
{
    return a < b ? a : b;
}

FUNCTION float from_16_bits(u32 bits, u64 type)
{
    return type == BF16 ? as_float(bits << 16) : from_half((u16)bits);
}

/* Rounds to nearest, and a tie to even. */
FUNCTION u32 to_16_bits(float value, u64 type)
{
    const u32 bits = as_uint(value);
    if (type != BF16) {
        return to_half(value);
    }
    return (bits & 0x7fffffff) > 0x7f800000 ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* `type` is fp32, bf16 or fp16. */
FUNCTION float get(GLOBAL const u8 *tensor, u64 type, u64 index)
{
    return type == FP32 ? ((GLOBAL const float *)tensor)[index]
                        : from_16_bits(((GLOBAL const u16 *)tensor)[index], type);
}

FUNCTION void put(GLOBAL u8 *tensor, u64 type, u64 index, float value)
{
    if (type == FP32) {
        ((GLOBAL float *)tensor)[index] = value;
    } else {
        ((GLOBAL u16 *)tensor)[index] = (u16)to_16_bits(value, type);
    }
}

FUNCTION void from_item(uint4 item, float *four)
{
    four[0] = as_float(item.x);
    four[1] = as_float(item.y);
    four[2] = as_float(item.z);
    four[3] = as_float(item.w);
}

FUNCTION uint4 to_item(const float *four)
{
    uint4 item;
    item.x = as_uint(four[0]);
    item.y = as_uint(four[1]);
    item.z = as_uint(four[2]);
    item.w = as_uint(four[3]);
    return item;
}

/* These two move 16 bytes at a time, so `index` is a multiple of 8. */
FUNCTION void get_eight(GLOBAL const u8 *tensor, u64 type, u64 index, float *x)
{
    GLOBAL const uint4 *items = (GLOBAL const uint4 *)tensor;
    if (type == FP32) {
        from_item(items[index / 4], x);
        from_item(items[index / 4 + 1], x + 4);
        return;
    }
    const uint4 item = items[index / 8];
    const u32 words[4] = {item.x, item.y, item.z, item.w};
    UNROLLED (i, 4) {
        x[2 * i] = from_16_bits(words[i] & 0xffff, type);
        x[2 * i + 1] = from_16_bits(words[i] >> 16, type);
    }
}

FUNCTION void put_eight(GLOBAL u8 *tensor, u64 type, u64 index, const float *x)
{
    GLOBAL uint4 *items = (GLOBAL uint4 *)tensor;
    if (type == FP32) {
        items[index / 4] = to_item(x);
        items[index / 4 + 1] = to_item(x + 4);
        return;
    }
    uint4 item;
    item.x = to_16_bits(x[0], type) | to_16_bits(x[1], type) << 16;
    item.y = to_16_bits(x[2], type) | to_16_bits(x[3], type) << 16;
    item.z = to_16_bits(x[4], type) | to_16_bits(x[5], type) << 16;
    item.w = to_16_bits(x[6], type) | to_16_bits(x[7], type) << 16;
    items[index / 8] = item;
}

/* Four signed bytes. A GPU converts integers more slowly than its memory delivers them, so each is
 * made the last byte of 2^23, where it counts in ones. */
FUNCTION void from_bytes(u32 word, float *four)
{
    UNROLLED (i, 4) {
        four[i] = as_float(with_last_byte(0x4b000000U, word ^ 0x80808080U, i)) - 8388736.0f;
    }
}

/* Eight weights of any type. Only int8 has `scales`. */
FUNCTION void get_weights(GLOBAL const u8 *weights, GLOBAL const u16 *scales, u64 type, u64 index,
                          float *x)
{
    if (type != INT8) {
        get_eight(weights, type, index, x);
        return;
    }
    const u64 bytes = ((GLOBAL const u64 *)weights)[index / 8];
    const float scale = from_half(scales[index / SCALE_GROUP]);
    from_bytes((u32)bytes, x);
    from_bytes((u32)(bytes >> 32), x + 4);
    UNROLLED (i, 8) {
        x[i] *= scale;
    }
}

/* These two take an address that is a multiple of 16. */
BLOCK_FUNCTION void get_shared_four(LOCAL const float *from, float *four)
{
    from_item(*(LOCAL const uint4 *)from, four);
}

BLOCK_FUNCTION void put_shared_four(LOCAL float *to, const float *four)
{
    *(LOCAL uint4 *)to = to_item(four);
}

BLOCK_FUNCTION float sum_shared(LOCAL const float *terms, u32 count, u32 stride)
{
    float sum = 0;
    for (u32 i = 0; i < count; i++) {
        sum += terms[i * stride];
    }
    return sum;
}
