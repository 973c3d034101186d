"""Count the instructions of one step of a stream, and of the whole window that its graph was exported on."""

import argparse
import subprocess
from pathlib import Path

import gate
from images import HERE, IMAGES, ROOT
from network import FROM_RUST, cargo
from networks import OWN_COMMAND
from tracing import count

BASELINE = HERE / "stream.json"
EXAMPLE = ROOT / "firmware-demo/sensor/stream"


def write_sources(attnscope: list[str], folder: Path, store: str) -> list[Path]:
    sources = [IMAGES / f"stream-{store}" / name for name in ("window.rs", "step.rs")]
    sources[0].parent.mkdir(parents=True, exist_ok=True)
    command = [*attnscope, "convert", f"{folder}/model.onnx", "--example", f"{folder}/example.safetensors"]
    for source, flags in zip(sources, ([], ["--stream"]), strict=True):
        subprocess.check_output([*command, "--store", store, *flags, "-o", str(source)])
    return sources


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/mcu/stream", description=__doc__)
    holds = "a folder with model.onnx and example.safetensors"
    parser.add_argument("--network", type=Path, default=EXAMPLE, metavar="FOLDER", help=holds)
    parser.add_argument("--attnscope", metavar="BINARY", help="converts it; by default, this checkout's")
    gate.add_options(parser, BASELINE)
    options = parser.parse_args()
    attnscope = [options.attnscope] if options.attnscope else OWN_COMMAND

    figures: gate.Figures = {}
    for store, cores in (("int8", list(FROM_RUST)), ("f32", ["m4", "m55"])):
        sources = write_sources(attnscope, options.network, store)
        for core in cores:
            pieces = count(core, cargo("build", FROM_RUST[core], sources, program="stream"))
            (_, window), (line, steps) = pieces.items()
            found = {"window": window.total(), "step": steps.total() // int(line.split()[1])}
            figures.setdefault(store, {})[core] = found
            counts = ", ".join(f"{name} {total:,}" for name, total in found.items())
            print(f"{store}, {core}: {counts}; {found['window'] / found['step']:.1f} times", flush=True)
    if options.check:
        cargo("clippy", FROM_RUST["m4"], sources, "--", "-D", "warnings", program="stream")
    gate.conclude(figures, BASELINE, options)


if __name__ == "__main__":
    main()
