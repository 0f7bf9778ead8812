"""The row that declares a public function.

The graph, `tp.fuse`, `tenprim.dask`, the shared tests, the sweep, the fuzzer and the reference all
read these rows, and know nothing else about a function.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property, partial
from typing import Any, Concatenate, Protocol

from tenprim._runtime.recording import recordable
from tenprim.traits.operators import TypedFact

Function = Callable[..., Any]
signature = cache(inspect.signature)


class Decorator(Protocol):
    def __call__[F: Function](self, function: F, /) -> F: ...


class Fusion(Enum):
    """A function's part in a fused plan."""

    CALL = "runs as it is"
    MAP = "joins a region; it meets recorders by itself, an operation at a time"
    REDUCTION = "ends a region, whose results it takes a tile at a time"
    NORM = "may overwrite its first input"
    VIEW = "only rearranges its input, and takes a recorder as it would an array"
    COMPOSED = "is a few calls of other functions, and passes a recorder on to them"
    UPDATE = "writes to its first argument, and returns nothing"
    NONE = "takes no recorder"


@dataclass(eq=False, repr=False)  # each method that it writes slows the import
class Row:
    """A field that is a function takes, by name, whichever of a call's arguments it lists.

    It may also list `name`, `row`, and `arguments` for them all. `flops` may list `result`, for the
    inferred fact. Its tensors have the right shapes and dtypes, but not the values.
    """

    function: Function
    family: str  # its section of the reference
    # The parameters that take tensors. One in brackets takes a sequence of them.
    tensors: str
    # Makes the eager call's checks, and gives a TypedFact, or a tuple of them for several results.
    # An UPDATE gives its target's. None if the result is no array, or the data decides its shape.
    infer: Function | None
    # Arguments as source text, over the arrays of tests/support/samples.py.
    samples: tuple[str, ...]
    # How tenprim.dask splits it: a way, and what that way needs to know. "none" takes a reason.
    chunks: tuple[Any, ...]
    # What it stands for inside tp.fuse, as dotted names. "numpy.ndarray.sum" is a method.
    stands_for: str = ""
    fusion: Fusion = Fusion.CALL
    raises: bool | Function = False  # for some values of its tensors
    flops: Function | None = None
    # Is called as the function is, and applies `epilogue=` to each tile of a fresh result.
    with_epilogue: Function | None = None
    widened_by_out: bool = False  # an `out` of another dtype changes the arithmetic
    # It calls other functions, whose errors then take its name. COMPOSED implies this.
    has_steps: bool = False
    # Turns the positional arguments of another calling form into those that `tensors` describes.
    respell: Function | None = None

    @cached_property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def tensor_names(self) -> frozenset[str]:
        return frozenset(name.strip("[]") for name in self.tensors.split())

    def bind(self, /, *arguments: Any, **keywords: Any) -> dict[str, Any]:
        """Every argument of a call by name, with the defaults."""
        try:
            bound = signature(self.function).bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{self.name}: {error}") from None
        bound.apply_defaults()
        return bound.arguments

    def call(self, arguments: dict[str, Any]) -> Any:
        """Run the function on arguments as `bind` gives them."""
        bound = inspect.BoundArguments(signature(self.function), arguments)
        return self.function(*bound.args, **bound.kwargs)

    def ask(self, field: Any, arguments: Mapping[str, Any], **more: Any) -> Any:
        """What a field says of a call."""
        if not callable(field):
            return field
        known = {"name": self.name, "row": self, "arguments": arguments, **arguments, **more}
        return field(**{name: known[name] for name in signature(field).parameters if name in known})


ROWS: dict[Function, Row] = {}


def row(family: str, **fields: Any) -> Decorator:
    """Declare a public function, which then hands its call to any recorder that it meets."""

    def declare[F: Function](function: F) -> F:
        if fields.get("fusion") not in (Fusion.MAP, Fusion.VIEW, Fusion.NONE):
            has_steps = fields.get("has_steps", fields.get("fusion") is Fusion.COMPOSED)
            function = recordable(function, "[" in fields["tensors"], has_steps)
        ROWS[function] = Row(function, family, **fields)
        return function

    return declare


def moving(
    family: str, tensors: str, infer: Function | None, stands_for: str, *samples: str, **fields: Any
) -> Decorator:
    """Declare a function that moves data, which Dask has its own ways to do."""
    fields |= {"chunks": ("none", "use dask.array to move data"), "stands_for": stands_for}
    return row(family, tensors=tensors, infer=infer, samples=samples, **fields)


def of_rank[**Parameters, Result](
    template: Callable[Concatenate[int, Parameters], Result], rank: int, name: str
) -> Callable[Parameters, Result]:
    """A function of its own, from one whose first argument is the count of spatial axes."""
    function: Any = partial(template, rank)
    function.__name__ = function.__qualname__ = name
    function.__module__, function.__doc__ = template.__module__, template.__doc__
    return function  # type: ignore[no-any-return]


def like(x: Any) -> TypedFact:
    return TypedFact(x.dtype, x.shape)


def settled_by(checked: Function) -> Function:
    """The `infer` of a function whose checks first give a setup that has its dtype and shape."""
    return lambda row, arguments: like(row.ask(checked, arguments)[0])
