"""Where NumPy's functions, methods and indexing go when they meet a recorder.

One that a row or a spelling stands for, by identity, runs as tenprim's. Whatever that declines, and
everything else, is NumPy's to run or to refuse.
"""

cimport cython
cimport numpy as cnp

from tenprim._fuse.handing cimport run
from tenprim._fuse.recorder cimport Recorder, is_ordinary, outline_of
from tenprim._fuse.tape cimport CLOSED, QUICK, Tape, count_of
from tenprim._runtime.tuning cimport EAGER_ELEMENTS

import operator
import sys
from functools import partial

import numpy as np

from tenprim._fuse import calls, indexing, pending, recorder
from tenprim._fuse.spellings import PROPERTIES, SPELLINGS, UFUNC_METHODS, Declined, masked_ufunc
from tenprim._ops.rows import ROWS
from tenprim.errors import TenprimError, UnsupportedError, ValidationError

cnp.import_array()

cdef tuple DECLINED = (Declined, ValidationError, UnsupportedError, TypeError)
cdef tuple HOOKS = ("__array_ufunc__", "__array_function__", "__array_priority__", "__array_wrap__")
# Methods with no arithmetic. On a small array, a spelling would only come back to NumPy's.
cdef frozenset MOVES = frozenset("copy flatten ravel reshape squeeze swapaxes transpose".split())
cdef object UFUNC = np.ufunc, NDARRAY = np.ndarray, getitem = operator.getitem, setitem = operator.setitem
cdef dict NAMED = {name: row.function for row in ROWS.values() for name in row.stands_for.split()} | SPELLINGS
cdef object only_read = calls.only_read, WRITING = calls.WRITING
cdef dict methods = {}  # by type and name: ours, theirs, and whether it is one of the MOVES


cdef object named(str name):
    package, _, path = name.partition(".")
    try:
        return operator.attrgetter(path)(sys.modules[package])
    except (KeyError, AttributeError):  # this version of the package lacks it
        return None


cdef dict OURS = {named(name): NAMED[name] for name in NAMED if name.startswith("numpy.")}
OURS.pop(None, None)


def _as_scipy(ufunc, ours, *operands, **options):
    """In the dtype that SciPy's own loops would give."""
    given = [type(x) if type(x) in (int, float) else np.asarray(outline_of(x)).dtype for x in operands]
    dtype = ufunc.resolve_dtypes((*given, None))[len(given)]
    if dtype.char not in "fd" or "dtype" in options:
        raise Declined(f"it runs in {dtype}")
    return ours(*operands, dtype=dtype, **options)


cdef object ours_for(object ufunc):
    if ufunc not in OURS and isinstance(ufunc, UFUNC):
        name = f"scipy.special.{ufunc.__name__}"  # only once SciPy is loaded can one of these come
        if name in NAMED and "scipy.special" in sys.modules and ufunc is named(name):
            OURS[ufunc] = partial(_as_scipy, ufunc, NAMED[name])
    return OURS.get(ufunc)


cdef object find_foreign(object values):
    """One with rules of its own, by which it would take over an operation or wrap the result."""
    for value in (<dict>values).values() if type(values) is dict else values:
        if type(value) is list or type(value) is tuple:
            value = find_foreign(value)
            if value is not None:
                return value
        elif not (is_ordinary(value) or type(value) in (slice, str, type)):
            for hook in HOOKS:
                if hasattr(type(value), hook):
                    return value
    return None


cpdef object hand_to_numpy(object function, tuple arguments, dict keywords, object error):
    """`error` is why tenprim's function has declined, if it has."""
    name = getattr(function, "__name__", "it").strip("_")
    foreign = find_foreign((arguments, tuple(keywords.values())))
    if foreign is not None:
        reason = f"{name} meets a {type(foreign).__name__}, which has rules of its own"
    elif error is not None:
        reason = f"NumPy runs {name}, as tenprim's declines: {error}"
    else:
        reason = f"NumPy runs {name}, which tenprim lacks"
    try:
        return run(function, arguments, keywords, reason, None, foreign is None)
    except (UnsupportedError, ValueError, TypeError) as refusal:
        # A call that is simply wrong says so in tenprim's words, under `strict` too.
        if isinstance(error, TenprimError) and isinstance(error, type(refusal)) or (
            isinstance(refusal, UnsupportedError) and isinstance(error, ValidationError)
            and not isinstance(error, TypeError)
        ):
            raise error from None
        raise


