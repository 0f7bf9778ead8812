"""tp.fuse."""

cimport cython
cimport numpy as cnp
from cpython.ref cimport Py_INCREF, PyObject
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM

from tenprim._fuse.recorder cimport Recorder, exchange_tape, is_recording, new_recorder, require_recording
from tenprim._fuse.tape cimport ARGUMENT, FOLDABLE, Cache, Entry, Tape
from tenprim._ops.copies cimport copy_into
from tenprim._ops.results cimport checked_output
from tenprim._runtime.arrays cimport dtype_code, given_output, scalar_if_0d
from tenprim._runtime.constants cimport constant_buffer
from tenprim._runtime.dtypes cimport UNSUPPORTED, code_of

import functools
import gc
import inspect
import sys
from types import FunctionType, ModuleType

import numpy as np

from tenprim._kernels.table import FAMILIES
from tenprim._ops import kernels
from tenprim._ops.map.functions import where
from tenprim.errors import ArgumentTypeError, UnsupportedError, ValidationError

cnp.import_array()

__all__ = ["fuse"]

cdef enum:
    DEEPEST = 32
    DEEPEST_IN_OBJECT = 4  # reaches the data of an xarray Dataset, in an attribute

cdef object MEMMAP = np.memmap
cdef tuple CODE = (type, ModuleType, FunctionType)  # these lead to the whole program
FAMILIES_LOADED_AHEAD = (*FAMILIES, "casts", "chains", "folds")  # so that a first call need not wait


cdef inline bint is_container(object value) noexcept:
    return type(value) in (tuple, list, dict) or isinstance(value, tuple) and hasattr(value, "_make")


cdef list items_of(object container, int depth):
    if depth > DEEPEST:
        raise ValidationError(f"fuse: tuples, lists and dicts are nested over {DEEPEST} deep")
    return list((<dict>container).values() if type(container) is dict else container)


cdef object like(object container, list items):
    if type(container) is dict:
        return dict(zip(<dict>container, items))
    if type(container) is list:
        return items
    return tuple(items) if type(container) is tuple else container._make(items)


cdef bint are_same(list ours, list theirs) except -1:
    cdef Py_ssize_t i
    if len(ours) != len(theirs):
        return False
    for i in range(len(ours)):
        if ours[i] is not theirs[i]:
            return False
    return True


cdef extern from "numpy/arrayobject.h":
    void PyArray_ENABLEFLAGS(cnp.ndarray, int)
    void PyArray_CLEARFLAGS(cnp.ndarray, int)


cdef Recorder for_argument(cnp.ndarray array, Tape tape):
    """An argument is read only when the plan runs, so it is locked against writes under other names."""
    cdef Recorder recorder
    cdef Py_ssize_t place
    for place in range(0 if cnp.PyArray_ISWRITEABLE(array) else len(tape.inputs)):
        if tape.inputs[place] is array:
            return <Recorder>tape.arguments[place]
    kind = ARGUMENT if constant_buffer(array) is None else FOLDABLE
    recorder = new_recorder(tape, tape.take_array(array, kind))
    recorder.given, recorder.scalar, recorder.locked = True, False, cnp.PyArray_ISWRITEABLE(array)
    tape.arguments.append(recorder)
    PyArray_CLEARFLAGS(array, cnp.NPY_ARRAY_WRITEABLE)
    return recorder


cdef void unlock(Tape tape) noexcept:
    cdef Py_ssize_t place
    for place in range(len(tape.arguments)):
        if (<Recorder>tape.arguments[place]).locked:
            PyArray_ENABLEFLAGS(<cnp.ndarray>tape.inputs[place], cnp.NPY_ARRAY_WRITEABLE)


