"""Checks on arguments that are not arrays."""

import operator
from typing import Any

from tenprim._runtime.arrays import axis_index
from tenprim.errors import ArgumentTypeError, ValidationError


def integer(value: Any, operation: str, argument: str) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise ArgumentTypeError(
            f"{operation}: {argument} is {value!r}; expected an integer"
        ) from None


def flag(value: Any, operation: str, argument: str) -> bool:
    try:
        return bool(value)
    except ValueError:
        raise ArgumentTypeError(f"{operation}: {argument} is {value!r}; expected a bool") from None


def integers(values: Any, operation: str, argument: str) -> tuple[int, ...]:
    """A sequence of integers, or one alone."""
    try:
        try:
            return tuple(map(operator.index, values))
        except TypeError:
            return (operator.index(values),)
    except TypeError:
        raise ArgumentTypeError(
            f"{operation}: {argument} is {values!r}; expected integers"
        ) from None


def distinct_axes(values: Any, ndim: int, operation: str, argument: str) -> tuple[int, ...]:
    axes = tuple(
        axis_index(axis, ndim, operation) for axis in integers(values, operation, argument)
    )
    if len(set(axes)) < len(axes):
        raise ValidationError(f"{operation}: {argument} is {values}, which names an axis twice")
    return axes
