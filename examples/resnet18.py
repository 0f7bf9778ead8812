"""Classify an image with ResNet-18, in tenprim alone.

python examples/resnet18.py IMAGE [--model NAME_OR_FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from numpy.typing import NDArray
from PIL import Image, ImageOps
from safetensors.numpy import load_file

import tenprim as tp

Array = NDArray[np.float32]
MODEL = "timm/resnet18.a1_in1k"
MEAN, DEVIATION = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])
SIDE, CROP_SHARE = 224, 0.95


def load_weights(model: str) -> dict[str, Array]:
    folder = (
        model
        if Path(model).is_dir()
        else snapshot_download(model, allow_patterns="model.safetensors")
    )
    return load_file(Path(folder) / "model.safetensors")


class ResNet18:
    def __init__(self, weights: dict[str, Array]) -> None:
        self.layers = {"fc": (tp.constant(weights["fc.weight"].T), tp.constant(weights["fc.bias"]))}
        # A batch norm is a scale and a shift, which fold into the convolution before it.
        for name in (key.removesuffix(".weight") for key, w in weights.items() if w.ndim == 4):
            norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
            scale = weights[f"{norm}.weight"] * tp.rsqrt(weights[f"{norm}.running_var"] + 1e-5)
            shift = weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * scale
            self.layers[name] = (
                tp.constant(weights[f"{name}.weight"] * scale[:, None, None, None]),
                tp.constant(shift),
            )

    def convolve(self, name: str, x: Array, stride: int = 1) -> Array:
        w, b = self.layers[name]
        return tp.conv2d(x, w, b, stride=stride, padding=w.shape[-1] // 2)

    def block(self, name: str, x: Array, stride: int) -> Array:
        y = tp.relu(self.convolve(f"{name}.conv1", x, stride))
        shortcut = x if stride == 1 else self.convolve(f"{name}.downsample.0", x, stride)
        return tp.relu(self.convolve(f"{name}.conv2", y) + shortcut)

    @tp.fuse
    def __call__(self, images: Array) -> Array:
        """From (image, row, column, colour) to a score for each class."""
        # A transposed view keeps the channels last in memory, through every layer.
        x = self.convolve("conv1", images.transpose(0, 3, 1, 2), 2)
        x = tp.relu(tp.max_pool2d(x, 3, stride=2, padding=1))
        for layer in range(1, 5):
            x = self.block(f"layer{layer}.0", x, 1 if layer == 1 else 2)
            x = self.block(f"layer{layer}.1", x, 1)
        return tp.linear(tp.mean(x, axis=(2, 3)), *self.layers["fc"])


def read_image(path: str) -> Array:
    with Image.open(path) as file:
        image = ImageOps.exif_transpose(file).convert("RGB")
    width, height = image.size
    side = min(width, height) * CROP_SHARE
    box = ((width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2)
    pixels = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, box), np.float32)
    return (pixels / 255 - MEAN) / DEVIATION


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    cli.add_argument("image")
    cli.add_argument("--model", default=MODEL, help="a name on Hugging Face, or a folder")
    cli.add_argument("--labels", type=Path, help="a text file with each class's name on a line")
    options = cli.parse_args()
    image = read_image(options.image)
    chances = tp.softmax(ResNet18(load_weights(options.model))(image[None])[0])
    labels = options.labels.read_text().splitlines() if options.labels else None
    for index in np.argsort(-chances)[:5]:
        print(f"{chances[index]:6.1%}  {labels[index] if labels else f'ImageNet class {index}'}")


if __name__ == "__main__":
    main()
