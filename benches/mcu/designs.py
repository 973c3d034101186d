"""Write one of the benchmark's networks, with seeded weights, and an example for it.

They have the shapes of networks that people run on chips. A count of instructions hardly depends on
the weights, so none is trained.

usage: designs.py NAME FOLDER
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

try:
    import numpy as np
    import onnx
    from onnx import TensorProto, helper, numpy_helper
    from safetensors.numpy import save_file
except ImportError as error:
    sys.exit(f"{error}: pip install numpy onnx safetensors, or measure only --network vowels")

CLASSES, SAMPLES = 10, 64


class Graph:
    """Each method adds some nodes, and returns the name of their result."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def constant(self, values: Any, kind: Any = np.float32) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(values, kind), name))
        return name

    def weights(self, *shape: int, spread: float = 0.1, mean: float = 0.0) -> str:
        return self.constant(self.random.normal(mean, spread, shape))

    def reshape(self, x: str, *shape: int) -> str:
        return self.node("Reshape", x, self.constant([1, *shape], np.int64))

    def transpose(self, x: str, *axes: int) -> str:
        return self.node("Transpose", x, perm=[0, *axes])

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        product = self.node("MatMul", x, self.weights(inputs, outputs, spread=inputs**-0.5))
        return self.node("Add", product, self.weights(outputs))

    def convolution(self, x: str, outputs: int, inputs: int, *window: int, **attributes: Any) -> str:
        weights = self.weights(outputs, inputs, *window, spread=float(inputs * np.prod(window) / 2) ** -0.5)
        return self.node("Conv", x, weights, self.weights(outputs), **attributes)

    def norm(self, x: str, width: int) -> str:
        return self.node("LayerNormalization", x, self.weights(width, mean=1.0), self.weights(width))

    def silu(self, x: str) -> str:
        return self.node("Mul", x, self.node("Sigmoid", x))

    def attention(self, x: str, width: int, heads: int) -> str:
        def part(*axes: int) -> str:
            return self.transpose(
                self.reshape(self.linear(x, width, width), -1, heads, width // heads), *axes
            )

        dots = self.node("MatMul", part(2, 1, 3), part(2, 3, 1))
        weights = self.node("Softmax", self.node("Mul", dots, self.constant((width // heads) ** -0.5)))
        joined = self.transpose(self.node("MatMul", weights, part(2, 1, 3)), 2, 1, 3)
        return self.linear(self.reshape(joined, -1, width), width, width)

    def feed_forward(self, x: str, width: int, activation: Callable[[str], str] | None = None) -> str:
        inner = self.linear(x, width, 2 * width)
        return self.linear(activation(inner) if activation else self.node("Gelu", inner), 2 * width, width)

    def block(self, x: str, width: int, heads: int) -> str:
        x = self.node("Add", x, self.attention(self.norm(x, width), width, heads))
        return self.node("Add", x, self.feed_forward(self.norm(x, width), width))

    def with_class_token(self, x: str, tokens: int, width: int) -> str:
        x = self.node("Concat", self.weights(1, 1, width), x, axis=1)
        return self.node("Add", x, self.weights(1, tokens + 1, width))

    def classify_first(self, x: str, width: int) -> str:
        first = self.node("Gather", x, self.constant(0, np.int64), axis=1)
        return self.linear(self.norm(first, width), width, CLASSES)

    def classify_mean(self, x: str, width: int) -> str:
        return self.linear(
            self.node("ReduceMean", x, self.constant([1], np.int64), keepdims=0), width, CLASSES
        )


def kwt(g: Graph) -> str:
    """A Keyword Transformer: a token for each frame, one head of 64, and norms after the sums."""
    x = g.with_class_token(g.linear("x", 10, 64), 49, 64)
    for _ in range(2):
        x = g.norm(g.node("Add", x, g.attention(x, 64, 1)), 64)
        x = g.norm(g.node("Add", x, g.feed_forward(x, 64)), 64)
    return g.classify_first(x, 64)


def vit(g: Graph) -> str:
    """A Vision Transformer: 25 patches of a colour picture, and heads of 12."""
    patches = g.reshape(g.convolution("x", 48, 3, 4, 4, strides=[4, 4]), 48, 25)
    x = g.with_class_token(g.transpose(patches, 2, 1), 25, 48)
    for _ in range(3):
        x = g.block(x, 48, 4)
    return g.classify_first(x, 48)


def conformer(g: Graph) -> str:
    """A Conformer: heads of 8 and a gated depthwise convolution, between two half feed-forward steps."""

    def half_step(x: str) -> str:
        return g.node("Add", x, g.node("Mul", g.feed_forward(g.norm(x, 32), 32, g.silu), g.constant(0.5)))

    x = g.linear("x", 12, 32)
    for _ in range(2):
        x = half_step(x)
        x = g.node("Add", x, g.attention(g.norm(x, 32), 32, 4))
        y = g.norm(x, 32)
        y = g.transpose(g.node("Mul", g.linear(y, 32, 32), g.node("Sigmoid", g.linear(y, 32, 32))), 2, 1)
        y = g.transpose(g.silu(g.convolution(y, 32, 1, 7, group=32, pads=[3, 3])), 2, 1)
        x = g.norm(half_step(g.node("Add", x, g.linear(y, 32, 32))), 32)
    return g.classify_mean(x, 32)


def convolutions(g: Graph) -> str:
    """Plain and separable convolutions of a spectrogram, with pooling, and then one block with heads of 4."""
    padded = {"pads": [1, 1, 1, 1]}
    x = g.node("Relu", g.convolution("x", 16, 1, 3, 3, **padded))
    x = g.node("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2])
    x = g.node("Relu", g.convolution(x, 32, 16, 3, 3, **padded))
    for stride in (1, 2):
        x = g.node("Relu", g.convolution(x, 32, 1, 3, 3, group=32, strides=[stride, stride], **padded))
        x = g.node("Relu", g.convolution(x, 32, 32, 1, 1))
    return g.classify_mean(g.block(g.transpose(g.reshape(x, 32, -1), 2, 1), 32, 8), 32)


# Each design, and the shape of one sample.
DESIGNS = {
    "kwt": (kwt, [49, 10]),
    "vit": (vit, [3, 20, 20]),
    "conformer": (conformer, [25, 12]),
    "convolutions": (convolutions, [1, 32, 12]),
}


def write(name: str, folder: Path) -> None:
    graph, (design, shape) = Graph(), DESIGNS[name]
    graph.nodes.append(helper.make_node("Identity", [design(graph)], ["y"]))
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, *shape])
    y = helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, CLASSES])
    whole = helper.make_graph(graph.nodes, name, [x], [y], graph.constants)
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(whole, opset_imports=[helper.make_opsetid("", 20)]), folder / "model.onnx")
    # Like real samples, each has a loudness of its own, and a pattern along every axis.
    samples = graph.random.normal(size=(SAMPLES, *shape)) / 2
    for axis in range(len(shape)):
        samples += graph.random.normal(
            size=(SAMPLES, *(n if at == axis else 1 for at, n in enumerate(shape)))
        )
    samples *= graph.random.uniform(0.1, 2, (SAMPLES, *[1] * len(shape)))
    save_file({"x": samples.astype(np.float32)}, folder / "example.safetensors")


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
