/* The small layers of a network. Tensors are in the network's type, and arithmetic is in fp32.
 *
 * With no barrier, a layer that needs a sum over each row takes two kernels: one leaves SLICES
 * partial sums for the row, and in the other each element's thread adds those up. */

enum { SLICES = 16 };

/* As activation in nets/network.h. */
enum { NO_ACTIVATION, RELU, GELU, GELU_TANH, TANH };

/* Each row of `to` is the start of one of `from`, or one of those and then zeros. */
KERNEL convert(GLOBAL u8 *to, u64 to_type, u64 to_length, GLOBAL const u8 *from, u64 from_type,
               u64 from_length, u64 count)
{
    for (u64 i = THREAD; i < count; i += THREADS) {
        const u64 row = to_length == from_length ? 0 : i / to_length;
        const u64 column = i - row * to_length;
        const bool there = to_length <= from_length || column < from_length;
        put(to, to_type, i, there ? get(from, from_type, row * from_length + column) : 0.0f);
    }
}

/* `table` has the tokens and then the positions. */
KERNEL embed(GLOBAL u8 *to, u64 type, u64 count, u64 channels, u64 sequence, u64 vocabulary,
             GLOBAL const float *tokens, GLOBAL const float *table, GLOBAL const float *bias)
{
    for (u64 i = THREAD; i < count; i += THREADS) {
        const u64 row = i / channels;
        const u64 channel = i - row * channels;
        put(to, type, i,
            table[(u64)tokens[row] * channels + channel] + bias[channel] +
                table[(vocabulary + row % sequence) * channels + channel]);
    }
}

/* Adds a bias, where there are `channels`, and applies an activation. */
KERNEL finish(GLOBAL u8 *tensor, u64 type, u64 count, u64 activation, u64 channels,
              GLOBAL const u8 *bias)
{
    for (u64 i = THREAD; i < count; i += THREADS) {
        float x = get(tensor, type, i) + (channels ? get(bias, type, i % channels) : 0.0f);
        if (activation == RELU) {
            x = x < 0 ? 0 : x;
        } else if (activation == GELU) {
            x = 0.5f * x * (1 + erf(0.70710678f * x));
        } else if (activation == GELU_TANH) {
            x = 0.5f * x * (1 + tanh(0.79788456f * (x + 0.044715f * x * x * x)));
        } else if (activation == TANH) {
            x = tanh(x);
        }
        put(tensor, type, i, x);
    }
}

/* On square images. */
KERNEL max_pool(GLOBAL u8 *to, GLOBAL const u8 *from, u64 type, u64 count, u64 channels,
                u64 in_side, u64 out_side, u64 window, u64 stride)
{
    for (u64 i = THREAD; i < count; i += THREADS) {
        const u32 place = (u32)(i / channels);
        const u32 image = place / (u32)(out_side * out_side);
        const u64 top = place / (u32)out_side % (u32)out_side * stride - window / 2;
        const u64 left = place % (u32)out_side * stride - window / 2;
        const u64 channel = i - place * channels;
        float most = -3.4e38f;
        for (u64 y = top; y != top + window; y++) {
            for (u64 x = left; x != left + window; x++) {
                if (y < in_side && x < in_side) {
                    most =
                        fmax(most, get(from, type,
                                       ((image * in_side + y) * in_side + x) * channels + channel));
                }
            }
        }
        put(to, type, i, most);
    }
}

KERNEL average_pool(GLOBAL u8 *to, GLOBAL const u8 *from, u64 type, u64 count, u64 channels,
                    u64 area)
{
    for (u64 i = THREAD; i < count; i += THREADS) {
        const u64 first = i / channels * area * channels + i % channels;
        float sum = 0;
        for (u64 place = 0; place < area; place++) {
            sum += get(from, type, first + place * channels);
        }
        put(to, type, i, sum / (float)area);
    }
}

/* Each slice's sum, and its sum of squares. */
KERNEL norm_sums(GLOBAL float *sums, GLOBAL const u8 *from, u64 type, u64 rows, u64 channels)
{
    for (u64 i = THREAD; i < rows * SLICES; i += THREADS) {
        float sum = 0;
        float squares = 0;
        for (u64 channel = i % SLICES; channel < channels; channel += SLICES) {
            const float x = get(from, type, i / SLICES * channels + channel);
            sum += x;
            squares += x * x;
        }
        sums[2 * i] = sum;
        sums[2 * i + 1] = squares;
    }
}

KERNEL layer_norm(GLOBAL u8 *to, GLOBAL const u8 *from, u64 type, u64 count, u64 channels,
                  u64 epsilon_bits, GLOBAL const float *sums, GLOBAL const float *scale,
                  GLOBAL const float *shift)
{
    for (u64 i = THREAD; i < count; i += THREADS) {
        const u64 row = i / channels;
        const u64 channel = i - row * channels;
        float sum = 0;
        float squares = 0;
        for (u64 slice = row * SLICES; slice < (row + 1) * SLICES; slice++) {
            sum += sums[2 * slice];
            squares += sums[2 * slice + 1];
        }
        const float mean = sum / (float)channels;
        const float variance = fmax(0.0f, squares / (float)channels - mean * mean);
        put(to, type, i,
            (get(from, type, i) - mean) / sqrt(variance + as_float((u32)epsilon_bits)) *
                    scale[channel] +
                shift[channel]);
    }
}

/* Each slice's highest score, and its sum of powers under that. Rows are `stride` apart. */
KERNEL softmax_sums(GLOBAL float *sums, GLOBAL const u8 *scores, u64 type, u64 rows, u64 length,
                    u64 stride)
{
    for (u64 i = THREAD; i < rows * SLICES; i += THREADS) {
        const u64 start = i / SLICES * stride;
        float highest = -3.4e38f;
        float sum = 0;
        for (u64 column = i % SLICES; column < length; column += SLICES) {
            highest = fmax(highest, get(scores, type, start + column));
        }
        for (u64 column = i % SLICES; column < length; column += SLICES) {
            sum += exp(get(scores, type, start + column) - highest);
        }
        sums[2 * i] = highest;
        sums[2 * i + 1] = sum;
    }
}

/* In place, with the threads of softmax_sums. */
KERNEL softmax(GLOBAL u8 *scores, GLOBAL const float *sums, u64 type, u64 rows, u64 length,
               u64 stride)
{
    for (u64 i = THREAD; i < rows * SLICES; i += THREADS) {
        GLOBAL const float *own = sums + 2 * (i - i % SLICES);
        float highest = own[0];
        float total = 0;
        for (int slice = 1; slice < SLICES; slice++) {
            highest = fmax(highest, own[2 * slice]);
        }
        for (int slice = 0; slice < SLICES; slice++) {
            total += own[2 * slice + 1] * exp(own[2 * slice] - highest);
        }
        for (u64 column = i % SLICES; column < length; column += SLICES) {
            const u64 index = i / SLICES * stride + column;
            put(scores, type, index, exp(get(scores, type, index) - highest) / total);
        }
    }
}
