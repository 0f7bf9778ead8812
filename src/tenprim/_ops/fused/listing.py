"""From rows of the table to a list of kernel calls on numbered registers."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import groupby
from typing import NamedTuple

from tenprim import errors
from tenprim._kernels.dtypes import ALL, FLOATS, item_size
from tenprim._kernels.table import OPERATIONS
from tenprim._ops import kernels
from tenprim._ops.map import promotion

SIZES = [item_size(dtype) for dtype in ALL]
FEW_CALLS = 24  # in a longer region, reordering could keep too many blocks alive
Refusal = Callable[[], Exception]


class Call(NamedTuple):
    kernel: int
    out: int
    inputs: tuple[int, ...]
    chain: tuple[tuple[int, int], ...] = ()  # actions and their operands, for a chain's kernel


class Listing(NamedTuple):
    instructions: list[Call]
    refusals: dict[int, Refusal]  # by the instruction that is a guard
    arrays: int
    values: int
    registers: int
    widest: int
    result: int


@cache
def resolve(row: str, codes: tuple[int, ...], requested: int) -> promotion.Resolution:
    return promotion.resolve(OPERATIONS[row], row, list(codes), requested)


@cache
def _conversion(source: int, via: int, target: int) -> list[tuple[int, int]]:
    return kernels.conversion_steps(source, via, target, "")


class Value(NamedTuple):
    """What a register holds, before registers are shared."""

    number: int
    code: int


class Assembler:
    """Each operation rounds to its own dtype, so results have the bits of separate calls."""

    def __init__(self, arrays: Sequence[int], values: Sequence[int]) -> None:
        self.counts = len(arrays), len(values)
        self.inputs = [Value(place, code) for place, code in enumerate((*arrays, *values), 1)]
        self.sizes = [0, *[SIZES[value.code] for value in self.inputs]]
        self.calls: list[Call] = []
        self.guards: dict[int, Refusal] = {}
        self.arithmetic: dict[int, tuple[str, str]] = {}  # the row and dtype, if a chain can do it
        self.converted: dict[tuple[Value, int, int], Value] = {}

    def _emit(self, kernel: int, size: int, *inputs: int) -> int:
        self.calls.append(Call(kernel, len(self.sizes), inputs))
        self.sizes.append(size)
        return len(self.sizes) - 1

    def cast(self, value: Value, via: int, target: int) -> Value:
        if value.code == via == target:
            return value
        if (value, via, target) not in self.converted:
            number = value.number
            for kernel, size in _conversion(value.code, via, target):
                number = self._emit(kernel, size, number)
            self.converted[value, via, target] = Value(number, target)
        return self.converted[value, via, target]

    def apply(self, row: str, operands: Sequence[Value], requested: int) -> Value:
        loop = resolve(row, tuple([value.code for value in operands]), requested)
        inputs = [
            value.number for value in map(self.cast, operands, loop.dtypes[1:], loop.computed[1:])
        ]
        if loop.guard:
            formula = OPERATIONS[row].formula(ALL[loop.dtypes[-1]])
            assert formula is not None
            assert formula.guard is not None
            message = f"{row}: {formula.guard.message} in {OPERATIONS[row].inputs[-1]}"
            self.guards[self._emit(loop.guard, 1, inputs[-1])] = partial(
                getattr(errors, formula.guard.error), message
            )
        number = self._emit(loop.kernel, SIZES[loop.computed[0]], *inputs)
        if row in kernels.module("chains").ACTIONS and ALL[loop.computed[0]] in FLOATS:
            self.arithmetic[number] = row, ALL[loop.computed[0]]
        return self.cast(Value(number, loop.computed[0]), loop.dtypes[0], loop.dtypes[0])

    def _share_registers(self, result: int, last_uses: dict[int, int]) -> dict[int, int]:
        fixed = count = len(self.inputs) + 1
        registers = {number: number for number in range(fixed)} | {result: 0}
        free: list[int] = []
        for i, call in enumerate(self.calls):
            dead = [n for n in dict.fromkeys(call.inputs) if last_uses[n] == i and n >= fixed]
            # A kernel may write over an input only element for element.
            free += [registers[n] for n in dead if self.sizes[n] == self.sizes[call.out]]
            if call.out != result:
                registers[call.out] = free.pop() if free else count
                count = max(count, registers[call.out] + 1)
            free += [registers[n] for n in dead if self.sizes[n] != self.sizes[call.out]]
            if call.out not in last_uses and call.out != result:
                free.append(registers[call.out])
        return registers

    def _chain(self, places: list[int], last_uses: dict[int, int]) -> Iterator[tuple[int, int]]:
        """A value that only the next call uses is never stored."""
        chains = kernels.module("chains")
        load, store, finish = chains.MOVES
        running = -1
        for i in places:
            call = self.calls[i]
            if running in call.inputs:
                side = call.inputs.index(running)
            else:  # a single value is better as the operand, which need not be loaded
                side = int(
                    len(call.inputs) > 1 and 0 < call.inputs[0] - self.counts[0] <= self.counts[1]
                )
                yield load, call.inputs[side]
            if call.inputs == (running, running):
                yield store, running
            yield chains.ACTIONS[self.arithmetic[call.out][0]][side], call.inputs[-1 - side]
            running = call.out
            if i == places[-1]:
                yield finish, running
            elif last_uses.get(running) != i + 1:
                yield store, running

    def finish(self, result: Value) -> Listing:
        if not self.calls or self.calls[-1].out != result.number:
            result = self.apply("positive", [result], -1)
        calls = self.calls
        if len(calls) <= FEW_CALLS:  # chains join up if what needs only the inputs goes first
            calls.sort(key=lambda c: c.out in self.arithmetic or max(c.inputs) > len(self.inputs))
        last_uses = {number: i for i, call in enumerate(calls) for number in call.inputs}
        registers = self._share_registers(result.number, last_uses)
        instructions, refusals = [], {}
        dtypes = [self.arithmetic.get(call.out, ("", ""))[1] for call in calls]
        for dtype, group in groupby(range(len(calls)), dtypes.__getitem__):
            places = list(group)
            if dtype:
                steps = tuple(
                    (action, registers[n]) for action, n in self._chain(places, last_uses)
                )
                instructions.append(Call(kernels.address("chains", dtype), 0, (), steps))
                continue
            for kernel, out, inputs, _ in map(calls.__getitem__, places):
                if out in self.guards:
                    refusals[len(instructions)] = self.guards[out]
                instructions.append(
                    Call(kernel, registers[out], tuple([registers[n] for n in inputs]))
                )
        count = max(registers.values()) + 1
        return Listing(instructions, refusals, *self.counts, count, max(self.sizes), result.code)
