"""Check and time the two example networks against the same ones in eager PyTorch.

Needs the `benchmark` extra, and downloads the models. Each library is timed in its own process.
"""

import multiprocessing
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples"))

TOLERANCE = 1e-4  # of the largest output
TOKENS = 64


def torch_resnet(weights: dict, images):
    import torch.nn.functional as F

    def convolve(name, norm, x, stride=1):
        w = weights[f"{name}.weight"]
        statistics = (
            weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        )
        return F.batch_norm(F.conv2d(x, w, None, stride, w.shape[-1] // 2), *statistics)

    x = F.max_pool2d(convolve("conv1", "bn1", images, 2).relu_(), 3, 2, 1)
    for layer in range(1, 5):
        for block in range(2):
            name, stride = f"layer{layer}.{block}", 2 if layer > 1 and block == 0 else 1
            y = convolve(f"{name}.conv1", f"{name}.bn1", x, stride).relu_()
            y = convolve(f"{name}.conv2", f"{name}.bn2", y)
            if stride == 2:
                x = convolve(f"{name}.downsample.0", f"{name}.downsample.1", x, stride)
            x = y.add_(x).relu_()
    return F.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


def torch_minilm(weights: dict, tokens, present):
    import torch.nn.functional as F

    def linear(name, x):
        return F.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def norm(name, x):
        weight, bias = (weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return F.layer_norm(x, x.shape[-1:], weight, bias, 1e-12)

    words, places, kinds = (
        weights[f"embeddings.{table}_embeddings.weight"]
        for table in ("word", "position", "token_type")
    )
    x = norm("embeddings", F.embedding(tokens, words) + places[: tokens.shape[1]] + kinds[0])
    for layer in (f"encoder.layer.{i}" for i in range(6)):
        heads = (
            linear(f"{layer}.attention.self.{part}", x).unflatten(2, (12, -1)).transpose(1, 2)
            for part in ("query", "key", "value")
        )
        y = (
            F.scaled_dot_product_attention(*heads, present[:, None, None])
            .transpose(1, 2)
            .flatten(2)
        )
        x = norm(f"{layer}.attention.output", x + linear(f"{layer}.attention.output.dense", y))
        y = F.gelu(linear(f"{layer}.intermediate.dense", x))
        x = norm(f"{layer}.output", x + linear(f"{layer}.output.dense", y))
    return F.normalize((x * present[..., None]).sum(1))


def forward_passes(library: str, network: str, batch: int) -> list[Callable[[], object]]:
    """The ways to run a network, of which the fastest counts."""
    if library == "torch":
        import torch  # before tenprim, so that it keeps its own OpenMP settings
    import minilm
    import resnet18

    rng = np.random.default_rng(0)
    if network == "resnet18":
        weights = resnet18.load_weights(resnet18.MODEL)
        inputs = [rng.standard_normal((batch, 224, 224, 3), np.float32)]
    else:
        weights = minilm.load(minilm.MODEL)[0]
        lengths = rng.integers(TOKENS // 2, TOKENS, (batch, 1))
        inputs = [rng.integers(1000, 20_000, (batch, TOKENS)), np.arange(TOKENS) <= lengths]
    if library == "tenprim":
        return [
            partial(
                {"resnet18": resnet18.ResNet18, "minilm": minilm.MiniLM}[network](weights), *inputs
            )
        ]

    torch.set_grad_enabled(False)
    tensors = {name: torch.tensor(w) for name, w in weights.items()}
    inputs = list(map(torch.tensor, inputs))
    if network == "minilm":
        return [partial(torch_minilm, tensors, *inputs)]
    images = inputs[0].permute(0, 3, 1, 2)
    last = {
        k: w.to(memory_format=torch.channels_last) if w.ndim == 4 else w for k, w in tensors.items()
    }
    return [
        partial(torch_resnet, tensors, images.contiguous()),
        partial(torch_resnet, last, images),
    ]


def measure(library: str, network: str, batch: int) -> tuple[np.ndarray, float]:
    passes = forward_passes(library, network, batch)
    seconds = min(min(timeit.repeat(run, number=1, repeat=8 + 60 // batch)) for run in passes)
    return np.asarray(passes[0]()), seconds


def main() -> int:
    agree = True
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for network in ("resnet18", "minilm"):
            for batch in (1, 16):
                (ours, time), (theirs, torch_time) = (
                    pool.apply(measure, (library, network, batch))
                    for library in ("tenprim", "torch")
                )
                error = abs(ours - theirs).max() / abs(theirs).max()
                agree &= error <= TOLERANCE
                print(
                    f"{network:9} batch {batch:2}: tenprim {time * 1e3:.2f} ms, PyTorch "
                    f"{torch_time * 1e3:.2f} ms, {torch_time / time:.2f}x; error {error:.1e}"
                )
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