cdef object with_recorders(object value, Tape tape, int depth):
    """A container is copied only if it holds an array."""
    if type(value) is MEMMAP:
        value = np.asarray(value)
    if cnp.PyArray_CheckExact(value) and code_of(<cnp.ndarray>value) != UNSUPPORTED:
        return for_argument(<cnp.ndarray>value, tape)
    if not is_container(value):
        return value
    cdef list items = items_of(value, depth)
    cdef list recorded = [with_recorders(item, tape, depth + 1) for item in items]
    if are_same(items, recorded):
        return value
    copy = like(value, recorded.copy())
    tape.lent = tape.lent or []
    tape.lent.append((copy, recorded, list(copy)))
    return copy


cdef bint holds_recorder(object value) except -1:
    """For an object that cannot be rebuilt, whether it keeps its parts in slots, a dict or C."""
    cdef list parts = [value]
    for _ in range(DEEPEST_IN_OBJECT):
        parts = gc.get_referents(*{id(x): x for x in parts if not isinstance(x, CODE)}.values())
        if not parts or Recorder in map(type, parts):
            return bool(parts)
    return False


cdef dict collect(object value, dict recorders, int depth):
    if type(value) is Recorder:
        recorders[id(value)] = value
    elif is_container(value):
        for item in items_of(value, depth):
            collect(item, recorders, depth + 1)
    elif holds_recorder(value):
        raise UnsupportedError(
            f"fuse: the result has arrays in a {type(value).__name__}; return them in tuples, lists and dicts"
        )
    return recorders


cdef inline Entry own_entry(Recorder recorder, Tape tape):
    if recorder.tape is not tape:
        require_recording(recorder)
    return recorder.entry


cdef inline object returned(Recorder recorder, cnp.ndarray array):
    return scalar_if_0d(array) if recorder.scalar else array


cdef object with_arrays(object value, dict arrays):
    if type(value) is Recorder:
        return arrays[id(value)]
    if cnp.PyArray_CheckExact(value):
        return value.copy("K")
    if is_container(value):
        return like(value, [with_arrays(item, arrays) for item in items_of(value, 0)])
    return value


cdef object run_into(Tape tape, object result, object out):
    if type(result) is not Recorder and not isinstance(result, (cnp.ndarray, cnp.generic)):
        raise ValidationError(f"fuse: out is given, but there is a {type(result).__name__} to return")
    cdef cnp.ndarray target = checked_output(out, result.shape, dtype_code(result.dtype, "fuse"), "fuse")
    if type(result) is Recorder:
        array = tape.run_one(own_entry(<Recorder>result, tape), target)
    else:
        array = np.array(result)
        tape.run([])
    if array is not target:
        copy_into(target, array)
    return given_output(out)


cdef int require_unchanged(Tape tape) except -1:
    for container, items, keys in tape.lent:
        if not (are_same(items_of(container, 0), items) and are_same(list(container), keys)):
            raise UnsupportedError(
                "fuse: a fused function cannot change a list or dict of arrays that it is given; "
                "return a new one"
            )
    return 0


cdef bint has_own_out(object function) except -1:
    written_in_python = inspect.isfunction(function) or inspect.ismethod(function)
    return written_in_python and "out" in inspect.signature(function).parameters


