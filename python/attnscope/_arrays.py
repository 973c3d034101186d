"""Arrays on their way to the command and back."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._command import Error

Array = NDArray[Any]


def as_array(value: Any) -> Array:
    """Any framework's tensor, from any device, with or without a gradient. Floats become f32."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        # NumPy has no bf16, so PyTorch must widen it.
        value = (value.float() if value.is_floating_point() else value).numpy()
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise Error(f"this {type(value).__name__} is not an array: {error}") from error
    if array.dtype.kind in "biu":
        return array
    if not np.can_cast(array.dtype, np.float32, "same_kind"):
        raise Error(f"this {type(value).__name__} is not an array of numbers")
    return array.astype(np.float32, copy=False)


def write_npz(path: Path, arrays: Mapping[str, Array]) -> Path:
    """As `np.savez` does, which would take an array called `file` for its own argument."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
    return path


def read_safetensors(path: Path) -> dict[str, Array]:
    """The tensors that `attnscope run` wrote."""
    types = {"F32": "<f4", "I64": "<i8", "BOOL": "?"}
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        data = np.fromfile(file, np.uint8)
    header.pop("__metadata__", None)
    return {
        name: data[slice(*entry["data_offsets"])].view(types[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in header.items()
    }
