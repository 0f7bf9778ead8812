from typing import Any

from numpy.typing import NDArray

from tenprim._ops.einsum.steps import Schedule
from tenprim.traits.operators import TypedFact

class Program:
    returns_view: bool
    def __init__(
        self, schedule: Schedule, shapes: tuple[tuple[int, ...], ...], name: str
    ) -> None: ...
    @property
    def schedule(self) -> Schedule: ...
    def infer(self, operands: list[NDArray[Any]], **options: Any) -> TypedFact: ...
    def run(
        self,
        operands: list[NDArray[Any]],
        algebra: object,
        mask: object,
        subset: object,
        out: object,
        dtype: object = None,
        order: object = "K",
        casting: object = None,
    ) -> NDArray[Any]: ...

def working_code(
    operands: list[NDArray[Any]], out: object, dtype: object, operation: str
) -> int: ...
def take_operands(values: tuple[object, ...], operation: str) -> list[NDArray[Any]]: ...
