"""A job as an ONNX model, in the operators that an export from PyTorch has."""

import math
from typing import Any

import numpy
import onnx

from race import Job

OPSET, IR_VERSION = 20, 9
ACTIVATIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "relu": ("Relu", {}),
    "gelu": ("Gelu", {}),
    "gelu_tanh": ("Gelu", {"approximate": "tanh"}),
    "tanh": ("Tanh", {}),
}


class Graph:
    def __init__(self, job: Job, element: str) -> None:
        self.job, self.element = job, element
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"value{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, values: Any, element: str = "int64") -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(numpy.asarray(values, element), name))
        return name

    def load(self, name: str) -> Any:
        """ONNX has images and filters with their channels before their height."""
        array = self.job.tensor(name)
        return numpy.ascontiguousarray(array.transpose(0, 3, 1, 2)) if array.ndim == 4 else array

    def parameters(self, layer: dict[str, Any]) -> list[str]:
        names = [layer["name"] + ending for ending in (".weight", ".bias")]
        return [self.constant(self.load(n), self.element) for n in names if n in self.job.tensors]

    def reshape(self, x: str, *shape: int) -> str:
        return self.add("Reshape", x, self.constant(shape))

    def embed(self, x: str, layer: dict[str, Any]) -> str:
        table, bias = self.load(layer["name"] + ".weight"), self.load(layer["name"] + ".bias")
        positions = table[layer["vocabulary"] :][: layer["sequence"]] + bias
        ids = self.reshape(x, -1, layer["sequence"])
        tokens = self.add("Gather", self.constant(table, self.element), ids)
        placed = self.add("Add", tokens, self.constant(positions, self.element))
        return self.reshape(placed, -1, layer["channels"])

    def attend(self, x: str, layer: dict[str, Any]) -> str:
        width = layer["head_channels"]
        parts = self.reshape(x, -1, layer["sequence"], 3, layer["channels"] // width, width)
        query, key, value = (
            self.add("Transpose", self.add("Gather", parts, self.constant(i), axis=2), perm=order)
            for i, order in enumerate(([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]))
        )
        scale = self.constant(1 / math.sqrt(width), self.element)
        shares = self.add("Softmax", self.add("Mul", self.add("MatMul", query, key), scale))
        mixed = self.add("Transpose", self.add("MatMul", shares, value), perm=[0, 2, 1, 3])
        return self.reshape(mixed, -1, layer["channels"])

    def apply(self, x: str, layer: dict[str, Any]) -> str:
        kind, size = layer["kind"], layer["window"]
        window = {"kernel_shape": [size] * 2, "strides": [layer["stride"]] * 2}
        window["pads"] = [size // 2] * 4
        if kind == "dense":
            return self.add("Gemm", x, *self.parameters(layer), transB=1)
        if kind == "convolution":
            return self.add("Conv", x, *self.parameters(layer), **window)
        if kind == "max_pool":
            return self.add("MaxPool", x, **window)
        if kind == "average_pool":
            return self.add("Flatten", self.add("GlobalAveragePool", x))
        if kind == "norm":
            epsilon = layer["epsilon"]
            return self.add("LayerNormalization", x, *self.parameters(layer), epsilon=epsilon)
        if kind in ("embedding", "attention"):
            return self.embed(x, layer) if kind == "embedding" else self.attend(x, layer)
        if layer["sequence"] == 1:
            return x
        rows = self.reshape(x, -1, layer["sequence"], layer["channels"])
        return self.add("Gather", rows, self.constant(0), axis=1)

    def add_network(self) -> list[str]:
        slots, outputs = {0: "input"}, []
        for layer in self.job.layers:
            y = self.apply(slots[layer["from"]], layer)
            if layer["accumulates"]:
                y = self.add("Add", y, slots[layer["to"]])
            if layer["activation"]:
                operator, attributes = ACTIVATIONS[layer["activation"]]
                y = self.add(operator, y, **attributes)
            slots[layer["to"]] = y
            if layer["output"]:
                outputs.append(y)
        return outputs


def build(job: Job, element: str) -> tuple[bytes, dict[str, Any]]:
    """The model and its inputs. A product's operands are both inputs: neither is packed ahead."""
    graph = Graph(job, element)
    if job.workload == "gemm":
        inputs = {name: graph.load(name).astype(element, copy=False) for name in "ab"}
        outputs = [graph.add("MatMulInteger" if element == "int8" else "MatMul", "a", "b")]
    else:
        tokens = job.layers[0]["kind"] == "embedding"
        inputs = {"input": graph.load("input").astype("int64" if tokens else element)}
        outputs = graph.add_network()
    helper = onnx.helper
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(each.dtype), each.shape)
        for name, each in inputs.items()
    ]
    results = [helper.make_empty_tensor_value_info(name) for name in outputs]
    model = helper.make_model(
        helper.make_graph(graph.nodes, job.workload, declared, results, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
    )
    return model.SerializeToString(), inputs
