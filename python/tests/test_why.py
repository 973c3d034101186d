"""`why` gives the command's numbers, as arrays."""

import numpy as np
import pytest
from support import FIXTURES

from attnscope import Error, why

TEXT = "The dog scared the cat because it"


def test_the_parts_add_up_to_the_score():
    found = why("builtin", TEXT, answer="barked", foil="purred")
    assert found["direct"].shape == found["ablated"].shape == (3, 4)
    assert found["hidden"].shape == (len(found["spans"]),)
    rest, sources = found["rest"], found["sources"]
    total = found["direct"].sum() + rest["feed_forward"].sum() + rest["embedding"] + rest["biases"]
    assert found["score"] > 1 and total == pytest.approx(found["score"], abs=1e-4)
    assert sources["effects"].sum() == pytest.approx(
        found["direct"][sources["layer"], sources["head"]], abs=1e-4
    )
    swapped = why("builtin", TEXT, answer="purred", foil="barked", only=["direct", "lens"])
    np.testing.assert_allclose(swapped["direct"], -found["direct"], atol=1e-5)
    assert "ablated" not in swapped


def test_a_reply_is_given_or_written():
    assert why(FIXTURES / "gpt2", "a cat", reply="-a", only="hidden")["reply"] == "-a"
    assert "barked" in why("builtin", TEXT, reply=True, only="hidden")["reply"]


def test_an_answer_of_several_tokens_is_refused():
    with pytest.raises(Error, match="is 4 tokens"):
        why("builtin", TEXT, answer="barked at the moon")


def test_a_model_that_is_loaded_in_python_is_refused():
    with pytest.raises(Error, match="cannot take a function; give its name"):
        why(lambda text: text, TEXT)
