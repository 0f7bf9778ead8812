"""How many threads calls may use, and how those threads live beside the rest of the process."""

import math
import operator
import os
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


def _fields(*path: str) -> list[str]:
    try:
        with open(os.path.join(*path)) as file:  # pathlib takes milliseconds to import
            return file.read().split()
    except OSError:
        return []


def cgroup_cpus(root: str = "/") -> float:
    """The tightest CPU quota on this process's cgroups and their parents, in cores."""
    quotas = [math.inf]
    mount = os.path.join(root, "sys/fs/cgroup")
    groups = {line.split(":", 2)[-1].lstrip("/") for line in _fields(root, "proc/self/cgroup")}
    for group in groups | {""}:
        folders = group.split("/")
        for level in {"/".join(folders[:depth]) for depth in range(len(folders) + 1)}:
            version_2 = _fields(mount, level, "cpu.max")
            version_1 = [
                field
                for name in ("cpu.cfs_quota_us", "cpu.cfs_period_us")
                for field in _fields(mount, "cpu", level, name)
            ]
            quotas += [
                int(f[0]) / int(f[1]) for f in (version_2, version_1) if f and f[0].isdigit()
            ]
    return min(quotas)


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
    """Set the most threads that a call may use, for the whole process."""
    team.set_limit(thread_count(n, "set_num_threads"))


def get_num_threads() -> int:
    """The most threads that a call may use."""
    return team.current_limit()


@contextmanager
def thread_limit(count: int) -> Iterator[None]:
    """Override the process's limit for calls on this thread. 0 lifts an override."""
    previous = team.limit_this_thread(count)
    try:
        yield
    finally:
        team.limit_this_thread(previous)


class Controller(threadpoolctl.LibController):  # type: ignore[misc]
    """Lets threadpoolctl limit tenprim. OpenMP's own setting would reach only one thread."""

    user_api = "openmp"
    internal_api = "tenprim"
    filename_prefixes: ClassVar = (os.path.basename(team.__file__).lower(),)
    check_symbols: ClassVar = ("PyInit_team",)

    def get_num_threads(self) -> int:
        return team.get_limit()

    def set_num_threads(self, num_threads: int) -> None:
        team.set_limit(max(1, min(num_threads, team.MOST_THREADS)))

    def get_version(self) -> None:
        return None


team.set_limit(default_threads())
threadpoolctl.register(Controller)
# A child would wait for ever on the threads that only its parent has.
os.register_at_fork(before=team.dismiss)
