from collections.abc import Sequence

from tenprim.traits.tensor import Tensor

class Rolled:
    array: Tensor
    def __init__(self, array: Tensor, shifts: Sequence[int]) -> None: ...
    def computed(self) -> Tensor: ...
