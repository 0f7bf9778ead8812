"""The choice among all the actions that a chain can take.

It is a tree of branches, as a jump table costs four times as much wherever the system keeps
indirect branches from being predicted, as many virtual machines do.
"""

from itertools import accumulate

from _kernels import steps

from .common import function, like

WORTH_A_SPLAT = 2  # the share of an action that gets a form for an operand with one value


def formula(action: steps.Action, number: int) -> str:
    zero, names = like(action.lanes), "xyz"[: action.operands + 1]
    return function(
        f"inline vu8 action_{number}({', '.join(f'vu8 {name}_bytes' for name in names)})",
        [
            *(f"cdef v{zero.lower()} {name} = reinterpret({zero}, {name}_bytes)" for name in names),
            f"return reinterpret(U8, {action.source})",
        ],
    )


def locate(name: str, field: str) -> list[str]:
    return [
        f"{name} = find(registers, step.{field}, start)",
        f"{name}_at = apart if registers[step.{field}].moves == STAYS else at",
    ]


def branch(condition: str, then: list[str], otherwise: list[str]) -> list[str]:
    return [
        f"if {condition}:",
        *(f"    {x}" for x in then),
        "else:",
        *(f"    {x}" for x in otherwise),
    ]


def tree(cases: list[tuple[float, list[str]]], first: int) -> list[str]:
    """Each branch halves the cases' shares."""
    if len(cases) == 1:
        return cases[0][1]
    shares = list(accumulate(share for share, _ in cases))
    half = min(range(1, len(cases)), key=lambda count: abs(2 * shares[count - 1] - shares[-1]))
    return branch(
        f"step.action < {first + half}", tree(cases[:half], first), tree(cases[half:], first + half)
    )


def module() -> str:
    each, store = "for j in range(vectors):", "    store(x[j], y + y_at[j])"
    cases: list[tuple[float, list[str]]] = [
        (8, [each, store, "return False"]),
        (8, [each, store]),
        (8, [each, "    x[j] = load(U8, y + y_at[j])"]),
    ]
    for action, number in steps.actions().items():
        operands = "".join(f", load(U8, {name} + {name}_at[j])" for name in "yz"[: action.operands])
        lines = locate("z", "other") * (action.operands > 1)
        lines += [each, f"    x[j] = action_{number}(x[j]{operands})"]
        if action.operands == 1 and action.share >= WORTH_A_SPLAT:
            once = [each, f"    x[j] = action_{number}(x[j], load(U8, y))"]
            lines = branch("registers[step.operand].moves", lines, once)
        cases.append((action.share, lines))
    return (
        "from tenprim._kernels.abi.chains cimport STAYS, ChainStep, Register, find\n"
        "from tenprim._kernels.simd cimport *\n\n"
        f"cdef enum:\n    STORE = {steps.STORE}\n"
        + "".join(formula(*action) for action in steps.actions().items())
        + function(
            "inline bint act(const ChainStep* step, const Register* registers, Py_ssize_t start, "
            "int vectors, vu8* x, const size_t* at, const size_t* apart)",
            [
                "cdef int j",
                *(f"cdef char* {name}" for name in "yz"),
                *(f"cdef const size_t* {name}_at" for name in "yz"),
                *locate("y", "operand"),
                *tree(cases, 0),
                "return True",
            ],
        )
    )
