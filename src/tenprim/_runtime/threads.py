"""How many threads calls may use, and how those threads live beside the rest of the process."""

import math
import operator
import os
import re
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

import threadpoolctl

from tenprim.errors import ArgumentTypeError, ValidationError

# Left to spin for their default of milliseconds, idle threads starve NumPy's BLAS and any other
# process. Told not to spin at all, they take longer to wake than a small loop takes to run.
BRIEF_SPIN = {"GOMP_SPINCOUNT": "3000"}


def _load_openmp() -> None:
    """libgomp reads its settings once, as it loads."""
    chosen = {*BRIEF_SPIN, "OMP_WAIT_POLICY"} & os.environ.keys()
    added = {} if chosen else BRIEF_SPIN
    os.environ.update(added)
    try:
        import_module("tenprim._runtime.team")
    finally:
        for name in added:
            del os.environ[name]


if not TYPE_CHECKING:
    _load_openmp()

from tenprim._runtime import team  # noqa: E402


def _read(*path: str) -> str:
    try:
        with open(os.path.join(*path), "rb") as file:  # pathlib takes milliseconds to import
            return os.fsdecode(file.read())
    except OSError:
        return ""


def cgroup_cpus(root: str = "/") -> float:
    """The tightest CPU quota on this process's cgroups and their parents, in cores."""
    quotas = [math.inf]
    groups = re.findall(r"^\d+:([^:\n]*):(.*)", _read(root, "proc/self/cgroup"), re.MULTILINE)
    for controllers, group in [("", ""), ("cpu", ""), *groups]:
        if controllers and "cpu" not in controllers.split(","):
            continue
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        folders = group.split("/")
        for mount in {controllers, "cpu"} if controllers else {""}:
            for depth in range(len(folders) + 1):
                folder = os.path.join(root, "sys/fs/cgroup", mount, *folders[:depth])
                fields = " ".join([_read(folder, name) for name in files]).split()
                if len(fields) == 2 and fields[0].isdigit():
                    quotas.append(int(fields[0]) / int(fields[1]))
    return min(quotas)


def _stack_bytes() -> int:
    """What the user has asked OpenMP to give each thread, or 0."""
    asked = os.environ.get("OMP_STACKSIZE") or os.environ.get("GOMP_STACKSIZE", "")
    size = re.fullmatch(r"\s*(\d{1,9})\s*([BKMG]?)\s*", asked.upper())
    return int(size[1]) << 10 * "BKMG".index(size[2] or "K") if size else 0


def default_threads(root: str = "/") -> int:
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if requested.isdigit() and int(requested) > 0:
        return min(int(requested), team.MOST_THREADS)
    return max(1, math.ceil(min(team.available_cpus(), cgroup_cpus(root), team.MOST_THREADS)))


def thread_count(n: int, operation: str) -> int:
    try:
        n = operator.index(n)
    except TypeError:
        raise ArgumentTypeError(f"{operation}: expected an integer, got {n!r}") from None
    if not 1 <= n <= team.MOST_THREADS:
        raise ValidationError(f"{operation}: expected 1 to {team.MOST_THREADS} threads, got {n}")
    return n


def set_num_threads(n: int) -> None:
    """Set the most threads that a call may use, for the whole process.

    This ends any limit that threadpoolctl has set on tenprim.

    Parameters
    ----------
    n : int
        From 1 to 512.

    Raises
    ------
    ArgumentTypeError
        If `n` is not an integer.
    ValidationError
        If `n` is out of range.

    Examples
    --------
    >>> before = tp.get_num_threads()
    >>> tp.set_num_threads(1)
    >>> tp.get_num_threads()
    1
    >>> tp.set_num_threads(before)
    """
    Controller.chosen, Controller.requests = thread_count(n, "set_num_threads"), {}
    team.set_lowest_limit((), Controller.chosen)


def get_num_threads() -> int:
    """The most threads that a call may use.

    Returns
    -------
    int
        The limit from `set_num_threads` or threadpoolctl; else `OMP_NUM_THREADS`; else the
        lesser of the CPU affinity and the cgroup quota.

    Examples
    --------
    >>> tp.get_num_threads() >= 1
    True
    """
    return team.current_limit()


@contextmanager
def thread_limit(count: int) -> Iterator[None]:
    """Override the process's limit for calls on this thread. 0 lifts an override."""
    previous = team.limit_this_thread(count)
    try:
        yield
    finally:
        team.limit_this_thread(previous)


class _Presence:
    """Held by one thread alone, so it dies when that thread ends, or another one forks."""


def _request(thread: int, count: int | None) -> None:
    if count is None:
        Controller.requests.pop(thread, None)
    else:
        Controller.requests[thread] = count
    team.set_lowest_limit(Controller.requests.values(), Controller.chosen)


class Controller(threadpoolctl.LibController):  # type: ignore[misc]
    """Lets threadpoolctl limit tenprim. OpenMP's own setting would reach only one thread.

    The lowest limit of any thread holds for all. Each thread reads back only its own, so blocks
    that overlap on several threads do not restore one another's. A limit ends with its thread.
    """

    user_api = "openmp"
    internal_api = "tenprim"
    filename_prefixes: ClassVar = (os.path.basename(team.__file__).lower(),)
    check_symbols: ClassVar = ("PyInit_team",)
    chosen: ClassVar[int]
    requests: ClassVar[dict[int, int]]  # by thread
    local: ClassVar = threading.local()

    def get_num_threads(self) -> int:
        return self.requests.get(threading.get_ident(), self.chosen)

    def set_num_threads(self, num_threads: int) -> None:
        thread, count = threading.get_ident(), max(1, min(num_threads, team.MOST_THREADS))
        if not hasattr(self.local, "presence"):
            self.local.presence = _Presence()
            weakref.finalize(self.local.presence, _request, thread, None)
        _request(thread, None if count == self.chosen else count)

    def get_version(self) -> None:
        return None


team.configure(_stack_bytes(), not {"KMP_BLOCKTIME", "OMP_WAIT_POLICY"} & os.environ.keys())
set_num_threads(default_threads())
threadpoolctl.register(Controller)
# A child would wait for ever on the threads that only its parent has.
os.register_at_fork(before=team.dismiss)
