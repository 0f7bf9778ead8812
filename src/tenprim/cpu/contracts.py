"""The checks that the strict traits share."""

from collections.abc import Sequence
from typing import TypeVar

from tenprim._runtime.arrays import as_output, refuse_output_shape, share_elements
from tenprim.errors import ArgumentTypeError, ValidationError
from tenprim.traits import Tensor

Kind = TypeVar("Kind")


def instance(method: str, argument: str, value: object, kind: type[Kind]) -> Kind:
    if not isinstance(value, kind):
        raise ArgumentTypeError(f"{method}: {argument} is {value!r}; expected a {kind.__name__}")
    return value


def same_dtype(a: Tensor, b: Tensor) -> bool:
    """Byte order is a matter of layout, so it does not count."""
    return a.dtype is b.dtype or (a.dtype.kind == b.dtype.kind and a.itemsize == b.itemsize)


def require_one_dtype(method: str, names: Sequence[str], operands: Sequence[Tensor]) -> None:
    for place in range(1, len(operands)):
        if not same_dtype(operands[0], operands[place]):
            raise ArgumentTypeError(
                f"{method}: {names[place]} has dtype {operands[place].dtype}; "
                f"expected {operands[0].dtype}, as {names[0]} has"
            )


def common_shape(method: str, names: Sequence[str], operands: Sequence[Tensor]) -> tuple[int, ...]:
    """The one shape of the operands that are not 0-d."""
    shape: tuple[int, ...] = ()
    for operand in operands:
        if not shape:
            shape = operand.shape
        elif operand.shape != shape and operand.ndim:
            shapes = " and ".join(f"{n} {x.shape}" for n, x in zip(names, operands, strict=True))
            raise ValidationError(f"{method}: the shapes are {shapes}; expected one shape, or 0-d")
    return shape


def separate_output(
    method: str, out: object, shape: tuple[int, ...], inputs: Sequence[Tensor]
) -> Tensor:
    """`out`, once it is known to have this shape, the inputs' dtype, and memory of its own."""
    target = as_output(out, method)
    if target.shape != shape:
        refuse_output_shape(target, shape, method)
    if not same_dtype(target, inputs[0]):
        raise ArgumentTypeError(
            f"{method}: out has dtype {target.dtype}; expected {inputs[0].dtype}"
        )
    for source in inputs:
        if share_elements(target, source):
            raise ValidationError(f"{method}: out overlaps an input; expected separate memory")
    return target