@cython.final
cdef class Fused:
    """A function that records its array operations on every call, and runs them as a plan."""

    cdef object function
    cdef Cache cache
    cdef bint passes_out  # the function has a parameter of that name
    cdef dict __dict__
    cdef object __weakref__

    def __init__(self, function):
        if not callable(function):
            raise ArgumentTypeError(f"fuse: function is {function!r}; expected a callable")
        self.function = function
        self.cache = Cache()
        self.passes_out = has_own_out(function)
        functools.update_wrapper(self, function)

    cdef object record(self, Tape tape, tuple arguments, dict keywords):
        cdef tuple recorded = PyTuple_New(len(arguments))
        cdef Py_ssize_t i
        cdef PyObject* before = exchange_tape(<PyObject*>tape)
        try:
            for i in range(len(arguments)):
                value = with_recorders(arguments[i], tape, 0)
                Py_INCREF(value)
                PyTuple_SET_ITEM(recorded, i, value)
            if keywords:
                keywords = {name: with_recorders(value, tape, 0) for name, value in keywords.items()}
            result = self.function(*recorded, **keywords) if keywords else self.function(*recorded)
        except ValueError as error:
            if "read-only" in str(error):
                error.add_note("While a fused function runs, the arrays that it is given are read-only.")
            raise
        except TypeError as error:
            if "<recorder of" in str(error) and not isinstance(error, ArgumentTypeError):
                raise UnsupportedError(
                    "fuse: another library was given a recorder; call it outside tp.fuse"
                ) from error
            raise
        finally:
            exchange_tape(before)
            unlock(tape)
        if tape.lent is not None:
            require_unchanged(tape)
        return result

    def __call__(self, *arguments, **keywords):
        out = keywords.pop("out", None) if keywords and not self.passes_out else None
        if is_recording():
            return inlined(self.function(*arguments, **keywords), out)
        cdef Tape tape = self.cache.start()
        try:
            result = self.record(tape, arguments, keywords)
            if out is not None:
                return run_into(tape, result, out)
            if type(result) is Recorder:
                return returned(<Recorder>result, tape.run_one(own_entry(<Recorder>result, tape), None))
            recorders = collect(result, {}, 0)
            arrays = tape.run([own_entry(recorder, tape) for recorder in recorders.values()])
            return with_arrays(result, {id(r): returned(r, x) for r, x in zip(recorders.values(), arrays)})
        finally:
            tape.close()

    def explain(self, *arguments, **keywords):
        """The plan for these arguments as text: copies, regions, rewrites, flops and bytes."""
        return self.graph(*arguments, **keywords).optimise().explain()

    def graph(self, *arguments, **keywords):
        """The Graph that the function records for these arguments, before any pass."""
        if not self.passes_out:
            keywords.pop("out", None)
        cdef Tape tape = self.cache.start()
        try:
            recorders = collect(self.record(tape, arguments, keywords), {}, 0)
            graph = tape.graph_of([own_entry(recorder, tape) for recorder in recorders.values()])
            graph.inputs = [node for node in graph.inputs if node.fact.value is None]
            return graph
        finally:
            tape.close()

    def __get__(self, instance, owner):
        if instance is None or not hasattr(self.function, "__get__"):
            return self
        cdef Fused method = Fused.__new__(Fused)
        method.function, method.cache = self.function.__get__(instance, owner), self.cache
        method.passes_out = self.passes_out
        return functools.update_wrapper(method, method.function)

    def __reduce__(self):
        """By name if it has taken its function's name in a module, and otherwise by that function."""
        name = getattr(self.function, "__qualname__", "")
        if getattr(sys.modules.get(getattr(self.function, "__module__", None)), name, None) is self:
            return name
        return fuse, (self.function,)

    def __repr__(self):
        return f"<fused {self.function!r}>"


def trace(Fused fused not None, tuple arguments, dict keywords):
    """Record a function of one result, reading no argument. Returns its graph and that one's inputs."""
    cdef Tape tape = fused.cache.start()
    tape.valueless = True
    try:
        result = fused.record(tape, arguments, keywords)
        if type(result) is not Recorder:
            raise UnsupportedError(
                f"fuse: the result is a {type(result).__name__}; expected one array made from the arguments"
            )
        return tape.graph_of([own_entry(<Recorder>result, tape)]), tape.inputs
    finally:
        tape.close()


cdef object inlined(object result, object out):
    """Inside another fused function, the operations are simply that one's. Results are still fresh."""
    if out is None:
        return with_arrays(result, {key: r.cast(r.dtype) for key, r in collect(result, {}, 0).items()})
    return where(True, result, result, out=out)


def fuse(function):
    """Make a function of arrays run its operations together, with few passes and few temporaries.

    It returns what the plain function would, or raises. The function runs on every call, with
    recorders in place of its arrays, so it is never stale. Pass large arrays as arguments or as
    `tp.constant`: any other that it uses is copied. `out=` takes a single result.
    """
    for family in FAMILIES_LOADED_AHEAD:
        kernels.module(family)
    return Fused(function)