cdef object attempt(object ours, object theirs, tuple arguments, dict keywords):
    """tenprim's functions check all their arguments before they write anything."""
    declined = None
    if ours is not None and find_foreign(arguments) is None and find_foreign(keywords) is None:
        try:
            return ours(*arguments, **keywords)
        except DECLINED as error:
            declined = error
    return hand_to_numpy(theirs, arguments, keywords, declined)


def numpy_call(function, tuple arguments, dict keywords):
    return attempt(OURS.get(function), function, arguments, keywords)


def ufunc_call(ufunc, str method, tuple inputs, dict keywords):
    ours = ours_for(ufunc)
    if keywords and type(keywords.get("out")) is tuple and len(keywords["out"]) == 1:
        keywords["out"] = keywords["out"][0]
    if method != "__call__":
        ours = partial(UFUNC_METHODS[method], ufunc, ours) if method in UFUNC_METHODS else None
        return attempt(ours, getattr(ufunc, method), inputs, keywords)
    if ours is not None and "where" in keywords:
        ours = partial(masked_ufunc, ours)
    return attempt(ours, ufunc, inputs, keywords)


cdef bint are_small(Tape tape, object values, Py_ssize_t most=EAGER_ELEMENTS) except -1:
    """Whether there is nothing to decide, or to report, about a call on them."""
    cdef Py_ssize_t small = tape.small if tape.mode == CLOSED else min(tape.small, most)
    if tape.mode != QUICK and tape.mode != CLOSED:
        return False
    for value in values:
        if type(value) is Recorder:
            if not (<Recorder>value).is_real() or count_of((<Recorder>value).array) > small:
                return False
        elif cnp.PyArray_Check(value) and count_of(<cnp.ndarray>value) > small:
            return False
    return True


def call(Recorder first, function, tuple arguments, dict keywords):
    """Of one of tenprim's functions."""
    cdef Tape tape = first.tape
    if are_small(tape, arguments, tape.small) and len(arguments) <= only_read(function) and (
        not keywords or keywords.keys().isdisjoint(WRITING) and are_small(tape, keywords.values())
    ):
        return run(function, arguments, keywords)
    return calls.call(first, function, arguments, keywords)


@cython.final
@cython.freelist(4)
cdef class Method:
    """An array's method, bound to a recorder."""

    cdef Recorder recorder
    cdef tuple functions

    def __call__(self, *arguments, **keywords):
        ours, theirs, moves = self.functions
        arguments = (self.recorder,) + arguments
        if moves and are_small(self.recorder.tape, arguments):
            return run(theirs, arguments, keywords)
        return attempt(ours, theirs, arguments, keywords)


def attribute(Recorder x, type kind, str name):
    """`kind` is the type of what the recorder stands for."""
    cdef Method method
    functions = methods.get((kind, name))
    if functions is not None:
        method = Method.__new__(Method)
        method.recorder, method.functions = x, functions
        return method
    if name in PROPERTIES:
        return PROPERTIES[name](x)
    if name in ("itemsize", "nbytes", "device"):
        return getattr(outline_of(x), name)
    if name in ("flags", "strides", "base"):  # a loan would answer for itself
        return run(getattr, (x, name), {})
    if name.startswith("__array_") and name not in ("__array_namespace__", "__array_wrap__"):
        raise AttributeError(name)  # a bare address would not keep a loan alive
    if callable(getattr(kind, name, None)):
        methods[kind, name] = OURS.get(getattr(NDARRAY, name, None)), getattr(kind, name), name in MOVES
        return attribute(x, kind, name)
    if not hasattr(kind, name) and (kind is NDARRAY or issubclass(kind, np.generic)):
        raise AttributeError(f"'numpy.{kind.__name__}' object has no attribute {name!r}")
    return run(operator.attrgetter(name), (x,), {}, f"the attribute {name} needs a real array")


def subscript(Recorder x, index):
    if are_small(x.tape, (x, *index) if type(index) is tuple else (x, index)):
        return run(getitem, (x, index), {})
    return attempt(indexing.subscript, getitem, (x, index), {})


def assign_at(Recorder x, index, source):
    if are_small(x.tape, (x, source, *index) if type(index) is tuple else (x, source, index)):
        run(setitem, (x, index, source), {}, None, x)
    else:
        attempt(indexing.assign_at, setitem, (x, index, source), {})


recorder.pending, recorder.protocols = pending, sys.modules[__name__]
