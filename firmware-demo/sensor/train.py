"""Train a small model to find a tap in a synthetic three-axis accelerometer signal.

The signal is generated here, and no sensor was recorded: gravity in a random direction, a slow sway,
noise and, in three windows of four, one damped burst along X, Y or Z. At each time step the model says
which axis has been tapped so far. A step sees only its own four samples, so it must attend to the tap.

Writes model.safetensors (the state dict) and stages.safetensors (one window, stage by stage).
"""

import math
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

STEPS, SAMPLES, AXES = 32, 4, 3
WIDTH, HEADS = 16, 2
# In nn.MultiheadAttention, true means blocked.
FUTURE = torch.ones(STEPS, STEPS, dtype=torch.bool).triu(1)


def windows(tap_step: Tensor, tap_axis: Tensor) -> tuple[Tensor, Tensor]:
    """Signals in g as [window, step, samples * axes], and each step's label: 0, or 1 to 3 for X to Z."""
    count = len(tap_step)
    time = torch.arange(STEPS * SAMPLES).view(1, -1, 1)
    gravity = nn.functional.normalize(torch.randn(count, 1, AXES), dim=-1)
    sway = 0.2 * torch.sin(time * 0.1 * torch.rand(count, 1, AXES) + math.tau * torch.rand(count, 1, AXES))
    since = time - SAMPLES * tap_step.view(-1, 1, 1)
    burst = (since >= 0) * torch.exp(-since.clamp(min=0) / 3) * torch.cos(2.2 * since)
    direction = nn.functional.one_hot(tap_axis, AXES + 1)[:, None, 1:]
    tap = burst * direction * (0.8 + torch.rand(count, 1, 1))
    signal = gravity + sway + tap + 0.05 * torch.randn(count, STEPS * SAMPLES, AXES)
    labels = (torch.arange(STEPS) >= tap_step[:, None]) * tap_axis[:, None]
    return signal.view(count, STEPS, SAMPLES * AXES), labels


def random_windows(count: int) -> tuple[Tensor, Tensor]:
    return windows(torch.randint(STEPS, (count,)), torch.randint(AXES + 1, (count,)))


class TapFinder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Sequential(nn.Linear(SAMPLES * AXES, WIDTH), nn.Tanh())
        self.attention = nn.MultiheadAttention(WIDTH, HEADS, batch_first=True)
        self.classify = nn.Linear(WIDTH, AXES + 1)

    def forward(self, signal: Tensor) -> Tensor:
        x = self.embed(signal)
        return self.classify(self.attention(x, x, x, attn_mask=FUTURE)[0])


def stages(attention: nn.MultiheadAttention, x: Tensor) -> dict[str, Tensor]:
    """What PyTorch computes from one window's frames, under the names that `live --expect` knows."""
    output, weights = attention(x, x, x, attn_mask=FUTURE, average_attn_weights=False)
    q, k, v = nn.functional.linear(x, attention.in_proj_weight, attention.in_proj_bias).chunk(3, dim=-1)
    by_head = {name: t.view(STEPS, HEADS, -1).transpose(0, 1) for name, t in (("q", q), ("k", k), ("v", v))}
    return {name: t.contiguous() for name, t in dict(by_head, x=x, weights=weights, output=output).items()}


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    model = TapFinder()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2, weight_decay=0.1)
    for _ in range(400):
        signal, labels = random_windows(32)
        loss = nn.functional.cross_entropy(model(signal).flatten(0, 1), labels.flatten())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    folder = Path(__file__).parent
    with torch.no_grad():
        signal, labels = random_windows(1000)
        accuracy = (model(signal).argmax(-1) == labels).float().mean()
        print(f"right at {accuracy:.1%} of the steps of 1,000 new synthetic windows")

        signal, _ = windows(tap_step=torch.tensor([12]), tap_axis=torch.tensor([2]))
        sample = stages(model.attention, model.embed(signal)[0])
        answers = "".join("-XYZ"[label] for label in model(signal)[0].argmax(-1))
        print(f"the saved window, tapped on Y at step 12: {answers}")
    about = {"signal": "synthetic"}
    save_file(model.state_dict(), folder / "model.safetensors", about)
    save_file(sample, folder / "stages.safetensors", {"rules": '{"causal": true}'})


if __name__ == "__main__":
    main()
