"""tp.fuse."""

cimport cython
cimport numpy as cnp
from cpython.pyport cimport PY_SSIZE_T_MAX

from tenprim._fuse.names cimport reachable
from tenprim._fuse.pending cimport assign, value_of
from tenprim._fuse.recorder cimport Recorder, for_array, given_back, plain
from tenprim._fuse.segments cimport compute_held, graph_of
from tenprim._fuse.tape cimport (
    ARGUMENT, CLOSED, CONSTANT, EXPLAINING, GRAPHING, QUICK, STRICT, Mode, Tape, Value, new_tape,
)
from tenprim._ops.results cimport checked_output
from tenprim._runtime.arrays cimport dtype_code, given_output, share_elements
from tenprim._runtime.constants cimport constant_buffer
from tenprim._runtime.dtypes cimport UNSUPPORTED, code_of
from tenprim._runtime.tuning cimport BRIEF_CODE, BRIEF_RESULTS

import dis
import functools
import inspect
import sys
from types import ModuleType

import numpy as np

from tenprim._fuse import protocols  # no-cython-lint
from tenprim._fuse.report import Report
from tenprim._kernels.table import FAMILIES
from tenprim._ops import kernels
from tenprim._ops.copies import copy_into
from tenprim._runtime.arguments import flag
from tenprim._runtime.tuning import BRIEF_BYTES
from tenprim.errors import ArgumentTypeError, ValidationError

cnp.import_array()

__all__ = ["fuse"]

cdef enum:
    DEEPEST = 32  # arrays in containers that are nested deeper stay plain
    OBJECT_DEPTH = 10  # what an object counts as, so that a search soon leaves its neighbours alone

cdef object MEMMAP = np.memmap
OPERATING = ("BINARY_OP", "COMPARE_OP", "CALL", "CALL_KW")
FAMILIES_LOADED_AHEAD = (*FAMILIES, "casts", "folds")  # so that a first call need not wait


cdef inline bint is_recordable(object value) noexcept:
    is_array = cnp.PyArray_CheckExact(value) or type(value) is MEMMAP
    return is_array and code_of(<cnp.ndarray>value) != UNSUPPORTED


cdef inline bint is_container(object value) noexcept:
    if type(value) is tuple or type(value) is list or type(value) is dict:
        return True
    return isinstance(value, tuple) and hasattr(value, "_make")


cdef inline list items_of(object container):
    return list((<dict>container).values() if isinstance(container, dict) else container)


cdef object like(object container, list items):
    if type(container) is dict:
        return dict(zip(<dict>container, items))
    if type(container) is list:
        return items
    return tuple(items) if type(container) is tuple else container._make(items)


cdef inline object settled(object value):
    """The array itself in place of a recorder that has outlived its call."""
    return plain(value) if type(value) is Recorder and (<Recorder>value).tape.mode == CLOSED else value


