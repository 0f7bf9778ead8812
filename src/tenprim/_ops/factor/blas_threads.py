"""Holding the BLAS under SciPy's LAPACK to a thread count.

That setting is process-wide, so callers on different threads share one guard: the lowest count that
any of them asked for holds until the last has left.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import scipy.linalg  # noqa: F401  (loads the library that the controller must find)
import threadpoolctl

LIBRARIES = threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers
_lock = threading.Lock()
_requests: list[int] = []
_originals: list[int] = []


def _apply() -> None:
    for library, original in zip(LIBRARIES, _originals, strict=True):
        library.set_num_threads(min([original, *_requests]))


@contextmanager
def at_most(threads: int) -> Iterator[None]:
    with _lock:
        if not _requests:
            _originals[:] = [library.get_num_threads() for library in LIBRARIES]
        _requests.append(threads)
        _apply()
    try:
        yield
    finally:
        with _lock:
            _requests.remove(threads)
            _apply()


def _after_fork_in_child() -> None:
    """The threads that held the guard do not exist here."""
    if _requests:
        _requests.clear()
        _apply()
    _lock.release()


os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork_in_child
)
