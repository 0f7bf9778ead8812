"""The choice among all the actions that a chain can take.

It is a tree of branches, as a jump table costs four times as much wherever the system keeps
indirect branches from being predicted, as many virtual machines do.
"""

from itertools import accumulate

from _kernels import steps

from .common import function, like


def formula(action: steps.Action, number: int) -> str:
    zero, names = like(action.lanes), "xyz"[: action.operands + 1]
    return function(
        f"inline vu8 action_{number}({', '.join(f'vu8 {name}_bytes' for name in names)})",
        [
            *(f"cdef v{zero.lower()} {name} = reinterpret({zero}, {name}_bytes)" for name in names),
            f"return reinterpret(U8, {action.source})",
        ],
    )


def tree(cases: list[tuple[float, list[str]]], first: int) -> list[str]:
    """Each branch halves the cases' shares."""
    if len(cases) == 1:
        return cases[0][1]
    shares = list(accumulate(share for share, _ in cases))
    half = min(range(1, len(cases)), key=lambda count: abs(2 * shares[count - 1] - shares[-1]))
    return [
        f"if step.action < {first + half}:",
        *(f"    {line}" for line in tree(cases[:half], first)),
        "else:",
        *(f"    {line}" for line in tree(cases[half:], first + half)),
    ]


def module() -> str:
    each, store = "for j in range(vectors):", "    store(x[j], y + at[j])"
    cases: list[tuple[float, list[str]]] = [
        (8, [each, store, "return False"]),
        (8, [each, store]),
        (16, [each, "    x[j] = load(U8, y + at[j])"]),
    ]
    for action, number in steps.actions().items():
        operands = "".join(f", load(U8, {name} + at[j])" for name in "yz"[: action.operands])
        lines = ["z = find(registers, step.other, start)"] * (action.operands > 1)
        cases.append((action.share, [*lines, each, f"    x[j] = action_{number}(x[j]{operands})"]))
    return (
        "from tenprim._kernels.abi.chains cimport ChainStep, Register, find\n"
        "from tenprim._kernels.simd cimport *\n\n"
        f"cdef enum:\n    STORE = {steps.STORE}\n"
        + "".join(map(formula, steps.actions(), steps.actions().values()))
        + function(
            "inline bint act(const ChainStep* step, const Register* registers, Py_ssize_t start, "
            "int vectors, vu8* x, const size_t* at)",
            [
                "cdef int j",
                "cdef char* y = find(registers, step.operand, start)",
                "cdef char* z",
                *tree(cases, 0),
                "return True",
            ],
        )
    )
