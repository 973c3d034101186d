"""Count the instructions of one token of a story model in int8, early in the story and late."""

import argparse
import random
import struct
import subprocess
from itertools import product
from pathlib import Path
from string import ascii_lowercase

import gate
from images import HERE, IMAGES
from network import FROM_RUST, cargo
from networks import OWN_COMMAND
from tracing import QEMU

BASELINE = HERE / "story.json"

# Under `-icount shift=0` an instruction takes a nanosecond, and SysTick runs at the machine's clock.
MEGAHERTZ = {"m0": 16, "m4": 25, "m55": 32}

# The shape of stories260K.
WIDTH, INNER, LAYERS, HEADS, KV_HEADS, VOCAB, POSITIONS = 64, 172, 5, 8, 4, 512, 512


def stand_in(folder: Path) -> Path:
    """Write a checkpoint of that shape with seeded weights, and a tokenizer, as llama2.c stores them."""
    rng, head = random.Random(0), WIDTH // HEADS

    def normal(count: int, mean: float = 0, spread: float = 0.1) -> list[float]:
        return [rng.gauss(mean, spread) for _ in range(count)]

    attention, feed_forward = 2 * (WIDTH + KV_HEADS * head) * WIDTH, 3 * INNER * WIDTH
    numbers = normal(VOCAB * WIDTH)
    for size in (attention, feed_forward):
        numbers += normal(LAYERS * WIDTH, mean=1) + normal(LAYERS * size)
    # RoPE's angles have room at the end, which nothing reads.
    numbers += normal(WIDTH, mean=1) + [0.0] * (POSITIONS * head)
    header = struct.pack("<7i", WIDTH, INNER, LAYERS, HEADS, KV_HEADS, VOCAB, POSITIONS)
    (folder / "model.bin").write_bytes(header + struct.pack(f"<{len(numbers)}f", *numbers))

    pieces = ["<unk>", "\n<s>\n", "\n</s>\n", *(f"<0x{byte:02X}>" for byte in range(256))]
    pieces += [" ", *ascii_lowercase, *map("".join, product(ascii_lowercase, repeat=2))]
    stored = (struct.pack("<fi", -rank, len(it)) + it.encode() for rank, it in enumerate(pieces[:VOCAB]))
    (folder / f"tok{VOCAB}.bin").write_bytes(struct.pack("<i", 6) + b"".join(stored))
    return folder / "model.bin"


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/mcu/story", description=__doc__)
    parser.add_argument("--model", help="as for `attnscope pack`; by default, stories260K's shape alone")
    parser.add_argument("--attnscope", metavar="BINARY", help="packs it; by default, this checkout's")
    gate.add_options(parser, BASELINE)
    options = parser.parse_args()

    image = IMAGES / "story" / "story.img"
    image.parent.mkdir(parents=True, exist_ok=True)
    # Random weights are nearly torn between any two words, which would have their layers widened.
    model = [options.model] if options.model else [str(stand_in(image.parent)), "--max-error", "1"]
    pack = ["pack", "--model", *model, "--store", "int8", "--tokens", "201", "-o", str(image)]
    subprocess.check_output([*([options.attnscope] if options.attnscope else OWN_COMMAND), *pack])

    figures: gate.Figures = {"int8": {}}
    for core, megahertz in MEGAHERTZ.items():
        program = cargo("build", FROM_RUST[core], [image], program="story")
        printed = subprocess.check_output([QEMU, core, program, "-icount", "shift=0"], text=True)
        ticks = dict(line.split(": ") for line in printed.splitlines())
        counts = {name: round(int(count) * 1000 // megahertz, -2) for name, count in ticks.items()}
        figures["int8"][core] = counts
        print(f"{core}: " + "; ".join(f"{name} {count:,}" for name, count in counts.items()), flush=True)
    if options.check:
        cargo("clippy", FROM_RUST["m4"], [image], "--", "-D", "warnings", program="story")
    gate.conclude(figures, BASELINE, options)


if __name__ == "__main__":
    main()
