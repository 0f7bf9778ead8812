"""What `explain` says of a call."""

from collections import Counter
from collections.abc import Hashable
from types import FrameType

from tenprim.graph.model import Graph


def _place(frame: FrameType) -> str:
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def _times(count: int) -> str:
    return f" ({count:,} times)" * (count > 1)


class Report:
    """Each piece of work and each stop, once, with the line that caused it."""

    def __init__(self) -> None:
        self.work: Counter[tuple[str, Hashable]] = Counter()
        self.texts: dict[Hashable, str] = {}
        self.stops: Counter[tuple[str, str]] = Counter()
        self.returning: str | None = None  # stands for the place, once the function has returned

    def repeats(self, frame: FrameType, key: Hashable) -> bool:
        self.work[self.returning or _place(frame), key] += 1
        return key in self.texts

    def planned(self, key: Hashable, graph: Graph) -> None:
        self.texts[key] = graph.explain()

    def called(self, frame: FrameType, name: str) -> None:
        self.repeats(frame, name)
        self.texts[name] = f"{name}, as a call of its own"

    def stopped(self, frame: FrameType, reason: str) -> None:
        self.stops[_place(frame), reason] += 1

    def __str__(self) -> str:
        lines = []
        for (place, key), count in self.work.items():
            lines += [f"at {place}{_times(count)}:"]
            lines += [f"  {line}" for line in self.texts[key].splitlines()]
        lines += ["fusion stops:" if self.stops else "fusion stops: nowhere"]
        lines += [f"  at {place}{_times(n)}: {why}" for (place, why), n in self.stops.items()]
        return "\n".join(lines)
