"""A call of a public function, as a way of splitting sees it."""

from copy import deepcopy
from functools import cached_property, partial
from typing import Any

from dask.array import Array

from tenprim._ops.rows import ROWS, Function, Row
from tenprim.dask._arrays import is_number, lazy, outline


def _run(
    function: Function,
    options: dict[str, Any],
    names: tuple[str, ...],
    /,
    *chunks: Any,
    **more: Any,
) -> Any:
    return ROWS[function].call(options | dict(zip(names, chunks, strict=True)) | more)


class Call:
    def __init__(self, row: Row, arguments: dict[str, Any]) -> None:
        self.row, self.name, self.arguments = row, row.name, arguments

    @cached_property
    def tensors(self) -> dict[str, Any]:
        """Dask arrays, in the order of the parameters. Python numbers and None stay as they are."""
        return {
            name: x if x is None or is_number(x) else lazy(x, self.name, name)
            for name, x in self.arguments.items()
            if name in self.row.tensor_names
        }

    def array(self, place: int) -> Array:
        """One of the tensors, which may not be left out."""
        name, x = list(self.tensors.items())[place]
        return lazy(x, self.name, name)

    def ask(self, field: Function | None) -> Any:
        """What a function of the row says of the call, on outlines of its tensors."""
        outlines = {name: outline(x) for name, x in self.tensors.items() if isinstance(x, Array)}
        return self.row.ask(field, self.arguments | outlines)

    def infer(self) -> Any:
        """Make the checks of the call in memory, and give the facts of its result."""
        return self.ask(self.row.infer)

    def task(self, **changes: Any) -> Function:
        """The call on a chunk of each of the tensors. It takes further changes as keywords."""
        options = {name: x for name, x in self.arguments.items() if name not in self.tensors}
        # The caller may change a list before the tasks run.
        return partial(_run, self.row.function, deepcopy(options | changes), tuple(self.tensors))
