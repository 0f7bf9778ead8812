"""From rows of the table to chains and kernel calls on numbered registers."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import count, groupby, pairwise
from typing import NamedTuple

from tenprim import errors
from tenprim._kernels import steps
from tenprim._kernels.dtypes import ALL, FLOATS, item_size, unsigned
from tenprim._kernels.operation import Kernel
from tenprim._kernels.table import OPERATIONS
from tenprim._ops import kernels
from tenprim._ops.map import promotion

SIZES = [item_size(dtype) for dtype in ALL]
FEW_CALLS = 48  # in a longer region, reordering could keep too many blocks alive
DEEPEST_TEST = 8  # of logic between comparisons and the `where` that they decide
Refusal = Callable[[], Exception]
Step = tuple[int, int, int]  # as a ChainStep


class Value(NamedTuple):
    """What a register holds, before registers are shared."""

    number: int
    code: int


class Call(NamedTuple):
    kernel: int
    out: int
    inputs: tuple[int, ...]
    actions: tuple[int, ...] = ()  # that do the same in a chain


class Instruction(NamedTuple):
    """A kernel's call, or a chain whose elements have `size` bytes."""

    kernel: int = 0
    out: int = 0
    inputs: tuple[int, ...] = ()
    chain: tuple[Step, ...] = ()
    size: int = 0


class Listing(NamedTuple):
    """Registers are numbered: the results, arrays, single values, temporaries."""

    instructions: list[Instruction]
    refusals: dict[int, Refusal]  # by the instruction that is a guard
    results: Sequence[Value]
    arrays: int
    values: int
    registers: int
    locals: int  # the last temporaries, whose values stay within a chain
    widest: int
    # What each value after the inputs is made from. A result's layout follows from that.
    lineage: list[tuple[int, ...]]


@cache
def resolve(row: str, codes: tuple[int, ...], requested: int) -> promotion.Resolution:
    return promotion.resolve(OPERATIONS[row], row, list(codes), requested)


@cache
def _actions(row: str, *computed: int) -> tuple[int, ...]:
    return steps.actions_of(OPERATIONS[row].kernel(tuple([ALL[code] for code in computed])))


@cache
def _counting(target: int) -> tuple[int, ...]:
    """The action that makes ones and zeros of truth values that are as wide."""
    dtype = unsigned(ALL[target])
    return steps.actions_of(Kernel("logic.nonzero", (dtype,), dtype))


@cache
def _conversion(source: int, via: int, target: int) -> list[tuple[int, int]]:
    return kernels.conversion_steps(source, via, target, "")


