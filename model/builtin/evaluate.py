"""Holds a saved model to its bounds, on pairs of nouns that it never saw together.

    python model/builtin/evaluate.py

It reads the folder as any user of `transformers` would, and writes `held-out.csv` into it.
"""

import csv
import sys
from pathlib import Path

import torch
from grammar import KINDS, NOUNS, Puzzle, Writer
from transformers import AutoModelForCausalLM, AutoTokenizer

BOUND = 0.9
MAX_BYTES = 256 * 1024
ROWS_A_KIND = 100
SAMPLES = 200


def puzzles(writer: Writer) -> list[Puzzle]:
    """The referent is the nearer noun in exactly half of each kind."""
    return [writer.puzzle(kind, referent_first=row % 2 == 0) for kind in KINDS for row in range(ROWS_A_KIND)]


class Examinee:
    def __init__(self, folder: Path) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModelForCausalLM.from_pretrained(
            folder, dtype=torch.float32, attn_implementation="eager"
        ).requires_grad_(False)

    def solve(self, rows: list[Puzzle]) -> list[torch.Tensor]:
        """By row: whether the likeliest next word is the referent's own. By row, layer and head:
        whether the pronoun's largest weight is on the referent, and the weights on both nouns."""
        results = []
        for row in rows:
            inputs = self.tokenizer(row.prompt, return_tensors="pt")
            tokens = inputs.tokens()
            output = self.model(**inputs, output_attentions=True)
            word = self.tokenizer.decode(output.logits[0, -1].argmax())
            weights = torch.cat(output.attentions)[:, :, -1]
            referent, other = tokens.index(row.referent.word), tokens.index(row.distractor.word)
            looked = weights.argmax(-1) == referent
            predicted = torch.tensor(word == row.answer)
            results.append((predicted, looked, weights[..., referent], weights[..., other]))
        return [torch.stack(column).float() for column in zip(*results, strict=True)]

    def sample(self) -> list[list[str]]:
        """Texts drawn from the start token alone, at temperature 1."""
        torch.manual_seed(0)
        config = self.model.config
        start = torch.full((SAMPLES, 1), config.bos_token_id)
        texts = self.model.generate(
            start,
            attention_mask=torch.ones_like(start),
            do_sample=True,
            top_k=0,
            max_length=config.max_position_embeddings,
            pad_token_id=config.eos_token_id,
        )
        return [self.tokenizer.convert_ids_to_tokens(ids) for ids in texts.tolist()]


def is_sound(words: list[str]) -> bool:
    """The text ends, spells nothing out, and gives each deed to a noun that it has mentioned."""
    doers = {noun.deed.split()[0]: {noun.singular, noun.plural} for noun in NOUNS}
    del doers["told"]  # Anyone may tell someone something.
    owned = all(doers[word] & set(words[:at]) for at, word in enumerate(words) if word in doers)
    return owned and "[EOS]" in words and not any(word.startswith("##") for word in words)


def write_rows(rows: list[Puzzle], path: Path) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["kind", "sentence", "pronoun", "referent", "distractor", "next"])
        for row in rows:
            nouns = row.referent.word, row.distractor.word
            table.writerow([row.kind, row.prompt, row.prompt.split()[-1], *nouns, row.answer])


def evaluate(folder: Path) -> list[str]:
    """Prints the figures, and returns the bounds that the model misses."""
    examinee = Examinee(folder)
    # The head is chosen on training pairs, so the held-out rows play no part in the choice.
    by_kind = examinee.solve(puzzles(Writer(1)))[1].unflatten(0, (len(KINDS), -1)).mean(1)
    by_head = by_kind.amin(0)
    layer, head = divmod(int(by_head.argmax()), by_head.shape[1])

    rows = puzzles(Writer(2, held_out=True))
    write_rows(rows, folder / "held-out.csv")
    predicted, *heads = examinee.solve(rows)
    columns = torch.stack([predicted, *(column[:, layer, head] for column in heads)], dim=1)
    shares = {}
    for kind, block in zip(KINDS, columns.split(ROWS_A_KIND), strict=True):
        right, looked, on_referent, on_other = block.mean(0).tolist()
        shares[f"{kind}: predicts the referent's word"] = right
        shares[f"{kind}: head {layer}.{head} looks most at the referent"] = looked
        print(f"{kind}: mean weight {on_referent:.2f} on the referent, {on_other:.2f} on the other")
    shares["sampled texts are sound"] = sum(map(is_sound, examinee.sample())) / SAMPLES

    for claim, share in shares.items():
        print(f"{claim}: {share:.1%}")
    failures = [f"{claim}: only {share:.1%}" for claim, share in shares.items() if share < BOUND]
    if (size := (folder / "model.safetensors").stat().st_size) > MAX_BYTES:
        failures.append(f"the weights take {size} bytes, over {MAX_BYTES}")
    return failures


if __name__ == "__main__":
    sys.exit("; ".join(evaluate(Path(__file__).parent)) or None)
