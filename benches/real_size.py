"""Times `attnscope show` on a random bf16 model of Qwen3-0.6B's size, and reads its peak memory.

usage: python benches/real_size.py BINARY FOLDER

It writes the model, 1.2 GB, into FOLDER unless it is there. It needs NumPy, and Linux for the memory.
"""

import json
import math
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

VOCAB, WIDTH, INNER, LAYERS, HEADS, KV_HEADS, HEAD_DIM = 151_936, 1024, 3072, 28, 16, 8, 128
PIECES = 151_643
# No merge holds a digit, so each is a token.
TEXT = "31415926535897932384"
RUNS = 5


def shapes() -> dict[str, list[int]]:
    block = {
        "self_attn.q_proj": [HEADS * HEAD_DIM, WIDTH],
        "self_attn.k_proj": [KV_HEADS * HEAD_DIM, WIDTH],
        "self_attn.v_proj": [KV_HEADS * HEAD_DIM, WIDTH],
        "self_attn.o_proj": [WIDTH, HEADS * HEAD_DIM],
        "self_attn.q_norm": [HEAD_DIM],
        "self_attn.k_norm": [HEAD_DIM],
        "mlp.gate_proj": [INNER, WIDTH],
        "mlp.up_proj": [INNER, WIDTH],
        "mlp.down_proj": [WIDTH, INNER],
        "input_layernorm": [WIDTH],
        "post_attention_layernorm": [WIDTH],
    }
    layers = {f"layers.{layer}.{name}": shape for layer in range(LAYERS) for name, shape in block.items()}
    modules = {"embed_tokens": [VOCAB, WIDTH], **layers, "norm": [WIDTH]}
    return {f"model.{name}.weight": shape for name, shape in modules.items()}


def write_weights(path: Path) -> None:
    header, end = {}, 0
    for name, shape in shapes().items():
        start, end = end, end + 2 * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    generator = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for shape in shapes().values():
            values = (generator.random(math.prod(shape), np.float32) - np.float32(0.5)) * np.float32(0.07)
            values += np.float32(len(shape) == 1)
            file.write((values.view(np.uint32) >> 16).astype("<u2").tobytes())


def tokenizer() -> object:
    """As many pieces and merges as Qwen has, since reading them is part of the time."""
    choose = random.Random(0).choice
    letters = list("Ġabcdefghijklmnopqrstuvwxyz")
    pieces, merges = dict.fromkeys([*"0123456789", *letters]), list[list[str]]()
    while len(pieces) < PIECES:
        pair = [choose(letters), choose(letters[:500])]
        if (piece := "".join(pair)) not in pieces and len(piece) <= 10:
            pieces[piece] = None
            letters.append(piece)
            merges.append(pair)
    ids = {piece: index for index, piece in enumerate(pieces)}
    return {"model": {"type": "BPE", "vocab": ids, "merges": merges}}


def write_model(folder: Path) -> None:
    config = {
        "model_type": "qwen3",
        "vocab_size": VOCAB,
        "hidden_size": WIDTH,
        "intermediate_size": INNER,
        "num_hidden_layers": LAYERS,
        "num_attention_heads": HEADS,
        "num_key_value_heads": KV_HEADS,
        "head_dim": HEAD_DIM,
        "tie_word_embeddings": True,
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_weights(folder / "model.safetensors")
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer(), indent=2))
    (folder / "config.json").write_text(json.dumps(config))


def run(binary: str, folder: Path) -> tuple[float, int]:
    """The seconds from start to exit, and the most bytes that were resident, mapped weights included."""
    start = time.perf_counter()
    child = subprocess.Popen([binary, "show", TEXT, "--model", folder], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit("attnscope failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def main() -> None:
    binary, folder = sys.argv[1], Path(sys.argv[2])
    if not (folder / "config.json").exists():
        # A child's peak memory starts from its parent's, so another process does the writing.
        if os.fork() == 0:
            write_model(folder)
            return
        os.wait()
    seconds, peaks = zip(*(run(binary, folder) for _ in range(RUNS)), strict=True)
    size = (folder / "model.safetensors").stat().st_size
    median, peak = statistics.median(seconds), max(peaks)
    print(f"| `show`, Qwen3-0.6B's size | seconds, median of {RUNS} | peak, MB | × the checkpoint |")
    print("| --- | ---: | ---: | ---: |")
    print(f"| {len(TEXT)} tokens | {median:.1f} | {peak / 1e6:,.0f} | {peak / size:.2f} |")


if __name__ == "__main__":
    main()
