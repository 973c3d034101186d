"""`convert` and `run`, on graphs whose examples have PyTorch's own outputs."""

import numpy as np
import pytest
from safetensors.numpy import load_file
from support import FIXTURES, data

from attnscope import Error, OutOfRangeError, convert, run, show


def network(name):
    folder = FIXTURES / "networks" / name
    return folder / "model.onnx", load_file(folder / "example.safetensors")


@pytest.mark.parametrize("name", ["kwt", "masked", "ids", "two_sizes"])
def test_a_network_gives_pytorchs_outputs(tmp_path, name):
    graph, example = network(name)
    image = convert(graph, example, tmp_path / "network.img")
    assert "of the example's own outputs" in repr(image) and image.path.is_file()
    expected = {key: example.pop(key) for key in ("y", "scores", "features") if key in example}
    found = run(image, example)
    found = found if name == "two_sizes" else {"y": found}
    assert found.keys() == expected.keys()
    for key in expected:
        np.testing.assert_allclose(found[key], expected[key], atol=1e-4, strict=True)


def test_int8_names_the_samples_that_are_out_of_range_and_keeps_the_outputs(tmp_path):
    graph, example = network("kwt")
    image = convert(graph, example["x"], tmp_path / "kwt.img", store="int8", labels=example["labels"])
    assert "In int8" in image.report
    loud = example["x"][:4] * np.array([1, 100, 1, 100]).reshape(4, 1, 1, 1)
    with pytest.raises(OutOfRangeError, match="in 2 of 4 samples") as caught:
        run(image, loud)
    assert caught.value.samples.tolist() == [1, 3]
    np.testing.assert_array_equal(caught.value.outputs[::2], run(image, loud[::2]))
    assert data(show(image, loud, window=0)) != data(show(image, loud, window=2))


def test_a_stream_runs_for_longer_than_its_example(tmp_path):
    folder = FIXTURES.parent.parent / "firmware-demo/sensor/stream"
    image = convert(folder / "model.onnx", folder / "example.safetensors", tmp_path / "s.img", stream=True)
    example = load_file(folder / "example.safetensors")
    frames = example["x"].shape[1]
    found = run(image, np.tile(example["x"][:1], (1, 2, 1)))
    assert found.shape[1] == 2 * frames
    np.testing.assert_allclose(found[:, :frames], example["y"][:1], atol=1e-4)


def test_a_refusal_has_the_commands_message_and_writes_nothing(tmp_path):
    graph, example = network("kwt")
    with pytest.raises(Error, match="LSTM"):
        convert(*network("recurrent"), tmp_path / "network.img")
    with pytest.raises(Error, match="--max-error is 1.0e-5"):
        convert(graph, example, tmp_path / "network.img", store="int8", max_error=1e-5)
    with pytest.raises(Error, match="give a torch.nn.Module"):
        convert({"weight": np.ones(3)}, example, tmp_path / "network.img")
    assert not list(tmp_path.iterdir())


def test_source_that_is_not_ours_is_replaced_only_by_force(tmp_path):
    header = tmp_path / "network.h"
    header.write_text("// mine\n")
    with pytest.raises(Error, match="--force"):
        convert(*network("ids"), header)
    assert header.read_text() == "// mine\n"
    convert(*network("ids"), header, force=True)
    assert "network_run" in header.read_text()


def test_inputs_of_the_wrong_shape_are_refused(tmp_path):
    graph, example = network("kwt")
    image = convert(graph, example, tmp_path / "kwt.img")
    with pytest.raises(Error, match=r'^cannot use inputs: "x" is \[\d+, 1, 25, 12\]') as caught:
        run(image, example["x"].swapaxes(2, 3))
    assert type(caught.value) is Error
