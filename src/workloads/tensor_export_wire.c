/* The tensor index, as the contender protocol has it. See docs/versus.md. */
#include "workloads/tensor_export.h"

SCHEMA(exported_tensor, FIELD(exported_tensor, name, NULL, 0),
       FIELD(exported_tensor, shape, "shape", FIELD_ALWAYS),
       FIELD(exported_tensor, offset, "offset", FIELD_ALWAYS),
       FIELD(exported_tensor, storage, "storage", 0));

SCHEMA(exported_layer, FIELD(exported_layer, name, "name", FIELD_ALWAYS),
       FIELD(exported_layer, kind, "kind", FIELD_ALWAYS),
       FIELD(exported_layer, from, "from", FIELD_ALWAYS),
       FIELD(exported_layer, to, "to", FIELD_ALWAYS),
       FIELD(exported_layer, channels, "channels", FIELD_ALWAYS),
       FIELD(exported_layer, window, "window", FIELD_ALWAYS),
       FIELD(exported_layer, stride, "stride", FIELD_ALWAYS),
       FIELD(exported_layer, sequence, "sequence", FIELD_ALWAYS),
       FIELD(exported_layer, accumulates, "accumulates", FIELD_ALWAYS),
       FIELD(exported_layer, activation, "activation", FIELD_ALWAYS),
       FIELD(exported_layer, output, "output", FIELD_ALWAYS),
       FIELD(exported_layer, head_channels, "head_channels", FIELD_ALWAYS),
       FIELD(exported_layer, vocabulary, "vocabulary", FIELD_ALWAYS),
       FIELD(exported_layer, epsilon, "epsilon", FIELD_ALWAYS));

SCHEMA(tensor_index, FIELD(tensor_index, storage, "storage", 0),
       LIST_FIELD(tensor_index, tensors, "tensors", FIELD_ALWAYS | FIELD_KEYED, exported_tensor),
       LIST_FIELD(tensor_index, layers, "layers", FIELD_ALWAYS, exported_layer),
       FIELD(tensor_index, config, "config", 0));
