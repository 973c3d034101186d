"""The peers, each on one thread, with its inputs already in the layout that it wants."""

from typing import Any

import numpy as np
import onnx.helper
import onnxruntime
import torch

from .case import Array, Case, Contender

torch.set_num_threads(1)
torch.set_grad_enabled(False)


def contenders(case: Case) -> dict[str, Contender]:
    return {
        "PyTorch": pytorch(case),
        "ONNX Runtime Attention": onnx_attention(case),
        "ONNX Runtime MultiHeadAttention": onnx_multi_head(case),
    }


def pytorch(case: Case) -> Contender:
    q, k, v = (torch.from_numpy(array[None]) for array in case.inputs)
    attend, grouped = torch.nn.functional.scaled_dot_product_attention, case.heads != case.kv_heads

    def call() -> Any:
        return attend(q, k, v, is_causal=case.causal, enable_gqa=grouped)

    return Contender(call, lambda: call()[0].numpy())


def onnx_attention(case: Case) -> Contender:
    node = onnx.helper.make_node("Attention", ["q", "k", "v"], ["y"], is_causal=int(case.causal))
    bound = session(node, [array[None] for array in case.inputs])
    return Contender(bound.call, lambda: bound.output()[0])


def onnx_multi_head(case: Case) -> Contender:
    """It has no grouped queries, so it gets each key-value head repeated."""
    q, k, v = case.inputs
    attributes: dict[str, Any] = {"num_heads": case.heads, "unidirectional": int(case.causal)}
    node = onnx.helper.make_node(
        "MultiHeadAttention", ["q", "k", "v"], ["y"], domain="com.microsoft", **attributes
    )
    joined = np.ascontiguousarray(q.swapaxes(0, 1)).reshape(1, case.queries, -1)
    bound = session(node, [joined, *(a.repeat(case.heads // case.kv_heads, 0)[None] for a in (k, v))])
    return Contender(bound.call, lambda: bound.output().reshape(case.queries, case.heads, -1).swapaxes(0, 1))


def session(node: Any, inputs: list[Array]) -> Contender:
    """One operator, with its inputs and output bound so that a call copies nothing."""
    output = np.zeros_like(inputs[0])
    named = dict(zip("qkvy", [*inputs, output], strict=True))
    info = [onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, a.shape) for n, a in named.items()]
    opsets = [onnx.helper.make_opsetid("", 23), onnx.helper.make_opsetid("com.microsoft", 1)]
    graph = onnx.helper.make_graph([node], "attention", info[:3], info[3:])
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=11)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    runner = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    binding = runner.io_binding()
    for name, array in named.items():
        bind = binding.bind_ortvalue_output if array is output else binding.bind_ortvalue_input
        bind(name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
    return Contender(lambda: runner.run_with_iobinding(binding), lambda: named["y"])
