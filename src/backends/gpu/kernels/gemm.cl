/* Making a GEMM's operands, and the sums that check its product. */

#ifdef HAS_FP64
typedef double wide;
#else
typedef float wide;
#endif

/* SplitMix64, as in util/random.h. */
FUNCTION u64 random_bits(u64 seed, u64 index)
{
    u64 bits = seed + (index + 1) * 0x9e3779b97f4a7c15UL;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9UL;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebUL;
    return bits ^ (bits >> 31);
}

FUNCTION void store(GLOBAL u8 *matrix, u64 type, u64 index, wide value)
{
    if (type == FP64) {
        ((GLOBAL wide *)matrix)[index] = value;
    } else if (type == BF16) {
        ((GLOBAL u16 *)matrix)[index] = (u16)(as_uint((float)value) >> 16);
    } else if (type == FP16) {
        ((GLOBAL u16 *)matrix)[index] = (u16)to_small_float((float)value, 5, 10);
    } else if (type == FP8) {
        matrix[index] = (u8)to_small_float((float)value, 4, 3);
    } else if (type == INT8) {
        matrix[index] = (u8)(int)value;
    } else {
        ((GLOBAL float *)matrix)[index] = (float)value;
    }
}

FUNCTION wide load(GLOBAL const u8 *matrix, u64 type, u64 index)
{
    if (type == FP64) {
        return ((GLOBAL const wide *)matrix)[index];
    }
    if (type == BF16) {
        return as_float((u32)((GLOBAL const u16 *)matrix)[index] << 16);
    }
    if (type == FP16) {
        return from_small_float(((GLOBAL const u16 *)matrix)[index], 5, 10);
    }
    if (type == FP8) {
        return from_small_float(matrix[index], 4, 3);
    }
    if (type == INT8) {
        return (wide)((int)(matrix[index] ^ 0x80U) - 0x80);
    }
    return type == INT32 ? (wide)((GLOBAL const int *)matrix)[index]
                         : (wide)((GLOBAL const float *)matrix)[index];
}

/* A random normal with every bit of the type in use; for int8, 32 times that, within a byte. */
KERNEL fill_normal(GLOBAL u8 *matrix, u64 type, u64 count, u64 seed)
{
    for (u64 i = THREAD; i < count; i += THREADS) {
        const u64 bits = random_bits(seed, i);
        const float radius = sqrt(-2.0f * log((float)((u32)(bits >> 41) + 1) / 8388608.0f));
        const float normal = radius * cos((float)((u32)bits >> 9) * (6.2831853f / 8388608.0f));
        const wide low_bits = (wide)(u32)(bits >> 9) / (wide)3.6028797e16f;
        const float byte = fmin(127.0f, fmax(-127.0f, 32.0f * normal));
        store(matrix, type, i, type == INT8 ? (wide)byte : (wide)normal * (1 + low_bits));
    }
}

/* -1, 0 and 1, of which about `density` in 65536 are not 0. */
KERNEL fill_integers(GLOBAL u8 *matrix, u64 type, u64 count, u64 seed, u64 density)
{
    for (u64 i = THREAD; i < count; i += THREADS) {
        const u64 bits = random_bits(seed, i);
        store(matrix, type, i, (bits & 0xffff) >= density ? 0 : 1 - 2 * (wide)(bits >> 63));
    }
}

/* A matrix times a vector. Each of the `lines` (rows, or with `across`, columns) is shared among
 * `slices` threads, and the host adds their sums. With `whole`, an element that is no whole number
 * spoils its sum, however small it is. */
KERNEL weigh(GLOBAL const u8 *matrix, u64 type, u64 lines, u64 length, u64 across, u64 slices,
             u64 whole, GLOBAL const wide *weights, GLOBAL wide *sums)
{
    /* Adjacent threads read adjacent elements either way. */
    const u64 line = across ? THREAD % lines : THREAD / slices;
    const u64 slice = across ? THREAD / lines : THREAD % slices;
    if (THREAD >= lines * slices) {
        return;
    }
    wide sum = 0;
    for (u64 i = slice; i < length; i += slices) {
        const wide value = load(matrix, type, across ? i * lines + line : line * length + i);
        sum += whole && value != rint(value) ? (wide)not_a_number() : value * weights[i];
    }
    sums[line * slices + slice] = sum;
}
