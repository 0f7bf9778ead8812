"""Train a small network with scikit-learn, then run it with tenprim and compare."""

import sys
import timeit
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.neural_network import MLPClassifier

import tenprim as tp

Layer = tuple[NDArray[np.float32], NDArray[np.float32]]


def predict(images: NDArray[np.float32], layers: list[Layer]) -> NDArray[np.int64]:
    backend = tp.CpuBackend
    x = images
    for weights, bias in layers[:-1]:
        x = backend.relu(backend.linear(x, weights, bias))
    return tp.argmax(backend.linear(x, *layers[-1]), axis=1)


def milliseconds(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=20, repeat=30)) / 20 * 1000


def main() -> int:
    digits = load_digits()
    images = (digits.data / 16).astype(np.float32)
    model = MLPClassifier((256, 128), random_state=0).fit(images, digits.target)
    # Constants cannot change, so tenprim packs them for its kernels only once.
    layers = [
        (tp.constant(weights), tp.constant(bias))
        for weights, bias in zip(model.coefs_, model.intercepts_, strict=True)
    ]

    matches = int(np.sum(model.classes_[predict(images, layers)] == model.predict(images)))
    config = tp.show_config("dicts")
    print(f"{matches} of {len(images)} predictions match scikit-learn's")
    print(f"scikit-learn  {milliseconds(lambda: model.predict(images)):.3f} ms")
    print(f"tenprim       {milliseconds(lambda: predict(images, layers)):.3f} ms")
    print(f"instruction set {config['instruction_set']}, {config['threads']} threads")
    return 0 if matches == len(images) else 1


if __name__ == "__main__":
    sys.exit(main())
