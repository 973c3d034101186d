"""The PC's chart in docs/benchmarks.md."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

OUR_COLOURS = ["#fae6cc", "#f6d0a0", "#f0b269", "#d9620f", "#963d08"]
PEER_COLOUR = "#8c96a3"


def draw(times: dict[str, dict[str, float]], ours: list[str], path: Path, processor: str) -> None:
    """Draw a panel a shape, with each contender's speed relative to the fastest peer's."""
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "attnscope", "font.size": 9})
    figure = Figure(figsize=(9, 5), layout="constrained")
    title = f"Speed ÷ the fastest peer's, on one thread of {processor}; longer is faster"
    figure.suptitle(title, x=0.01, ha="left")
    colours = dict(zip(ours, OUR_COLOURS[-len(ours) :], strict=True))
    for axes, (shape, row) in zip(figure.subplots(2, 3, sharey=True).flat, times.items(), strict=True):
        fastest_peer = min(time for name, time in row.items() if name not in ours)
        speeds = [fastest_peer / time for time in row.values()]
        names = [f"attnscope {name}" if name in ours[:-2] else name for name in row]
        bars = axes.barh(names, speeds, color=[colours.get(name, PEER_COLOUR) for name in row])
        axes.bar_label(bars, fmt="%.2f", padding=3)
        axes.set_title(shape, loc="left", fontweight="bold")
        axes.set(xlim=(0, 1.25 * max(speeds)), ylim=(len(row) - 0.4, -0.6), xticks=[])
        axes.tick_params(length=0)
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})
