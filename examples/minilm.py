"""Rank sentences by their similarity to a query with all-MiniLM-L6-v2, in tenprim alone.

python examples/minilm.py [QUERY SENTENCE ...] [--model NAME_OR_FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Padding, Tokenizer, Truncation

import tenprim as tp

Array = NDArray[np.float32]
MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS, MOST_TOKENS = 6, 12, 256
SENTENCES = [
    "How do I make my code run faster?",
    "The train leaves at nine.",
    "Profile the program, then optimise its slowest loop.",
    "She ran the race in record time.",
]


def load(model: str) -> tuple[dict[str, Array], CompiledTokenizer]:
    files = ["model.safetensors", "tokenizer.json"]
    folder = Path(model if Path(model).is_dir() else snapshot_download(model, allow_patterns=files))
    tokenizer = Tokenizer.from_file(str(folder / files[1]))
    tokenizer.padding = Padding()
    tokenizer.truncation = Truncation(max_length=MOST_TOKENS)
    return load_file(folder / files[0]), tokenizer.compile()


class MiniLM:
    def __init__(self, weights: dict[str, Array]) -> None:
        self.weights = {name: tp.constant(w) for name, w in weights.items()}

    def linear(self, name: str, x: Array) -> Array:
        return tp.linear(x, self.weights[f"{name}.weight"].T, self.weights[f"{name}.bias"])

    def norm(self, name: str, x: Array) -> Array:
        weight, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return tp.layer_norm(x, weight, bias, eps=1e-12)

    def attend(self, name: str, x: Array, penalty: Array) -> Array:
        q, k, v = (
            self.linear(f"{name}.{part}", x).reshape(*x.shape[:2], HEADS, -1).swapaxes(1, 2)
            for part in ("query", "key", "value")
        )
        shares = tp.softmax(q * q.shape[-1] ** -0.5 @ k.mT + penalty)
        return (shares @ v).swapaxes(1, 2).reshape(x.shape)

    @tp.fuse
    def __call__(self, tokens: NDArray[np.int64], present: NDArray[np.bool_]) -> Array:
        """From padded rows of tokens to a unit vector for each."""
        words, places, kinds = (
            self.weights[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "position", "token_type")
        )
        x = tp.take(words, tokens, axis=0) + places[: tokens.shape[1]] + kinds[0]
        x = self.norm("embeddings", x)
        penalty = tp.where(present, np.float32(0), -np.inf)[:, None, None]
        for layer in (f"encoder.layer.{i}" for i in range(LAYERS)):
            y = self.attend(f"{layer}.attention.self", x, penalty)
            y = self.linear(f"{layer}.attention.output.dense", y)
            x = self.norm(f"{layer}.attention.output", x + y)
            y = tp.gelu(self.linear(f"{layer}.intermediate.dense", x))
            x = self.norm(f"{layer}.output", x + self.linear(f"{layer}.output.dense", y))
        total = tp.einsum("st,stf->sf", present, x)
        return total / tp.sqrt(tp.sum(total**2, axis=1, keepdims=True))


def encode(
    tokenizer: CompiledTokenizer, sentences: list[str]
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    rows = tokenizer.encode_batch(sentences)
    return np.array([row.ids for row in rows]), np.array([row.attention_mask for row in rows], bool)


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    cli.add_argument("sentences", nargs="*", default=SENTENCES, help="the query, and then the rest")
    cli.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    options = cli.parse_args()
    weights, tokenizer = load(options.model)
    vectors = MiniLM(weights)(*encode(tokenizer, options.sentences))
    similarities = tp.matmul(vectors[1:], vectors[0])
    print(options.sentences[0])
    for index in np.argsort(-similarities):
        print(f"{similarities[index]:6.3f}  {options.sentences[1 + index]}")


if __name__ == "__main__":
    main()
