"""Draws baseline.json beside CMSIS, for benches/page.py."""

from collections.abc import Iterator
from dataclasses import dataclass

import integers
from cmsis import CMSIS, CMSIS_NN
from gate import Figures

TITLES = {
    "m0": "Cortex-M0, by instructions executed",
    "rv32": "RV32IMC, by instructions executed",
    "m4": "Cortex-M4F, by modelled cycles",
    "m55": "Cortex-M55, by instructions executed",
}
COLOURS = {"scalar": "#b9bec7", "CMSIS": "#5b6675", "tuned": "#d9541e", "f16": "#f2a65a"}

PANEL, AXIS, TOP, BAR = 440, 150, 48, 19


@dataclass(frozen=True)
class Bar:
    label: str
    speed: float
    colour: str


@dataclass(frozen=True)
class Panel:
    title: str
    # The length of a bar that is as fast as the peer.
    unit: int
    groups: dict[str, list[Bar]]

    @property
    def height(self) -> int:
        return 36 + sum((len(bars) + 1) * BAR for bars in self.groups.values())


def floats(figures: Figures) -> Iterator[Panel]:
    for measure, peers in CMSIS.items():
        groups = {}
        for shape, peer in peers.items():
            counts = {**figures[f"{measure} (Rust, opt-level 3)"][shape], "CMSIS": peer}
            groups[shape] = [Bar(path, peer / counts[path], colour) for path, colour in COLOURS.items()]
        yield Panel(TITLES[measure.split()[0]], 100, groups)


def int8(figures: Figures) -> Iterator[Panel]:
    for core, peers in CMSIS_NN.items():
        counts = figures[integers.group(core)]["opt-level 3"]
        speeds = {shape: peer / counts[shape] for shape, peer in peers.items()}
        linear = [("1 row", speeds.pop("linear")), ("32 rows", speeds.pop("linear32"))]
        groups = {
            "attention": [Bar(label, speed, COLOURS["tuned"]) for label, speed in speeds.items()],
            "linear": [Bar(label, speed, COLOURS["f16"]) for label, speed in linear],
        }
        yield Panel(TITLES[core], 27, groups)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>'


def draw(panel: Panel, left: int, top: int) -> Iterator[str]:
    bold, axis, y = 'font-weight="600"', left + AXIS, top + 36
    yield text(left + 20, y - 18, panel.title, bold)
    yield f'<path d="M{axis + panel.unit} {y - 6}V{top + panel.height - BAR}" stroke="#d5d9df"/>'
    for name, bars in panel.groups.items():
        yield text(left + 20, y + 12, name, bold)
        for bar in bars:
            length = bar.speed * panel.unit
            yield text(axis - 8, y + 12, bar.label, 'text-anchor="end" fill="#5b6675"')
            size = f'width="{length:.1f}" height="{BAR - 4}"'
            yield f'<rect x="{axis}" y="{y}" {size} rx="2" fill="{bar.colour}"/>'
            yield text(axis + length + 6, y + 12, f"{bar.speed:.2f}&#215;")
            y += BAR
        y += BAR


def elements(panels: list[Panel], peer: str) -> Iterator[str]:
    row = max(panel.height for panel in panels)
    width, height = 2 * PANEL, TOP + len(panels) // 2 * row

    font = 'font-family="system-ui, sans-serif" font-size="13" fill="#1f242b"'
    yield f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" {font}>'
    yield f'<rect width="{width}" height="{height}" rx="8" fill="#fff"/>'
    title = f"Speed relative to {peer}, from Rust at opt-level 3, counted in an emulator (longer is faster)"
    yield text(20, 32, title, 'font-size="16" font-weight="600"')
    for index, panel in enumerate(panels):
        yield from draw(panel, index % 2 * PANEL, TOP + index // 2 * row)
    yield "</svg>"


def svg(panels: list[Panel], peer: str) -> str:
    return "".join(f"{element}\n" for element in elements(panels, peer))
