"""The check that the traits' classes share."""

from typing import TypeVar

from tenprim.errors import ArgumentTypeError

Kind = TypeVar("Kind")


def instance(method: str, argument: str, value: object, kind: type[Kind]) -> Kind:
    if not isinstance(value, kind):
        raise ArgumentTypeError(f"{method}: {argument} is {value!r}; expected a {kind.__name__}")
    return value
