"""`convert` and `run`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ._arrays import Array, as_array, read_safetensors, write_npz
from ._command import Error, FilePath, Flag, call, scratch


@dataclass(frozen=True, repr=False)
class Converted:
    """The file that `convert` wrote, and its report. It serves as the path, and prints as the report."""

    path: Path
    report: str

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return self.report


class OutOfRangeError(Error):
    """Some samples were out of an int8 network's range, so their outputs may be wrong."""

    outputs: Any
    """What `run` would have returned."""
    samples: Array
    """The indices of those samples."""


def _named(samples: Any) -> dict[str, Array]:
    if isinstance(samples, tuple):
        raise Error("a tuple does not say which input is which; give a dictionary, by the inputs' names")
    named = samples if isinstance(samples, Mapping) else {"x": samples}
    return {name: as_array(value) for name, value in named.items()}


def sample_file(samples: Any, path: Path) -> FilePath:
    """A file for `--input`, which is written to `path` unless `samples` already is one."""
    return samples if isinstance(samples, str | os.PathLike) else write_npz(path, _named(samples))


def convert(
    module: Any,
    example: Any,
    output: FilePath,
    *,
    store: Literal["f32", "f16", "int8"] | None = None,
    stream: bool = False,
    board: str | None = None,
    labels: Any = None,
    max_error: float | None = None,
    **flags: Flag,
) -> Converted:
    """Exports a PyTorch module, converts it for a chip, and checks the result against the module's outputs.

        convert(model, x, "network.uf2", store="int8", board="pico")

    Args:
        module: A `torch.nn.Module`, which is left as it was. Or the path of an `.onnx` file or of an image.
        example: Real samples along the first axis: a tensor, a tuple of the module's arguments, or a
            dictionary of them by name. With a path for `module`, it may be a path too.
        output: `.img` for an image, `.rs` or `.h` for source, or with `board` the file to flash.
        store: The type in which the weights are kept. The default is f32.
        stream: Whether the network takes a frame at a time, along axis 1.
        board: The board whose firmware is written with the network.
        labels: The example's true classes.
        max_error: The error above which nothing is written, such as 0.02.
        flags: Other flags of `attnscope convert`, such as `samples=4` or `force=True`.

    Raises:
        Error: If the module cannot be exported or converted, or the result is too far off.
    """
    with scratch() as folder:
        if not isinstance(module, str | os.PathLike):
            # Only this needs PyTorch, and whoever has a module has loaded it.
            from ._torch import export

            example = export(module, example, folder / "model.onnx")
            module = folder / "model.onnx"
        if labels is not None:
            if isinstance(example, str | os.PathLike):
                raise TypeError("the labels of an example that is a file go in that file")
            example = _named(example) | {"labels": as_array(labels)}
        file = None if example is None else sample_file(example, folder / "example")
        options = dict(store=store, stream=stream, board=board, max_error=max_error, **flags)
        report = call("convert", module, dict(example=file, output=output, **options), folder)
    return Converted(Path(output).absolute(), report.rstrip())


def run(image: FilePath, inputs: Any) -> Any:
    """Gives a converted network's outputs, with a chip's arithmetic.

    Args:
        image: The `.img` file that `convert` wrote.
        inputs: Samples along the first axis: an array, a dictionary of them by name, or a file of them.

    Returns:
        An array or, if the network has several outputs, a dictionary of them by name.

    Raises:
        OutOfRangeError: If a sample is out of an int8 network's range. It has the outputs.
        Error: If the input is refused.
    """
    with scratch() as folder:
        file = folder / "outputs.safetensors"
        try:
            call("run", image, {"input": sample_file(inputs, folder / "inputs"), "output": file}, folder)
        except Error as error:
            # Only a range's failure leaves outputs behind.
            if not file.exists():
                raise
            outputs, failure = read_safetensors(file), OutOfRangeError(*error.args)
            failure.samples = np.flatnonzero(outputs.pop("out_of_range"))
            failure.outputs = _lone(outputs)
            raise failure from None
        return _lone(read_safetensors(file))


def _lone(outputs: dict[str, Array]) -> Array | dict[str, Array]:
    return outputs["output"] if len(outputs) == 1 else outputs
