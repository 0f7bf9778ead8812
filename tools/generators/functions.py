"""Write the public elementwise functions, each a compiled entry point with its own signature."""

from _kernels.table import OPERATIONS

HEADER = '''\
"""The elementwise functions that need nothing but their row of the table."""

from tenprim._ops.map.dispatch cimport Elementwise, apply

from tenprim._ops.map.declaring import elementwise
from tenprim.traits.tensor import ArrayLike, DTypeLike, Tensor
'''

TEMPLATE = '''

cdef Elementwise {name}_operation = Elementwise("{name}")


@elementwise("{name}")
def {name}(
    {inputs}, /, out: Tensor | None = None, *, dtype: DTypeLike | None = None
) -> Tensor:
    """{summary}

    Inputs broadcast and promote as in NumPy. The result goes into `out` if that is given, and is
    computed in `dtype` if that is.
    """
    return apply({name}_operation, {padded}, out, dtype)
'''


def module() -> str:
    text, names = HEADER, []
    for operation in OPERATIONS.values():
        if operation.generated:
            text += TEMPLATE.format(
                name=operation.name,
                inputs=", ".join(f"{name}: ArrayLike" for name in operation.inputs),
                summary=operation.summary,
                padded=", ".join((*operation.inputs, "None", "None")[:3]),
            )
            text += "".join(f"\n\n{alias} = {operation.name}\n" for alias in operation.aliases)
            names += [operation.name, *operation.aliases]
    return f"{text}\n\n__all__ = {names!r}\n"
