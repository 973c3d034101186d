"""Trains the built-in model and, if it meets every bound, writes it beside this script.

    pip install torch transformers
    python model/builtin/train.py

The loss is next-token cross-entropy alone. Nothing tells any head where to look.
"""

import argparse
import json
import random
import shutil
import string
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import torch
from evaluate import evaluate
from grammar import KINDS, Writer
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import LlamaConfig, LlamaForCausalLM

SEED = 0
STEPS = 5000
MEANING_ONLY_STEPS = 1500
BATCH_TOKENS = 512
LEARNING_RATE = 3e-3
POSITIONS = 64
UNKNOWN, START, END = SPECIAL = ["[UNK]", "[BOS]", "[EOS]"]
NO_LOSS = -100

Example = list[tuple[int, int]]  # Each token's id, and its label.


def build_vocabulary(texts: list[str]) -> list[str]:
    """Special tokens, the words of the texts, then the pieces that spell any other ASCII word."""
    counts = Counter(word for text in texts for word in text.split())
    words = sorted(counts, key=lambda word: (-counts[word], word))
    # Punctuation is always split off, so only letters and digits can continue a word.
    inner = string.digits + string.ascii_lowercase
    characters = [c for c in string.punctuation + inner if c not in counts]
    return SPECIAL + words + characters + [f"##{c}" for c in inner]


def build_tokenizer(vocabulary: list[str]) -> Tokenizer:
    ids = {piece: index for index, piece in enumerate(vocabulary)}
    tokenizer = Tokenizer(models.WordPiece(ids, unk_token=UNKNOWN))
    tokenizer.add_special_tokens(SPECIAL)
    tokenizer.normalizer = normalizers.BertNormalizer(lowercase=True)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{START} $A", pair=f"{START} $A $B", special_tokens=[(START, ids[START])]
    )
    return tokenizer


def build_model(vocabulary: list[str]) -> LlamaForCausalLM:
    config = LlamaConfig(
        vocab_size=len(vocabulary),
        hidden_size=64,
        intermediate_size=96,
        num_hidden_layers=3,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=POSITIONS,
        tie_word_embeddings=True,
        bos_token_id=vocabulary.index(START),
        eos_token_id=vocabulary.index(END),
        initializer_range=0.05,
        attention_dropout=0.2,  # No head can count on another to fetch the referent.
    )
    return LlamaForCausalLM(config)


def encode(text: str, tokenizer: Tokenizer, rng: random.Random) -> Example:
    """Now and then slips in a spelled-out word, to be read past but never predicted."""
    example = [(token, token) for token in tokenizer.encode(f"{text} {END}").ids]
    if rng.random() < 0.08:
        word = "".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 8)))
        pieces = tokenizer.encode(word, add_special_tokens=False).ids
        at = rng.randrange(1, len(example) - 1)
        example[at:at] = [(piece, NO_LOSS) for piece in pieces]
    return example


def batches(writer: Writer, tokenizer: Tokenizer) -> Iterator[list[Example]]:
    """Endless batches, each of texts of about one length so that little is padding."""
    while True:
        examples = (encode(writer.text(), tokenizer, writer.random) for _ in range(1000))
        groups: list[list[Example]] = [[]]
        for example in sorted((e for e in examples if len(e) <= POSITIONS), key=len):
            if len(groups[-1]) * len(example) >= BATCH_TOKENS:
                groups.append([])
            groups[-1].append(example)
        writer.random.shuffle(groups)
        yield from groups


def train(model: LlamaForCausalLM, writer: Writer, tokenizer: Tokenizer) -> None:
    data = batches(writer, tokenizer)
    optimizer = torch.optim.AdamW(
        model.parameters(), LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.05, fused=True
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, LEARNING_RATE, total_steps=STEPS, pct_start=0.1, cycle_momentum=False
    )
    for step in range(1, STEPS + 1):
        # Given every kind at once, a first-layer head settles agreement from the pronoun alone,
        # and meaning, which needs context, is left to no head. So the hard kind comes first.
        writer.kinds = ("meaning",) if step <= MEANING_ONLY_STEPS else KINDS
        batch = next(data)
        length = max(map(len, batch))
        padded = torch.tensor([e + [(0, NO_LOSS)] * (length - len(e)) for e in batch])
        ids, labels = padded.unbind(-1)
        loss = model(input_ids=ids, labels=labels, use_cache=False).loss
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        if step % 250 == 0:
            print(f"step {step}: loss {loss.item():.3f}, {time.process_time():.0f} s", flush=True)


def save(model: LlamaForCausalLM, tokenizer: Tokenizer, pieces: list[str], folder: Path) -> None:
    model.half().save_pretrained(folder)
    (folder / "generation_config.json").unlink()
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "vocab.txt").write_text("".join(f"{piece}\n" for piece in pieces))
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "do_lower_case": True,
        "model_max_length": POSITIONS,
        "model_input_names": ["input_ids", "attention_mask"],
        "unk_token": UNKNOWN,
        "bos_token": START,
        "eos_token": END,
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the built-in model.")
    parser.add_argument("--output", type=Path, default=Path(__file__).parent)
    output = parser.parse_args().output

    torch.set_num_threads(1)  # Sums then keep their order, and a run repeats.
    torch.manual_seed(SEED)
    writer = Writer(SEED)
    vocabulary = build_vocabulary([writer.text() for _ in range(20_000)])
    tokenizer = build_tokenizer(vocabulary)
    model = build_model(vocabulary)
    print(f"{len(vocabulary)} pieces, {model.num_parameters()} parameters", flush=True)
    train(model, writer, tokenizer)

    with tempfile.TemporaryDirectory() as staging:
        save(model, tokenizer, vocabulary, Path(staging))
        if failures := evaluate(Path(staging)):
            sys.exit(f"{output} is unchanged, because " + "; ".join(failures))
        output.mkdir(parents=True, exist_ok=True)
        for file in Path(staging).iterdir():
            shutil.copyfile(file, output / file.name)


if __name__ == "__main__":
    main()
