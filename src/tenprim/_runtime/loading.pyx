"""Imports on first use, and whatever else a fork on another thread must wait for.

A child has only the thread that forked. It would wait for ever on a lock that another one held, in
the import system or in BLAS. The counts here change under the GIL, with no Python code between a test
and its update, so neither another thread nor a KeyboardInterrupt can come between them.
"""

# Hooks run in reverse. That of logging takes a lock which imports need, so it must run after ours.
import logging  # no-cython-lint
import os
import time
from functools import cache
from importlib import import_module

cdef extern from *:
    """static _Thread_local int tp_own_deferrals;"""
    int own "tp_own_deferrals"

cdef int deferrals = 0
cdef int forks_waiting = 0
cdef int forks_under_way = 0


cdef int wait_a_moment() except -1:
    time.sleep(2e-4)
    return 0


cdef int defer_forks(bint lets_forks_go_first) except -1:
    """An import cannot let a waiting fork go first: it may hold a lock that another import needs."""
    global deferrals, own
    while not own and (forks_under_way or forks_waiting and lets_forks_go_first):
        wait_a_moment()
    deferrals += 1
    own += 1
    return 0


cdef void allow_forks() noexcept:
    global deferrals, own
    deferrals -= 1
    own -= 1


@cache
def load(name):
    """Import a module on its first use."""
    defer_forks(False)
    try:
        return import_module(name)
    finally:
        allow_forks()


def _before_fork():
    global forks_under_way, forks_waiting, own
    own += 1  # lets other hooks call us
    forks_waiting += 1
    try:
        while deferrals >= own:
            wait_a_moment()
    finally:
        forks_waiting -= 1
        forks_under_way += 1


def _in_parent():
    global forks_under_way, own
    own -= 1
    forks_under_way -= 1


def _in_child():
    global deferrals, forks_under_way, forks_waiting, own
    deferrals = own = own - 1
    forks_under_way = forks_waiting = 0


os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)
