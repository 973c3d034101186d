"""The chips' tables in docs/benchmarks.md, from the counts that the benchmarks recorded."""

import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import integers
from cmsis import CMSIS, CMSIS_NN
from gate import Figures
from images import HERE, ROOT

# The first row is the heading.
Rows = Iterator[list[str]]

CORES = {"m0": "Cortex-M0", "rv32": "RV32", "m4": "Cortex-M4F", "m55": "Cortex-M55"}
SHAPES = ("decode", "prefill", "causal", "ragged", "linear")


def read(path: Path) -> Figures:
    figures: Figures = json.loads(path.read_text())
    return figures


def cells(counts: Mapping[str, int], columns: Iterable[str]) -> list[str]:
    return [f"{counts[column]:,}" if column in counts else "" for column in columns]


def float_speed(core: str, unit: str) -> Rows:
    yield [f"{CORES[core]}, {unit}", *(f"`{shape}`" for shape in SHAPES)]
    measure = f"{core} {unit}"
    for group, shapes in read(HERE / "baseline.json").items():
        if not group.startswith(measure):
            continue
        build = group.removeprefix(measure).strip(" ()")
        paths = {"tuned": "f32", "f16": "f16"}
        if build == "Rust, opt-level 3":
            paths["scalar"] = "f32 in plain loops"
        for path, label in paths.items():
            yield [f"{build}, {label}", *cells({name: row[path] for name, row in shapes.items()}, SHAPES)]
    yield ["CMSIS, f32 (quoted)", *cells(CMSIS[measure], SHAPES)]


def integer_speed() -> Rows:
    columns = (*SHAPES, "linear32")
    yield ["int8, from Rust", *(f"`{shape}`" for shape in columns)]
    figures = read(HERE / "baseline.json")
    for core, (unit, _, _) in integers.CORES.items():
        yield [f"**{CORES[core]}, {unit}**", *cells({}, columns)]
        for level, counts in figures[integers.group(core)].items():
            yield [level, *cells(counts, columns)]
        yield ["CMSIS-NN (quoted)", *cells(CMSIS_NN[core], columns)]


def wide_speed() -> Rows:
    columns = [f"{shape}-16" for shape in ("decode", "prefill", "ragged", "linear", "linear32")]
    yield ["16-bit activations, from Rust", *(f"`{shape}`" for shape in columns)]
    figures = read(HERE / "baseline.json")
    for core, (unit, _, _) in integers.CORES.items():
        yield [f"**{CORES[core]}, {unit}**", *cells({}, columns)]
        for level, counts in figures[integers.group(core)].items():
            yield [level, *cells(counts, columns)]


def attention_size() -> Rows:
    yield ["attention, bytes", "flash, f32", "flash, f16", "stack", "flash, int8", "stack, int8"]
    floats, in_integers = read(HERE / "footprint.json"), read(HERE / "baseline.json")
    for core, name in CORES.items():
        for build, sizes in floats[core].items():
            if not build.endswith(("layer", "step")):
                int8 = in_integers[integers.group(core)].get(build.removeprefix("Rust, "), {})
                floating = cells(sizes, ("flash f32", "flash f16", "stack"))
                yield [f"{name}, {build}", *floating, *cells(int8, ("flash", "stack"))]


def layer_size() -> Rows:
    yield ["a layer from C, bytes", "flash, f32", "flash, f16", "flash, either", "stack"]
    figures = read(HERE / "footprint.json")["m4"]
    for kind, function in [("layer", "attnscope_layer_run"), ("step", "attnscope_layer_stream")]:
        for level in "3s":
            sizes = figures[f"C, opt-level {level}, {kind}"]
            columns = ("flash f32", "flash f16", "flash either", "stack")
            yield [f"`{function}`, opt-level {level}", *cells(sizes, columns)]


def network() -> Rows:
    yield ["one window", "instructions", "code, bytes", "stack, bytes", "buffer, bytes"]
    for group, builds in read(HERE / "network.json").items():
        for name, counts in builds.items():
            core, build = name.split(" ", 1)
            columns = ("instructions", "code", "stack", "buffer")
            yield [f"{group}, {CORES[core]}, {build.strip('()')}", *cells(counts, columns)]


def boards() -> Rows:
    yield ["board", "flash: firmware", "flash: model", "RAM: static", "RAM: stack", "instructions a token"]
    for board, figures in read(ROOT / "firmware-demo/boards/baseline.json").items():
        counts = figures["bytes"] | figures.get("instructions", {})
        columns = ("firmware", "model", "static RAM", "stack", "a token")
        yield [f"`{board}`", *(cell or "not run" for cell in cells(counts, columns))]


def every_table() -> list[Rows]:
    speeds = [float_speed("m4", "modelled cycles"), float_speed("m55", "instructions"), integer_speed()]
    return [*speeds, wide_speed(), attention_size(), layer_size(), network(), boards()]