cdef bint are_same(list ours, list theirs) except -1:
    cdef Py_ssize_t i
    if len(ours) != len(theirs):
        return False
    for i in range(len(ours)):
        if ours[i] is not theirs[i]:
            return False
    return True


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Visit:
    """One call: what the function was given in place of its arguments, and the way back."""

    cdef Tape tape
    cdef list recorders  # of the arrays
    cdef dict stand_ins  # by the identity of an argument, once there are containers or many arrays
    cdef list copies  # each container that holds an array, its copy, and what both held
    cdef object function
    cdef tuple arguments  # with the keywords' values
    cdef dict named  # what the function reaches in other ways than through recorders
    cdef object result
    cdef bint has_returned
    cdef bint copies_arrays

    cdef object stand_in(self, object value, int depth):
        cdef Recorder recorder
        value = settled(value)
        cdef bint is_array = is_recordable(value)
        if not (is_array or is_container(value)):
            return value
        if self.stand_ins is None and (not is_array or len(self.recorders) > 8 or self.copies_arrays):
            self.stand_ins = {id(recorder.array): recorder for recorder in self.recorders}
        if self.stand_ins is None:
            for recorder in self.recorders:
                if recorder.array is value:
                    return recorder
        elif id(value) in self.stand_ins:
            return self.stand_ins[id(value)]
        result = self.take_array(<cnp.ndarray>value) if is_array else self.take_container(value, depth)
        if self.stand_ins is not None:
            self.stand_ins[id(value)] = result
        return result

    cdef Recorder take_array(self, cnp.ndarray array):
        cdef bint constant = not cnp.PyArray_ISWRITEABLE(array) and constant_buffer(array) is not None
        if self.copies_arrays and cnp.PyArray_ISWRITEABLE(array):
            array = array.copy("K")
        cdef Recorder recorder = for_array(self.tape, array, CONSTANT if constant else ARGUMENT)
        if self.tape.mode == GRAPHING:
            recorder.hold(self.tape.known(array, recorder.origin))
        self.recorders.append(recorder)
        return recorder

    cdef object take_container(self, object container, int depth):
        """It is copied only if it holds an array, and the function has no other name to change it by."""
        if depth > DEEPEST:
            return container
        self.stand_ins[id(container)] = container
        cdef list items = items_of(container), given = [self.stand_in(item, depth + 1) for item in items]
        if are_same(items, given) or not isinstance(container, tuple) and id(container) in self.find_named():
            return container
        copy = like(container, given.copy())
        self.copies = self.copies or []
        self.copies.append((container, copy, items, given, list(container)))
        return copy

    cdef dict find_named(self):
        if self.named is None:
            others = [x for x in self.arguments if not (is_recordable(x) or is_container(x))]
            self.named = reachable([self.function, *others])
        return self.named

    def expose_other_names(self):
        """An argument's memory that the function reaches in another way may be written unseen."""
        cdef Recorder recorder
        for array in self.find_named().values():
            array = settled(array)
            for recorder in self.recorders if cnp.PyArray_Check(array) else ():
                if recorder.origin == ARGUMENT and share_elements(recorder.array, <cnp.ndarray>array):
                    self.tape.exposed = self.tape.exposed or {}
                    self.tape.exposed[id(array)] = array

    cdef int collect(self, object value, list recorders, dict seen) except -1:
        if type(value) is Recorder:
            recorders.append(value)
        elif (is_container(value) or isinstance(value, (dict, list))) and id(value) not in seen:
            seen[id(value)] = value
            for item in items_of(value):
                self.collect(item, recorders, seen)
        return 0

    cdef object restored(self, object value, dict done, int depth=0):
        """With real arrays. Lists, dicts and objects keep their identity, and are changed in place."""
        if type(value) is Recorder:
            return plain(value) if (<Recorder>value).tape is self.tape else value
        if cnp.PyArray_Check(value):
            return given_back(<cnp.ndarray>value)
        if id(value) in done or depth > DEEPEST:
            return done.get(id(value), value)
        if isinstance(value, tuple):
            items = [self.restored(item, done, depth + 1) for item in value]
            return value if not is_container(value) or are_same(items, list(value)) else like(value, items)
        store = value if isinstance(value, (dict, list)) else None
        if store is None and type(value).__dictoffset__ and not isinstance(value, (type, ModuleType)):
            store, depth = value.__dict__, depth + OBJECT_DEPTH
        if store is None:
            return value
        done[id(value)] = value
        for key in list(store) if isinstance(store, dict) else range(len(store) - 1, -1, -1):
            if self.recorders is None and not self.tape.recorders:
                break  # so a long history costs only its new end
            item = store[key]
            if (real := self.restored(item, done, depth + 1)) is not item:
                store[key] = real
        return value

    cdef dict return_containers(self):
        """Pass on the changes to their copies. Gives each container by the identity of its copy."""
        cdef dict done = {id(copied[1]): copied[0] for copied in self.copies}
        for container, copy, items, given, keys in () if self.copies_arrays else self.copies:
            if not (are_same(items_of(container), items) and are_same(list(container), keys)):
                raise ValidationError(
                    f"fuse: a {type(container).__name__} of arrays was changed under another name during "
                    "the call; change it through the argument, or pass a copy"
                )
            if not (are_same(items_of(copy), given) and (type(copy) is not dict or list(copy) == keys)):
                items = [self.restored(item, done) for item in items_of(copy)]
                container.clear()
                container.update(zip(copy, items)) if type(container) is dict else container.extend(items)
        return done

    cdef object leave(self):
        """Give the caller its containers' changes and the result, and any other recorder its value."""
        cdef Tape tape = self.tape
        tape.expose_names = None
        try:
            if tape.pending:
                compute_held(tape, not self.has_returned)  # a traceback holds every local
        finally:
            tape.mode, tape.small, tape.patience = CLOSED, PY_SSIZE_T_MAX, 0
        cdef dict done = {} if self.copies is None else self.return_containers()
        self.result = self.restored(self.result, done)
        self.recorders = self.stand_ins = self.copies = None
        if tape.recorders:  # some have been kept
            done = {}
            for holder in (getattr(self.function, "__self__", self.function), *self.arguments):
                self.restored(holder, done)
        return self.result


