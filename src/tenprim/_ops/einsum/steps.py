"""Breaking an expression into steps of one or two operands."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from tenprim._ops.einsum.expression import UNIT, Expression
from tenprim._runtime.arguments import integers
from tenprim._runtime.loading import load
from tenprim.errors import ValidationError

Path = Sequence[Sequence[int]]
MOST_AXES = 64


class Step(NamedTuple):
    """Tensors are numbered: the operands, and then each step's result."""

    tensors: tuple[int, ...]
    inputs: tuple[str, ...]
    output: str
    size: int  # of the result
    flops: int

    def __str__(self) -> str:
        return f"{','.join(self.inputs).replace(UNIT, '1')}->{self.output}"


class Schedule(NamedTuple):
    expression: Expression
    steps: tuple[Step, ...]
    peak: int  # the most elements that intermediates hold at once


def _labels(*terms: str) -> str:
    return "".join(dict.fromkeys("".join(terms))).replace(UNIT, "")


def _left_to_right(count: int) -> Path:
    return [tuple(range(count))]


def _searched(expression: Expression, method: Any, most_elements: int | None = None) -> Path:
    opt_einsum = load("opt_einsum")
    terms = [_labels(term) for term in expression.inputs]
    output = "".join(label for label in expression.output if expression.sizes[label] != 1)
    shapes = [tuple(max(expression.sizes[label], 1) for label in term) for term in terms]
    try:
        opt_einsum.paths.get_path_fn(method)
        path, _ = opt_einsum.contract_path(
            f"{','.join(terms)}->{output}",
            *shapes,
            shapes=True,
            optimize=method,
            memory_limit=most_elements,
        )
    except KeyError:
        raise ValidationError(f"einsum: optimize is {method!r}, which names no method") from None
    except RuntimeError:  # no order keeps to the limit
        return _left_to_right(len(terms))
    return list(path)


def _checked(path: Sequence[Any], count: int) -> Path:
    groups = [integers(g, "einsum", "a step of the path") for g in path if g != "einsum_path"]
    for group in groups:
        if not group or len(set(group)) < len(group) or not all(0 <= i < count for i in group):
            raise ValidationError(f"einsum: the path's step {group} does not fit {count} operands")
        count -= len(group) - 1
    if count != 1:
        raise ValidationError(f"einsum: the path leaves {count} operands; expected 1")
    return groups or [(0,)]


def _path(expression: Expression, optimize: Any) -> Path:
    count = len(expression.inputs)
    if isinstance(optimize, list | tuple):
        if (
            len(optimize) == 2
            and isinstance(optimize[0], str)
            and isinstance(optimize[1], int | float)
        ):
            return _searched(expression, optimize[0], int(max(1, min(optimize[1], 2**63))))
        return _checked(optimize, count)
    if isinstance(optimize, str):
        return _searched(expression, optimize)
    if optimize not in (True, False, None):
        raise ValidationError(
            f"einsum: optimize is {optimize!r}; expected a bool, a name or a path"
        )
    return _searched(expression, "auto") if optimize and count > 2 else _left_to_right(count)


def _follow(expression: Expression, path: Path, sums_first: bool = True) -> Schedule:
    """`sums_first` sums an axis that only one operand of a pair has before the two meet."""
    terms, sizes = list(expression.inputs), expression.sizes
    given = len(terms)
    waiting = list(range(given))
    steps: list[Step] = []
    peak = 0

    def size(labels: str) -> int:
        return math.prod(sizes[label] for label in labels)

    def add(tensors: tuple[int, ...], others: list[int]) -> int:
        nonlocal peak
        inputs = tuple(terms[t] for t in tensors)
        needed = set(expression.output).union(*(terms[t] for t in others))
        labels = _labels(*inputs)
        output = (
            "".join(label for label in labels if label in needed) if others else expression.output
        )
        if len(output) > MOST_AXES:
            raise ValidationError(
                f"einsum: a result would have {len(output)} axes, above {MOST_AXES}"
            )
        operations = len(tensors) - 1 + any(label not in output for label in labels)
        steps.append(Step(tensors, inputs, output, size(output), operations * size(labels)))
        held = [size(terms[t]) for t in (*tensors, *others) if t >= given]
        peak = max(peak, sum(held) + (size(output) if others else 0))
        terms.append(output)
        return len(terms) - 1

    for group in path:
        first, *rest = (waiting[i] for i in group)
        waiting = [t for i, t in enumerate(waiting) if i not in group]
        if not rest and not waiting and first < given:
            first = add((first,), [])
        while rest:
            pair = [first, rest.pop(0)]
            for side in (0, 1) if sums_first else ():
                others = [pair[1 - side], *rest, *waiting]
                if set(_labels(terms[pair[side]])).difference(
                    expression.output, *(terms[t] for t in others)
                ):
                    pair[side] = add((pair[side],), others)
            first = add(tuple(pair), rest + waiting)
        waiting.append(first)
    return Schedule(expression, tuple(steps), peak)


def _thriftier(expression: Expression, optimize: Any, most_elements: int) -> Iterator[Schedule]:
    paths = [_path(expression, optimize)]
    if optimize is True or isinstance(optimize, str):
        for share in (1, 2, 3):
            with suppress(ValueError):
                paths.append(_searched(expression, "auto", max(most_elements // share, 1)))
    for path in paths:
        yield _follow(expression, path)
        yield _follow(expression, path, sums_first=False)


def schedule(
    expression: Expression, optimize: Any, limit: int | None = None, item_size: int = 8
) -> Schedule:
    """The steps, in an order whose intermediates take at most `limit` bytes."""
    best = _follow(expression, _path(expression, optimize))
    if limit is None or best.peak * item_size <= limit:
        return best
    options = list(_thriftier(expression, optimize, limit // item_size))
    fitting = [option for option in options if option.peak * item_size <= limit]
    if not fitting:
        least = min(option.peak for option in options) * item_size
        raise ValidationError(
            f"einsum: memory_limit is {limit} bytes, but the best order found needs {least}"
        )
    return min(fitting, key=lambda option: sum(step.flops for step in option.steps))
