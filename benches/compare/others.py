"""The peers, each on one thread, with its inputs already in the layout that it wants."""

import sys
from functools import partial
from typing import Any

import numpy as np
import onnx.helper
import onnxruntime
import torch
from numpy.typing import NDArray

from .case import Array, Case, Contender

# Importing OpenVINO's converter reports to Intel. The runtime does without one that cannot be imported.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
import openvino  # noqa: E402
import openvino.opset13  # noqa: E402

torch.set_num_threads(1)
torch.set_grad_enabled(False)


def contenders(case: Case) -> dict[str, Contender]:
    return {
        "PyTorch": pytorch(case),
        "ONNX Runtime Attention": onnx_attention(case),
        "ONNX Runtime MultiHeadAttention": onnx_multi_head(case),
        "OpenVINO": open_vino(case),
    }


def pytorch(case: Case) -> Contender:
    q, k, v = (torch.from_numpy(array[None]) for array in case.inputs)
    mask = None if case.peers_mask is None else torch.from_numpy(as_bias(case.peers_mask)[None])
    attend, grouped = torch.nn.functional.scaled_dot_product_attention, case.heads != case.kv_heads
    causal = case.is_plainly_causal

    def call() -> Any:
        return attend(q, k, v, mask, is_causal=causal, enable_gqa=grouped)

    return Contender(call, lambda: call()[0].numpy())


def onnx_attention(case: Case) -> Contender:
    inputs = {name: array[None] for name, array in zip("qkv", case.inputs, strict=True)} | onnx_mask(case)
    node = onnx.helper.make_node("Attention", list(inputs), ["y"], is_causal=int(case.is_plainly_causal))
    bound = session(node, inputs)
    return Contender(bound.call, lambda: bound.output()[0])


def onnx_multi_head(case: Case) -> Contender:
    """It has no grouped queries, so it gets each key-value head repeated."""
    q, k, v = case.inputs
    k, v = (array.repeat(case.heads // case.kv_heads, 0)[None] for array in (k, v))
    joined, mask = np.ascontiguousarray(q.swapaxes(0, 1)).reshape(1, case.queries, -1), onnx_mask(case)
    attributes: dict[str, Any] = {"num_heads": case.heads, "unidirectional": int(case.is_plainly_causal)}
    names = ["q", "k", "v", *(["", "", "mask"] if mask else [])]
    node = onnx.helper.make_node("MultiHeadAttention", names, ["y"], domain="com.microsoft", **attributes)
    bound = session(node, {"q": joined, "k": k, "v": v} | mask)
    return Contender(bound.call, lambda: bound.output().reshape(case.queries, case.heads, -1).swapaxes(0, 1))


def open_vino(case: Case) -> Contender:
    """Its operator has no grouped queries either. It would compute in bf16 where a processor has that."""
    q, k, v = case.inputs
    k, v = (array.repeat(case.heads // case.kv_heads, 0) for array in (k, v))
    inputs = [q[None], k[None], v[None], *onnx_mask(case).values()]
    nodes = [openvino.opset13.parameter(array.shape, np.float32) for array in inputs]
    attention = openvino.opset13.scaled_dot_product_attention(*nodes, causal=case.is_plainly_causal)
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    model = openvino.Core().compile_model(openvino.Model([attention], nodes), "CPU", settings)
    request = model.create_infer_request()
    for index, array in enumerate(inputs):
        request.get_input_tensor(index).data[...] = array
    return Contender(partial(request.infer, share_outputs=True), lambda: request.get_output_tensor().data[0])


def as_bias(mask: NDArray[Any]) -> Array:
    """The peers would turn a boolean mask into this at every call, so they are given it ready."""
    return np.where(mask, 0, -np.inf).astype(np.float32) if mask.dtype == np.bool_ else mask


def onnx_mask(case: Case) -> dict[str, Array]:
    if case.peers_mask is None:
        return {}
    return {"mask": np.broadcast_to(as_bias(case.peers_mask), (1, 1, case.queries, case.keys)).copy()}


def session(node: Any, inputs: dict[str, Array]) -> Contender:
    """One operator, with its inputs and output bound so that a call copies nothing."""
    output = np.zeros_like(inputs["q"])
    named = inputs | {"y": output}
    info = [onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, a.shape) for n, a in named.items()]
    opsets = [onnx.helper.make_opsetid("", 23), onnx.helper.make_opsetid("com.microsoft", 1)]
    graph = onnx.helper.make_graph([node], "attention", info[:-1], info[-1:])
    runner = on_one_thread(
        onnx.helper.make_model(graph, opset_imports=opsets, ir_version=11).SerializeToString()
    )
    binding = runner.io_binding()
    for name, array in named.items():
        bind = binding.bind_ortvalue_output if array is output else binding.bind_ortvalue_input
        bind(name, onnxruntime.OrtValue.ortvalue_from_numpy(array))
    return Contender(lambda: runner.run_with_iobinding(binding), lambda: named["y"])


def on_one_thread(model: bytes | str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