cdef bint looks_brief(object function) except -1:
    """Whether its own code has few operations. It may still loop, or call code that has many."""
    code = getattr(function, "__code__", None)
    steps = dis.get_instructions(code) if inspect.iscode(code) else ()
    return sum([step.opname in OPERATING for step in steps]) <= BRIEF_CODE


cdef int start_patiently(Tape tape, list arguments) except -1:
    cdef Py_ssize_t widest = 4
    for recorder in arguments:
        widest = max(widest, cnp.PyArray_ITEMSIZE((<Recorder>recorder).array))
    tape.patience, tape.small = BRIEF_RESULTS, max(<Py_ssize_t>BRIEF_BYTES // widest, tape.small)
    return 0


cdef bint has_own_out(object function) except -1:
    written_in_python = inspect.isfunction(function) or inspect.ismethod(function)
    return written_in_python and "out" in inspect.signature(function).parameters


cdef object sent_to(object out, object result):
    """`out` is a recorder inside another fused function, and otherwise real."""
    if type(result) is not Recorder and not isinstance(result, (cnp.ndarray, cnp.generic)):
        raise ValidationError(f"fuse: out is given, but there is a {type(result).__name__} to return")
    given = given_output(out)
    target = checked_output(plain(given), result.shape, dtype_code(result.dtype, "fuse"), "fuse")
    if type(result) is Recorder or type(given) is Recorder:
        assign(given, result)
    else:
        copy_into(target, np.array(result))
    return given


cdef bint is_under_way(object values, int depth) except -1:
    """Whether there is a recorder among them whose call has not returned."""
    for value in (<dict>values).values() if type(values) is dict else values:
        if type(value) is Recorder:
            if (<Recorder>value).tape.mode != CLOSED:
                return True
        elif depth and not cnp.PyArray_CheckExact(value) and is_container(value):
            if is_under_way(value, depth - 1):
                return True
    return False


@cython.final
cdef class Fused:
    """A function whose array operations are recorded on every call, and run together."""

    cdef object function
    cdef Mode mode
    cdef set trusted_sites
    cdef bint passes_out  # the function has a parameter of that name
    cdef bint is_brief
    cdef dict __dict__
    cdef object __weakref__

    def __init__(self, function, bint strict):
        if not callable(function):
            raise ArgumentTypeError(f"fuse: function is {function!r}; expected a callable")
        self.function, self.mode, self.trusted_sites = function, STRICT if strict else QUICK, set()
        self.passes_out, self.is_brief = has_own_out(function), looks_brief(function)
        functools.update_wrapper(self, function)

    cdef object enter(self, Visit visit, Mode mode, tuple arguments, dict keywords):
        visit.tape, visit.recorders = new_tape(mode, self.trusted_sites), []
        visit.function = self.function
        visit.arguments = (*arguments, *keywords.values()) if keywords else arguments
        if mode == EXPLAINING:
            visit.tape.report, visit.copies_arrays = Report(), True
        cdef list given = [visit.stand_in(value, 0) for value in arguments]
        if keywords:
            keywords = {name: visit.stand_in(value, 0) for name, value in keywords.items()}
        if mode == QUICK and self.is_brief:
            start_patiently(visit.tape, visit.recorders)
        if mode <= STRICT:
            visit.tape.expose_names = visit.expose_other_names
        result = self.function(*given, **keywords) if keywords else self.function(*given)
        visit.has_returned = True
        return result

    def __call__(self, *arguments, **keywords):
        out = keywords.pop("out", None) if keywords and not self.passes_out else None
        if is_under_way(arguments, 4) or keywords and is_under_way(keywords, 4) or type(out) is Recorder:
            result = self.function(*arguments, **keywords)
            return result if out is None else sent_to(out, result)
        cdef Visit visit = Visit.__new__(Visit)
        try:
            visit.result = self.enter(visit, self.mode, arguments, keywords)
            if out is not None:
                visit.result = sent_to(out, visit.result)
        finally:
            result = visit.leave()
        return result

    def explain(self, *arguments, **keywords):
        """What a call with these arguments does, as text.

        It lists each segment's steps, rewrites, flops and bytes, and each place where fusion stops, with
        its source line. The function runs, on copies of its array arguments. Small ones count as large.
        """
        cdef Visit visit = Visit.__new__(Visit)
        if not self.passes_out:
            keywords.pop("out", None)
        try:
            visit.result = self.enter(visit, EXPLAINING, arguments, keywords)
            visit.tape.report.returning = "the return"
        finally:
            visit.leave()
        return str(visit.tape.report)

    def graph(self, *arguments, **keywords):
        """The whole function as one Graph, before any pass.

        Raises UnsupportedError if it writes to memory, needs a value, or runs anything of NumPy's own.
        """
        if not self.passes_out:
            keywords.pop("out", None)
        graph = trace(self, arguments, keywords)[0]
        graph.inputs = [node for node in graph.inputs if node.fact.value is None]
        return graph

    def __get__(self, instance, owner):
        if instance is None or not hasattr(self.function, "__get__"):
            return self
        cdef Fused method = Fused.__new__(Fused)
        method.function, method.trusted_sites = self.function.__get__(instance, owner), self.trusted_sites
        method.mode, method.passes_out, method.is_brief = self.mode, self.passes_out, self.is_brief
        return functools.update_wrapper(method, method.function)

    def __reduce__(self):
        """By name if it has taken its function's name in a module, and otherwise by that function."""
        name = getattr(self.function, "__qualname__", "")
        if getattr(sys.modules.get(getattr(self.function, "__module__", None)), name, None) is self:
            return name
        return Fused, (self.function, self.mode == STRICT)

    def __repr__(self):
        return f"<fused {self.function!r}>"


def trace(Fused fused not None, tuple arguments, dict keywords):
    """A function's graph, the array for each of its sources, and whether it returns just one result."""
    cdef Visit visit = Visit.__new__(Visit)
    cdef Recorder recorder
    cdef Value value
    cdef list recorders = []
    cdef dict sources = {}
    result = fused.enter(visit, GRAPHING, arguments, keywords)
    visit.collect(result, recorders, {})
    recorders = list({id(x): x for x in recorders}.values())
    cdef list outputs = [value_of(visit.tape, x, "fuse", "a result") for x in recorders]
    cdef dict values = dict.fromkeys([recorder.value for recorder in visit.recorders])
    for value in visit.tape.pending_values():
        values.update(dict.fromkeys([*value.inputs, value]))
    for place, value in enumerate(values):
        value.place = place
    graph = graph_of(list(values), outputs, sources)
    for recorder, node in zip(visit.recorders, graph.inputs):
        if recorder.origin == CONSTANT:
            node.fact = type(node.fact)(node.fact.dtype, node.fact.shape, recorder.array)
    return graph, sources, type(result) is Recorder


def fuse(function=None, *, strict=False):
    """Make a NumPy program run its operations together, with few passes and few temporaries.

    The fused function has the plain one's results, writes and sharing of memory, within tenprim's
    accuracy. Whatever cannot be fused is computed, or left to NumPy or SciPy.

    Parameters
    ----------
    function : callable
        Any function of arrays. Without it, the result is a decorator.
    strict : bool
        Whether to raise where fusion would stop, because NumPy must run or a value is needed early.

    Returns
    -------
    callable
        It takes the function's arguments, and `out` for a single result. Its `explain` says what a call
        does, and its `graph` gives a function that has no writes as one Graph.

    Raises
    ------
    ArgumentTypeError
        If `function` is not callable.
    UnsupportedError
        From a call with `strict`, with the source line where fusion would stop.

    Examples
    --------
    >>> def smooth(u):
    ...     u[1:-1] = (u[:-2] + u[2:]) / 2
    >>> u = np.array([0.0, 4.0, 0.0, 8.0])
    >>> tp.fuse(smooth)(u)
    >>> u
    array([0., 0., 6., 8.])
    """
    strict = flag(strict, "fuse", "strict")
    if function is None:
        return functools.partial(fuse, strict=strict)
    for family in FAMILIES_LOADED_AHEAD:
        kernels.module(family)
    return Fused(function, strict)
