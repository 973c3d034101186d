"""Trains the example's two networks, and saves each with an example for `attnscope convert`.

README.md credits the data, which `aeon` ships. The script needs `aeon`, `torch`, `onnxscript` and
`safetensors`, and writes the folders `window` and `stream` into the current one.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
import torch
from aeon.datasets import load_basic_motions, load_japanese_vowels
from safetensors.torch import save_file
from torch import Tensor, nn

FRAMES, CHANNELS, SPEAKERS = 25, 12, 9
WIDTH, TOKENS = 48, 13
EPOCHS, BATCH = 60, 30

ACTIVITIES = ["standing", "walking", "running", "badminton"]
# A frame attends to itself and the 15 before it. A signal has a stretch of each activity.
BAND, STRETCH = 16, 20

# Inputs, and their classes.
Labelled = tuple[Tensor, Tensor]


class Speakers(nn.Module):
    """Reads a whole window, and gives one answer."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv1d(CHANNELS, WIDTH, kernel_size=3, stride=2)
        self.class_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.positions = nn.Parameter(torch.randn(1, TOKENS, WIDTH) * 0.02)
        block = nn.TransformerEncoderLayer(WIDTH, 3, 96, activation="gelu", batch_first=True, norm_first=True)
        self.encoder = nn.TransformerEncoder(block, 2, nn.LayerNorm(WIDTH), enable_nested_tensor=False)
        self.head = nn.Linear(WIDTH, SPEAKERS)

    def forward(self, x: Tensor) -> Tensor:
        """From `[n, frames, channels]` to a score for each speaker."""
        x = self.stem(x.mT).mT
        x = torch.cat([self.class_token.expand(len(x), 1, WIDTH), x], dim=1) + self.positions
        return self.head(self.encoder(x)[:, 0])


class Activities(nn.Module):
    """Gives an answer at each frame, from that frame and a few before it, so it can run for ever."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv1d(6, 24, kernel_size=3, dilation=2)
        self.block = nn.TransformerEncoderLayer(24, 2, 48, 0.0, batch_first=True, norm_first=True)
        self.head = nn.Linear(24, len(ACTIVITIES))

    def forward(self, x: Tensor) -> Tensor:
        """From `[n, frames, 6]` to a score for each activity at each frame."""
        # All of the padding is in front, so the convolution reads no later frame.
        x = self.stem(nn.functional.pad(x.mT / 8, (4, 0))).mT.relu()
        age = torch.arange(x.shape[1])[:, None] - torch.arange(x.shape[1])
        return self.head(self.block(x, (age < 0) | (age >= BAND)))


def load_vowels(split: str) -> Labelled:
    """Each utterance, stretched to one length, and its speaker from 0."""
    utterances, speakers = load_japanese_vowels(split)
    windows = [
        nn.functional.interpolate(torch.tensor(it)[None], FRAMES, mode="linear", align_corners=True).mT
        for it in utterances
    ]
    return torch.cat(windows).float().contiguous(), torch.tensor(speakers.astype(np.int64)) - 1


def load_motions(split: str) -> Labelled:
    """Each recording as `[frames, 6]`, and its activity."""
    recordings, names = load_basic_motions(split)
    return torch.tensor(recordings).float().mT, torch.tensor([ACTIVITIES.index(it) for it in names])


def spliced(recordings: Tensor, activities: Tensor, count: int) -> Labelled:
    """Signals that pass through all activities in a random order, and the activity at each frame."""

    def stretch(activity: Tensor) -> Tensor:
        own = recordings[activities == activity]
        start = int(torch.randint(own.shape[1] - STRETCH + 1, ()))
        return own[torch.randint(len(own), ()), start : start + STRETCH]

    orders = torch.rand(count, len(ACTIVITIES)).argsort()
    signals = [torch.cat([stretch(activity) for activity in order]) for order in orders]
    return torch.stack(signals), orders.repeat_interleave(STRETCH, 1)


def train(network: nn.Module, steps: int, next_batch: Callable[[], Labelled]) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps)
    for _ in range(steps):
        x, labels = next_batch()
        loss = nn.functional.cross_entropy(network(x).movedim(-1, 1), labels, label_smoothing=0.1)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    network.eval()


def score(network: nn.Module, x: Tensor, labels: Tensor) -> str:
    return f"right on {int((network(x).argmax(-1) == labels).sum())} of {labels.numel()}"


def save(folder: Path, network: nn.Module, x: Tensor, labels: Tensor) -> None:
    folder.mkdir(exist_ok=True)
    path = folder / "model.onnx"
    torch.onnx.export(
        network, (x[:1],), path, input_names=["x"], output_names=["y"], external_data=False, verbose=False
    )
    # The exporter notes where each node came from, with the paths of this computer.
    model = onnx.load(path)
    graph = model.graph
    del model.metadata_props[:], graph.metadata_props[:]
    for node in graph.node:
        del node.metadata_props[:]
    for value in [*graph.input, *graph.output]:
        del value.metadata_props[:]
    for weights in graph.initializer:
        del weights.metadata_props[:]
    del graph.value_info[:]
    onnx.save(model, path)
    save_file({"x": x, "y": network(x).detach(), "labels": labels}, folder / "example.safetensors")


def make_window() -> None:
    torch.manual_seed(0)
    network = Speakers()

    def batches(x: Tensor, speakers: Tensor) -> Iterator[Labelled]:
        while True:
            for batch in torch.randperm(len(x)).split(BATCH):
                yield x[batch] + 0.05 * torch.randn_like(x[batch]), speakers[batch]

    x, speakers = load_vowels("train")
    train(network, EPOCHS * len(x) // BATCH, batches(x, speakers).__next__)
    x, speakers = load_vowels("test")
    print(f"window: {score(network, x, speakers)} test utterances")
    # The speakers take turns, so that the first nine windows are one of each.
    chosen = torch.stack([(speakers == speaker).nonzero()[:7, 0] for speaker in range(SPEAKERS)], 1).flatten()
    save(Path("window"), network, x[chosen], speakers[chosen])


def make_stream() -> None:
    torch.manual_seed(0)
    network, training = Activities(), load_motions("train")
    train(network, 600, lambda: spliced(*training, 16))
    x, activities = spliced(*load_motions("test"), 48)
    print(f"stream: {score(network, x, activities)} test frames")
    save(Path("stream"), network, x, activities)


if __name__ == "__main__":
    torch.set_num_threads(1)
    make_window()
    make_stream()
