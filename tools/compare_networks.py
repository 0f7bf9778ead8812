"""Check and time the two example networks against the same ones in eager PyTorch and ONNX Runtime.

Needs the `benchmark` extra, and downloads the models. Each library is timed in its own process.
"""

import io
import multiprocessing
import os
import sys
import timeit
import warnings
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


def exported(network: Callable, inputs: list) -> Callable[[], object]:
    """PyTorch's network, with its weights as constants, in an ONNX Runtime session."""
    import onnxruntime
    import torch

    module, file = torch.nn.Module(), io.BytesIO()
    module.forward = network
    names = [f"input{i}" for i in range(len(inputs))]
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            module, tuple(inputs), file, input_names=names, opset_version=20, dynamo=False
        )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(file.getvalue(), options)
    feed = {name: x.numpy() for name, x in zip(names, inputs, strict=True)}
    return lambda: session.run(None, feed)[0]


def forward_passes(library: str, network: str, batch: int) -> list[Callable[[], object]]:
    """The ways to run a network, of which the fastest counts."""
    if library != "tenprim":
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
    if library == "onnxruntime" and network == "minilm":
        return [exported(partial(torch_minilm, tensors), inputs)]
    if network == "minilm":
        return [partial(torch_minilm, tensors, *inputs)]
    images = inputs[0].permute(0, 3, 1, 2)
    if library == "onnxruntime":
        return [exported(partial(torch_resnet, tensors), [images.contiguous()])]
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
                ours, time = pool.apply(measure, ("tenprim", network, batch))
                print(f"{network}, batch {batch}: tenprim {time * 1e3:.2f} ms")
                for peer in ("torch", "onnxruntime"):
                    theirs, own = pool.apply(measure, (peer, network, batch))
                    error = abs(ours - theirs).max() / abs(theirs).max()
                    agree &= error <= TOLERANCE
                    print(f"  {peer:12}{own * 1e3:7.2f} ms, {own / time:.2f}x; error {error:.1e}")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