class Assembler:
    """Each operation rounds to its own dtype, so results have the bits of separate calls."""

    def __init__(self, arrays: Sequence[int], values: Sequence[int]) -> None:
        self.arrays = len(arrays)
        self.inputs = [Value(place, code) for place, code in enumerate((*arrays, *values))]
        self.sizes = [SIZES[value.code] for value in self.inputs]
        self.calls: dict[int, Call] = {}  # by the value that each makes
        self.guards: dict[int, Refusal] = {}
        self.tests: set[int] = set()  # the bools that a chain can make
        self.converted: dict[tuple[Value, int, int], Value] = {}
        self.widened: dict[tuple[int, int], int | None] = {}

    def _emit(self, kernel: int, size: int, *inputs: int, actions: tuple[int, ...] = ()) -> int:
        number = len(self.sizes)
        self.calls[number] = Call(kernel, number, inputs, actions)
        self.sizes.append(size)
        return number

    def cast(self, value: Value, via: int, target: int) -> Value:
        if value.code == via == target:
            return value
        if (value, via, target) not in self.converted:
            number = value.number
            actions = _counting(target) if ALL[value.code] == "bool" else ()
            if actions and (wide := self._widen(number, SIZES[target])) is not None:
                number = self._emit(0, SIZES[target], wide, actions=actions)
            else:
                for kernel, size in _conversion(value.code, via, target):
                    number = self._emit(kernel, size, number)
            self.converted[value, via, target] = Value(number, target)
        return self.converted[value, via, target]

    def _widen(self, test: int, size: int, depth: int = 0) -> int | None:
        """The same truth values in `size` bytes each, if they come from comparing such numbers."""
        if self.sizes[test] == size:
            return test
        if test in self.tests and depth < DEEPEST_TEST and (test, size) not in self.widened:
            call = self.calls[test]
            inputs = [x for n in call.inputs if (x := self._widen(n, size, depth + 1)) is not None]
            whole = len(inputs) == len(call.inputs)
            wide = self._emit(0, size, *inputs, actions=call.actions) if whole else None
            self.widened[test, size] = wide
        return self.widened.get((test, size))

    def apply(self, row: str, operands: Sequence[Value], requested: int) -> Value:
        loop = resolve(row, tuple([value.code for value in operands]), requested)
        if (
            row == "clip" and ALL[code := loop.dtypes[0]] in FLOATS
        ):  # as steps that a chain can take
            x, low, high = [self.cast(value, code, code) for value in operands]
            return self.apply("minimum", [high, self.apply("maximum", [low, x], -1)], -1)
        if row == "positive" and loop.dtypes[0] == operands[0].code:
            return operands[0]
        if row == "multiply" and operands[0] == operands[1] and ALL[loop.dtypes[0]] in FLOATS:
            return self.apply("square", operands[:1], requested)  # which loads it once
        return self._compute(row, operands, loop)

    def _compute(self, row: str, operands: Sequence[Value], loop: promotion.Resolution) -> Value:
        inputs = [
            self.cast(*each).number
            for each in zip(operands, loop.dtypes[1:], loop.computed[1:], strict=False)
        ]
        if loop.guard:
            formula = OPERATIONS[row].formula(ALL[loop.dtypes[-1]])
            assert formula is not None
            assert formula.guard is not None
            message = f"{row}: {formula.guard.message} in {OPERATIONS[row].inputs[-1]}"
            self.guards[self._emit(loop.guard, 1, inputs[-1])] = partial(
                getattr(errors, formula.guard.error), message
            )
        size, actions = SIZES[loop.computed[0]], _actions(row, *loop.computed[1:])
        if row == "where" and actions and (wide := self._widen(inputs[0], size)) is not None:
            inputs[0] = wide
        number = self._emit(loop.kernel, size, *inputs, actions=actions)
        if actions and ALL[loop.computed[0]] == "bool":
            self.tests.add(number)
        return self.cast(Value(number, loop.computed[0]), loop.dtypes[0], loop.dtypes[0])

    def _chained_size(self, call: Call) -> int:
        """0 for a call that no chain can make."""
        size = self.sizes[call.out]
        return size if call.actions and all(self.sizes[n] == size for n in call.inputs) else 0

    def _needed(self, results: Sequence[int]) -> list[Call]:
        needed = {*results, *self.guards}
        for call in reversed(self.calls.values()):
            if call.out in needed:
                needed.update(call.inputs)
        return [call for call in self.calls.values() if call.out in needed]

    def _schedule(self, calls: list[Call], sizes: dict[int, int]) -> list[Call]:
        """An order with few chains, in which a step takes up the value of the one before."""
        ordered: list[Call] = []
        waiting = {call.out: call for call in calls}
        running, size = -1, 0
        while waiting:
            ready = [call for call in waiting.values() if waiting.keys().isdisjoint(call.inputs)]
            alike = [call for call in ready if sizes[call.out] == size]
            call = next((c for c in alike if size and running in c.inputs), (alike or ready)[0])
            ordered.append(waiting.pop(call.out))
            running, size = call.out, sizes[call.out]
        return ordered

    def _share_registers(self, calls: list[Call], numbers: set[int], first: int) -> dict[int, int]:
        """Registers from `first` on, for some of the values."""
        registers: dict[int, int] = {}
        last_uses = {number: call for call in calls for number in call.inputs}
        free: list[int] = []
        unused = count(first)
        for call in calls:
            dead = [n for n in set(call.inputs) if n in numbers and last_uses[n] is call]
            # A kernel may write over an input only element for element.
            free += [registers[n] for n in dead if self.sizes[n] == self.sizes[call.out]]
            if call.out in numbers:
                registers[call.out] = free.pop() if free else next(unused)
            free += [registers[n] for n in dead if self.sizes[n] != self.sizes[call.out]]
        return registers

    def _chain(self, calls: list[Call], registers: dict[int, int]) -> Iterator[Step]:
        running = -1
        for call in calls:
            if running not in call.inputs:  # a single value is cheaper as an operand
                running = min(call.inputs, key=lambda n: self.arrays <= n < len(self.inputs))
                yield steps.LOAD, registers[running], registers[running]
            side = call.inputs.index(running)
            others = [registers[n] for place, n in enumerate(call.inputs) if place != side]
            # A step with no operand names one that is safe to read.
            others = others or [registers[calls[0].inputs[0]]]
            yield call.actions[side], others[0], others[-1]
            running = call.out
            if running in registers:
                move = steps.FINISH if call is calls[-1] else steps.STORE
                yield move, registers[running], registers[running]

    def _copy(self, value: Value) -> int:
        return self._compute("positive", [value], resolve("positive", (value.code,), -1)).number

    def finish(self, values: Sequence[Value]) -> Listing:
        """The first result is written last, so it may lie over an input."""
        results: list[int] = []
        for value in values:
            is_own = value.number in self.calls and value.number not in results
            results.append(value.number if is_own else self._copy(value))
        if any(results[0] in call.inputs for call in self._needed(results)):
            results[0] = self._copy(values[0])
        calls = [call for call in self._needed(results) if call.out != results[0]]
        sizes = {call.out: self._chained_size(call) for call in self.calls.values()}
        calls = self._schedule(calls, sizes) if len(calls) <= FEW_CALLS else calls
        calls.append(self.calls[results[0]])

        # A value that only the next step of its chain uses is never stored.
        uses = Counter(number for call in calls for number in call.inputs)
        passed = {
            call.out
            for call, after in pairwise(calls)
            if sizes[call.out] == sizes[after.out] > 0
            and uses[call.out] == after.inputs.count(call.out) == 1
        }
        runs = [(size, list(run)) for size, run in groupby(calls, lambda call: sizes[call.out])]
        chains = {call.out: i for i, (size, run) in enumerate(runs) if size for call in run}
        escaping = {n for c in calls for n in c.inputs if chains.get(n, -1) != chains.get(c.out)}
        registers = {n: place for place, n in enumerate((*results, *range(len(self.inputs))))}
        temporaries = uses.keys() - passed - registers.keys()
        registers |= self._share_registers(calls, temporaries & escaping, len(registers))
        blocks = max(registers.values()) + 1
        registers |= self._share_registers(calls, temporaries - escaping, blocks)

        instructions, refusals = [], {}
        for size, group in runs:
            if size:
                chain = tuple(self._chain(group, registers))
                instructions.append(Instruction(chain=chain, size=size))
                continue
            for kernel, out, inputs, _ in group:
                if out in self.guards:
                    refusals[len(instructions)] = self.guards[out]
                operands = tuple([registers[n] for n in inputs])
                instructions.append(Instruction(kernel, registers.get(out, 0), operands))
        return Listing(
            instructions,
            refusals,
            values,
            self.arrays,
            len(self.inputs) - self.arrays,
            max(registers.values()) + 1,
            max(registers.values()) + 1 - blocks,
            max(self.sizes),
            [call.inputs for call in self.calls.values()],
        )
