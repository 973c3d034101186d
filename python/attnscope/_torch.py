"""Exports a PyTorch module as ONNX, with an example that has the module's own outputs."""

import copy
import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ._arrays import Array, as_array
from ._command import Error


def _tensors(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Each tensor among a module's results, named by the keys and indices that lead to it."""
    if isinstance(value, sys.modules["torch"].Tensor):
        yield name, value
    elif isinstance(value, Mapping) or hasattr(value, "_asdict"):
        for key, inner in (value if isinstance(value, Mapping) else value._asdict()).items():
            yield from _tensors(inner, f"{name}_{key}" if name else str(key))
    elif isinstance(value, list | tuple):
        for index, inner in enumerate(value):
            yield from _tensors(inner, f"{name or 'output'}_{index}")


def _inputs(module: Any, example: Any) -> dict[str, Array]:
    """The example under the names of the module's parameters."""
    if isinstance(example, Mapping):
        named = {name: value for name, value in example.items() if name != "labels"}
    else:
        parameters = inspect.signature(module.forward).parameters.values()
        names = [it.name for it in parameters if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)]
        values = example if isinstance(example, tuple) else (example,)
        named = {names[at] if at < len(names) else f"input_{at}": value for at, value in enumerate(values)}
    inputs = {name: as_array(value) for name, value in named.items()}
    counts = {array.shape[:1] for array in inputs.values()}
    if len(counts) != 1 or counts & {(), (0,)}:
        shapes = {name: list(array.shape) for name, array in inputs.items()}
        raise Error(
            f"the example is {shapes}; each input must have the same samples along its first axis. Keep what "
            "does not change, such as a causal mask, in the module"
        )
    return inputs


@contextmanager
def _evaluating(torch: Any, module: Any) -> Iterator[None]:
    modes = [(part, part.training) for part in module.modules()]
    # The fast path of PyTorch's own transformer cannot be exported, and gives other results for padding.
    has_fast_path = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        module.eval()
        with torch.no_grad():
            yield
    finally:
        torch.backends.mha.set_fastpath_enabled(has_fast_path)
        for part, mode in modes:
            part.training = mode


def export(module: Any, example: Any, path: Path) -> dict[str, Array]:
    """Writes the graph of one sample to `path`, and returns all samples' inputs and outputs by name."""
    torch: Any = sys.modules.get("torch")
    if torch is None or not isinstance(module, torch.nn.Module):
        raise Error(f"a {type(module).__name__} cannot be converted; give a torch.nn.Module or an .onnx file")
    if not find_spec("onnxscript"):
        raise Error("PyTorch needs onnxscript to export a module; run `pip install onnxscript`")
    inputs, by_name = _inputs(module, example), isinstance(example, Mapping)
    state = [*module.parameters(), *module.buffers()]
    if any(not it.is_cpu or (it.is_floating_point() and it.dtype != torch.float32) for it in state):
        module = copy.deepcopy(module).cpu().float()

    def results(tensors: tuple[Any, ...]) -> dict[str, Any]:
        given = module(**dict(zip(inputs, tensors, strict=True))) if by_name else module(*tensors)
        return dict(_tensors(given))

    class Flat(torch.nn.Module):
        """The module with nothing but tensors at either end, in the order of their names."""

        def __init__(self) -> None:
            super().__init__()
            self.module = module

        def forward(self, *tensors: Any) -> tuple[Any, ...]:
            return tuple(results(tensors).values())

    with _evaluating(torch, module):
        # Each call has a copy, since a module may change its input in place.
        outputs = results(tuple(torch.tensor(array.copy()) for array in inputs.values()))
        if not outputs:
            raise Error("the module returns no tensor, and no tuple or dictionary of tensors")
        names = [name or "y" for name in outputs]
        names = [f"{name}_output" if name in inputs or name == "labels" else name for name in names]
        first = tuple(torch.tensor(array[:1].copy()) for array in inputs.values())
        try:
            ports = {"input_names": list(inputs), "output_names": names}
            torch.onnx.export(Flat().eval(), first, path, dynamo=True, verbose=False, **ports)
        except torch.onnx.OnnxExporterError as error:
            cause = str(error.__cause__ or error).strip().partition("\n")[0]
            raise Error(f"PyTorch cannot export the module: {cause}") from error
    labels = {"labels": as_array(example["labels"])} if by_name and "labels" in example else {}
    return inputs | dict(zip(names, map(as_array, outputs.values()), strict=True)) | labels
