"""The networks that the benchmark measures, converted as a user would convert them."""

import json
import re
import struct
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from images import HERE, IMAGES, ROOT

EXAMPLE = ROOT / "firmware-demo/sensor/window"
DESIGNS = ["kwt", "vit", "conformer", "convolutions"]
OWN_COMMAND = ["cargo", "run", "--quiet", f"--manifest-path={ROOT}/Cargo.toml", "--bin", "attnscope", "--"]
CORE_NAMES = {"m0": "Cortex-M0", "rv32": "RV32IMC", "m4": "Cortex-M4F", "m55": "Cortex-M55"}

# In floats, the most that a chip's outputs may differ from the PC's, as a share of the largest.
ROUNDING = 2e-5


def folder_of(name: str) -> Path:
    """Where a network's model.onnx and example.safetensors are. A design is built first."""
    if name not in DESIGNS:
        return EXAMPLE if name == "vowels" else Path(name).resolve()
    folder = IMAGES / "designs" / name
    subprocess.run([sys.executable, "-B", HERE / "designs.py", name, folder], check=True)
    return folder


@dataclass(frozen=True)
class Network:
    name: str
    store: str
    # The image. Its source lies beside it, as .rs and as network.h in a folder of its name.
    image: Path
    report: str
    # The bits of what the PC gives for the first sample.
    outputs: list[int]

    @property
    def source(self) -> Path:
        return self.image.with_suffix(".rs")

    def figure(self, pattern: str) -> int:
        return int(re.findall(pattern, self.report)[0].replace(",", ""))

    def promises(self) -> dict[str, int]:
        """The bytes that `convert` says are enough."""
        patterns = {
            "code": r"(\d+) of code",
            "stack": r"Stack: up to (\d+)",
            "buffer": r"(\d+) bytes of buffer",
        }
        return {name: self.figure(pattern) for name, pattern in patterns.items()}

    def estimate(self, core: str) -> int:
        """The instructions that `convert` expects of a run."""
        return self.figure(rf"\n{CORE_NAMES[core]} +(\d+)\n")

    def check_outputs(self, line: str, program: Path) -> None:
        """Integers must give the PC's very bits, which `line` ends with."""
        found = [int(word, 16) for word in line[line.index("[") + 1 : -1].split(",")]
        ours, theirs = (
            struct.unpack(f"{len(b)}f", struct.pack(f"{len(b)}I", *b)) for b in (found, self.outputs)
        )
        allowed = 0 if self.store == "int8" else ROUNDING * max(map(abs, theirs))
        if not all(abs(a - b) <= allowed for a, b in zip(ours, theirs, strict=True)):
            sys.exit(f"{program} gives {ours} for {self.name}, and the PC gives {theirs}")


def first_sample(file: Path) -> list[int]:
    """The bits of the first row of what `attnscope run` wrote."""
    data = file.read_bytes()
    (size,) = struct.unpack_from("<Q", data)
    tensor = json.loads(data[8 : 8 + size])["output"]
    start, end = tensor["data_offsets"]
    return list(struct.unpack_from(f"<{(end - start) // 4 // tensor['shape'][0]}I", data, 8 + size + start))


def convert(attnscope: list[str], folder: Path, name: str, store: str) -> Network:
    def call(*arguments: object) -> str:
        return subprocess.check_output([*attnscope, *map(str, arguments)], text=True)

    image, example = IMAGES / f"networks-{store}" / f"{name}.img", folder / "example.safetensors"
    image.with_suffix("").mkdir(parents=True, exist_ok=True)
    report = call("convert", folder / "model.onnx", "--example", example, "--store", store, "-o", image)
    for source in (image.with_suffix(".rs"), image.with_suffix("") / "network.h"):
        call("convert", image, "--example", example, "-o", source)
    call("run", image, "--input", example, "--force", "-o", image.with_suffix(".safetensors"))
    return Network(name, store, image, report, first_sample(image.with_suffix(".safetensors")))
