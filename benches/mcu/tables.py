"""The chips' tables in docs/benchmarks.md, from the counts that the benchmarks recorded."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path

import integers
import tflite
from cmsis import CMSIS, CMSIS_NN
from gate import Figures
from images import HERE, ROOT

# The first row is the heading.
Rows = Iterator[list[str]]

CORES = {"m0": "Cortex-M0", "rv32": "RV32", "m4": "Cortex-M4F", "m55": "Cortex-M55"}
SHAPES = ("decode", "prefill", "causal", "ragged", "linear")

# At positions 8 and 200. docs/benchmarks.md says how they were counted.
LLAMA2_C = {"m0": (11_947_000, 65_868_000), "m4": (1_202_000, 2_634_000)}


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
            int8 = in_integers[integers.group(core)].get(build.removeprefix("Rust, "), {})
            floating = cells(sizes, ("flash f32", "flash f16", "stack"))
            yield [f"{name}, {build}", *floating, *cells(int8, ("flash", "stack"))]


def from_rust(group: str, core: str) -> dict[str, int]:
    return read(HERE / "network.json")[group][f"{core} (Rust, opt-level 3)"]


def headline() -> Rows:
    """The README's table."""
    yield ["A whole network on", "attnscope", "tflite-micro at its best", "Times fewer instructions"]
    for (store, core), theirs in tflite.BEST.items():
        ours = from_rust(f"vowels {store}", core)["instructions"]
        yield [f"a {CORES[core]}, {store}", f"{ours:,}", f"{theirs:,}", f"{theirs / ours:.1f}"]


def window() -> Rows:
    yield ["one window, instructions", "attnscope", "under `live`", "tflite-micro's best (quoted)", "×"]
    for store, core in product(("int8", "f32"), CORES):
        ours, theirs = from_rust(f"vowels {store}", core), tflite.BEST.get((store, core))
        quoted = [f"{theirs:,}", f"{theirs / ours['instructions']:.1f}"] if theirs else ["", ""]
        yield [f"{store}, {CORES[core]}", *cells(ours, ("instructions", "live")), *quoted]


def tflite_micro() -> Rows:
    yield ["tflite-micro in int8 (quoted)", *(CORES[core] for core in ("m0", "m4", "m55")), "arena", "code"]
    for name, counts in tflite.INT8.items():
        yield [name, *cells(counts, ("m0", "m4", "m55", "arena", "code"))]


def multiply_adds() -> Rows:
    yield ["int8, instructions a multiply-add", "multiply-adds", *CORES.values()]
    for group in read(HERE / "network.json"):
        if group.endswith(" int8"):
            rows = [from_rust(group, core) for core in CORES]
            costs = (f"{row['instructions'] / row['multiply-adds']:.2f}" for row in rows)
            yield [f"`{group.split()[0]}`", *cells(rows[0], ["multiply-adds"]), *costs]


def network_size() -> Rows:
    yield ["from C, opt-level s", "instructions", "code, bytes", "stack, bytes", "buffer, bytes"]
    for group, builds in read(HERE / "network.json").items():
        name, store = group.split()
        columns = ("instructions", "code", "stack", "buffer")
        yield [f"`{name}`, {store}", *cells(builds["m4 (C, opt-level s)"], columns)]


def stream() -> Rows:
    yield ["a stream, instructions", "one step", "the whole window", "×"]
    for store, cores in read(HERE / "stream.json").items():
        for core, counts in cores.items():
            ratio = f"{counts['window'] / counts['step']:.0f}"
            yield [f"{store}, {CORES[core]}", *cells(counts, ("step", "window")), ratio]


def story() -> Rows:
    columns = [f"position {at}{rows}" for rows in ("", ", with the rows") for at in (8, 200)]
    yield ["a story's token, instructions", "position 8", "position 200", "8, with rows", "200, with rows"]
    for core, counts in read(HERE / "story.json")["int8"].items():
        yield [CORES[core], *cells(counts, columns)]
    for core, (early, late) in LLAMA2_C.items():
        yield [f"llama2.c on the {CORES[core]} (quoted)", f"{early:,}", f"{late:,}", "", ""]


def boards() -> Rows:
    yield ["board", "flash: firmware", "flash: model", "RAM: static", "RAM: stack", "instructions a token"]
    for board, figures in read(ROOT / "firmware-demo/boards/baseline.json").items():
        counts = figures["bytes"] | figures.get("instructions", {})
        columns = ("firmware", "model", "static RAM", "stack", "a token")
        yield [f"`{board}`", *(cell or "not run" for cell in cells(counts, columns))]


def every_table() -> list[Rows]:
    speeds = [float_speed("m4", "modelled cycles"), float_speed("m55", "instructions"), integer_speed()]
    networks = [window(), tflite_micro(), multiply_adds(), network_size(), stream(), story()]
    return [*networks, *speeds, wide_speed(), attention_size(), boards()]
