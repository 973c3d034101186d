"""`convert` on PyTorch's modules, and `show` on its tensors."""

from collections import namedtuple

import numpy as np
import pytest
import torch
from support import data, page_of, weights
from torch import nn

from attnscope import Error, convert, run, show


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected.detach().numpy(), atol=1e-4, strict=True)


class Padded(nn.Module):
    """Two inputs and two outputs, with dropout, and rows of padding that the fast path would zero."""

    def __init__(self):
        super().__init__()
        self.blocks = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 16, 0.5, batch_first=True), 1)

    def forward(self, x, padding):
        tokens = self.blocks(x, src_key_padding_mask=padding)
        return {"tokens": tokens, "nothing": None, "x": tokens[:, 0]}


@pytest.mark.parametrize("by_name", [False, True])
def test_several_inputs_and_outputs_keep_their_names_and_the_module_its_mode(tmp_path, by_name):
    module, x, padding = Padded(), torch.randn(6, 5, 8), torch.arange(5) >= torch.arange(6)[:, None] % 4 + 2
    module.blocks.layers[0].norm1.eval()
    modes = [part.training for part in module.modules()]
    image = convert(module, {"padding": padding, "x": x} if by_name else (x, padding), tmp_path / "a.img")
    assert [part.training for part in module.modules()] == modes and torch.backends.mha.get_fastpath_enabled()
    assert "1 attention" in image.report

    found = run(image, {"x": x.requires_grad_(), "padding": padding})
    expected = module.eval()(x, padding)
    assert found.keys() == {"tokens", "x_output"}
    assert_close(found["tokens"], expected["tokens"])
    assert_close(found["x_output"], expected["x"])


def test_a_module_in_bf16_is_left_so_and_an_example_is_not_changed(tmp_path):
    module = nn.Sequential(nn.ReLU(inplace=True), nn.Linear(4, 3)).bfloat16()
    x = np.random.default_rng(0).normal(size=(5, 4)).astype("f4")
    image = convert(module, x, tmp_path / "a.img")
    assert module[1].weight.dtype == torch.bfloat16 and x.min() < 0
    assert_close(run(image, x), module.float()(torch.tensor(x)))


class Causal(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(3, 2, 3)

    def forward(self, frames):
        return namedtuple("Result", "levels")(self.conv(nn.functional.pad(frames.mT, (2, 0))).mT)


def test_a_stream(tmp_path):
    module, longer = Causal(), torch.randn(2, 30, 3)
    image = convert(module, torch.randn(4, 10, 3), tmp_path / "a.img", stream=True)
    assert "a frame at a time" in image.report
    assert_close(run(image, longer), module(longer).levels)


class Branching(nn.Module):
    def forward(self, x):
        return x if x.sum() > 0 else -x


@pytest.mark.parametrize(
    ("module", "example", "message"),
    [
        (Branching(), torch.ones(2, 3), "PyTorch cannot export the module: .*data-dependent"),
        (nn.Bilinear(3, 3, 1), (torch.ones(2, 3), torch.ones(3, 3)), "same samples along its first axis"),
        # Its tokens lie along the first axis, so each sample depends on the others.
        (nn.TransformerEncoderLayer(4, 1, 8), torch.arange(48.0).sin().view(6, 2, 4), "example"),
    ],
)
def test_what_cannot_be_right_is_refused(tmp_path, module, example, message):
    with pytest.raises(Error, match=message):
        convert(module, example, tmp_path / "a.img")
    assert module.training and not list(tmp_path.iterdir())


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64])
def test_tensors_of_any_type_with_a_gradient_are_shown(dtype):
    maps = torch.tensor(weights(2, 1, 3, 4, 4), requires_grad=True).to(dtype)
    expected = page_of(maps.detach().float().numpy()[:, 0])
    assert data(show(tuple(maps))) == data(show(maps)) == expected
