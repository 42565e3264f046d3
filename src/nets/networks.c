/* The three networks. Layers are named as the public weight files name their tensors. */
#include "nets/network.h"
#include "util/alloc.h"

#include <stdio.h>

typedef struct {
    network made;
    tensor_shape slots[MOST_SLOTS]; /* the current shape of each */
    char prefix[LAYER_NAME_BYTES / 2];
} builder;

/* `added` needs only the members that its kind does not imply. `channels` is 0 for no change. */
static void add(builder *self, const char *name, size_t from, size_t to, size_t channels,
                layer added)
{
    added.from = from;
    added.to = to;
    added.window = added.window ? added.window : 1;
    added.stride = added.stride ? added.stride : 1;
    added.in = added.out = self->slots[from];
    added.out.height = (added.in.height - 1) / added.stride + 1;
    added.out.width = (added.in.width - 1) / added.stride + 1;
    added.out.channels = channels ? channels : added.in.channels;
    if (added.kind == LAYER_AVERAGE_POOL) {
        added.out.height = added.out.width = 1;
    } else if (added.kind == LAYER_ROWS) {
        added.out.height /= added.sequence;
    }
    snprintf(added.name, sizeof added.name, "%s%s", self->prefix, name);
    self->slots[to] = added.out;
    self->made.layers = grow(self->made.layers, self->made.count, sizeof added);
    self->made.layers[self->made.count++] = added;
}

static layer convolution(size_t window, size_t stride, activation after)
{
    return (layer){LAYER_CONVOLUTION, .window = window, .stride = stride, .activation = after,
                   .stored = STORED_WITH_NORM};
}

/* Version 1.5: a block that shrinks the image does so in its 3 x 3 layer. */
network resnet50_network(size_t batch)
{
    enum { TRUNK = 1, OTHER_TRUNK, NARROW, NARROWER };
    static const size_t blocks[] = {3, 4, 6, 3};
    builder self = {{"resnet50"}, {{batch, 224, 224, 3}}};
    size_t trunk = TRUNK;
    add(&self, "embedder.embedder", INPUT_SLOT, OTHER_TRUNK, 64,
        convolution(7, 2, ACTIVATION_RELU));
    add(&self, "embedder.pooler", OTHER_TRUNK, trunk, 0,
        (layer){LAYER_MAX_POOL, .window = 3, .stride = 2});
    for (size_t stage = 0; stage < COUNT_OF(blocks); stage++) {
        for (size_t block = 0; block < blocks[stage]; block++) {
            const size_t width = (size_t)64 << stage;
            const size_t stride = stage > 0 && block == 0 ? 2 : 1;
            layer widen = convolution(1, 1, ACTIVATION_RELU);
            widen.accumulates = true;
            snprintf(self.prefix, sizeof self.prefix, "encoder.stages.%d.layers.%d.", (int)stage,
                     (int)block);
            add(&self, "layer.0", trunk, NARROW, width, convolution(1, 1, ACTIVATION_RELU));
            add(&self, "layer.1", NARROW, NARROWER, width, convolution(3, stride, ACTIVATION_RELU));
            if (block == 0) {
                const size_t next = TRUNK + OTHER_TRUNK - trunk;
                add(&self, "shortcut", trunk, next, 4 * width,
                    convolution(1, stride, ACTIVATION_NONE));
                trunk = next;
            }
            add(&self, "layer.2", NARROWER, trunk, 4 * width, widen);
        }
    }
    self.prefix[0] = '\0';
    add(&self, "pooler", trunk, NARROW, 0, (layer){LAYER_AVERAGE_POOL});
    add(&self, "classifier.1", NARROW, NARROWER, 1000,
        (layer){LAYER_DENSE, .output_name = "logits"});
    return self.made;
}

network bert_network(size_t batch, size_t sequence)
{
    enum { STATE = 1, OTHER_STATE, WIDE, CONTEXT, BLOCKS = 12, CHANNELS = 768 };
    const layer sum = {LAYER_DENSE, .accumulates = true};
    builder self = {{"bert"}, {{1, batch * sequence, 1, 1}}};
    add(&self, "embeddings", INPUT_SLOT, OTHER_STATE, CHANNELS,
        (layer){LAYER_EMBEDDING, .sequence = sequence});
    add(&self, "embeddings.LayerNorm", OTHER_STATE, STATE, 0, (layer){LAYER_NORM});
    for (int block = 0; block < BLOCKS; block++) {
        snprintf(self.prefix, sizeof self.prefix, "encoder.layer.%d.", block);
        add(&self, "attention.self", STATE, WIDE, 3 * CHANNELS,
            (layer){LAYER_DENSE, .stored = STORED_AS_THREE});
        add(&self, "attention.context", WIDE, CONTEXT, CHANNELS,
            (layer){LAYER_ATTENTION, .sequence = sequence});
        add(&self, "attention.output.dense", CONTEXT, STATE, CHANNELS, sum);
        add(&self, "attention.output.LayerNorm", STATE, OTHER_STATE, 0, (layer){LAYER_NORM});
        add(&self, "intermediate.dense", OTHER_STATE, WIDE, 4 * CHANNELS,
            (layer){LAYER_DENSE, .activation = ACTIVATION_GELU});
        add(&self, "output.dense", WIDE, OTHER_STATE, CHANNELS, sum);
        add(&self, "output.LayerNorm", OTHER_STATE, STATE, 0,
            (layer){LAYER_NORM, .output_name = block + 1 == BLOCKS ? "last_hidden_state" : NULL});
    }
    self.prefix[0] = '\0';
    add(&self, "pooler.first_token", STATE, CONTEXT, 0, (layer){LAYER_ROWS, .sequence = sequence});
    add(&self, "pooler.dense", CONTEXT, OTHER_STATE, CHANNELS,
        (layer){LAYER_DENSE, .activation = ACTIVATION_TANH, .output_name = "pooler_output"});
    return self.made;
}

network mlp_network(size_t batch, size_t inputs, size_t hidden, size_t outputs)
{
    enum { FIRST = 1, SECOND, SUM };
    const layer with_gelu = {LAYER_DENSE, .activation = ACTIVATION_GELU_TANH};
    builder self = {{"mlp"}, {{1, batch, 1, inputs}}};
    add(&self, "fc1", INPUT_SLOT, FIRST, hidden, with_gelu);
    add(&self, "fc2", FIRST, SECOND, hidden, with_gelu);
    add(&self, "projection", INPUT_SLOT, SUM, outputs,
        inputs == outputs ? (layer){LAYER_ROWS, .sequence = 1}
                          : (layer){LAYER_DENSE, .stored = STORED_UNBIASED});
    add(&self, "fc3", SECOND, SUM, outputs,
        (layer){LAYER_DENSE, .accumulates = true, .output_name = "output"});
    return self.made;
}
