"""Calling a function on the real arrays behind some recorders, and taking its results in."""

cimport numpy as cnp

from tenprim._fuse.recorder cimport Recorder, compute_together, for_result, lent, plain, view_based_on
from tenprim._fuse.segments cimport compute_readers
from tenprim._fuse.tape cimport CLOSED, EXPLAINING, GRAPHING, PRIVATE, QUICK, Tape, users_frame
from tenprim._runtime.arrays cimport share_elements
from tenprim._runtime.dtypes cimport UNSUPPORTED, code_of

from tenprim._kernels.dtypes import ALL

cnp.import_array()

cdef enum:
    DEEPEST = 6


cdef int find_arrays(object value, list found, int depth) except -1:
    """Recorders and arrays, also in tuples, lists and dicts."""
    if type(value) is Recorder or cnp.PyArray_Check(value):
        found.append(value)
    elif depth and (isinstance(value, (tuple, list)) or type(value) is dict):
        for item in (<dict>value).values() if type(value) is dict else value:
            find_arrays(item, found, depth - 1)
    return 0


cdef object substituted(object value, object reals, int depth):
    """With the next of some real arrays in each place that `find_arrays` has listed."""
    if type(value) is Recorder or cnp.PyArray_Check(value):
        return next(reals)
    if depth and type(value) is dict:
        return {key: substituted(item, reals, depth - 1) for key, item in (<dict>value).items()}
    if depth and isinstance(value, (tuple, list)):
        items = [substituted(item, reals, depth - 1) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return value


cdef object adopted(Tape tape, object result, list given, list reals):
    """A result as a recorder, unless it is over memory that some plain array has too."""
    cdef Recorder owner
    cdef Py_ssize_t i
    if isinstance(result, tuple) or type(result) is list and result and cnp.PyArray_Check(result[0]):
        items = [adopted(tape, item, given, reals) for item in result]
        return getattr(result, "_make", type(result))(items)
    if isinstance(result, cnp.generic) and tape.mode != QUICK:
        result = for_result(tape, result, PRIVATE) if result.dtype.name in ALL else result
    if not cnp.PyArray_CheckExact(result) or code_of(<cnp.ndarray>result) == UNSUPPORTED:
        return result
    for i in range(len(given)):
        if result is reals[i]:
            return given[i]
    for array in given:
        if type(array) is not Recorder:
            if share_elements(<cnp.ndarray>result, <cnp.ndarray>array):
                return result
        elif share_elements(<cnp.ndarray>result, (<Recorder>array).array):
            owner = <Recorder>array
            return for_result(owner.tape, view_based_on(<cnp.ndarray>result, owner.array), owner.origin)
    return for_result(tape, result, PRIVATE)


cpdef object run(
    object function, tuple arguments, dict keywords, str stop=None, object written=None, bint adopts=True
):
    """Call a function on real arrays.

    With a reason to `stop`, it is not tenprim's, and may write to any of them or keep them. Otherwise it
    changes only what is `written`.
    """
    cdef list given = []
    cdef Recorder recorder
    cdef Tape tape = None
    find_arrays(arguments, given, DEEPEST)
    if keywords:
        find_arrays(keywords, given, DEEPEST)
    cdef list recorders = [array for array in given if type(array) is Recorder]
    for recorder in recorders:
        tape = recorder.tape if tape is None or tape.mode == CLOSED else tape
    if tape is None:  # they lie too deep; NumPy's own code will ask each for its array
        return getattr(function, "_implementation", function)(*arguments, **keywords)
    if stop is not None:
        tape.stop(stop)
    elif tape.mode == GRAPHING:
        tape.stop(f"{function.__name__} cannot be a node of one graph")
    elif tape.mode == EXPLAINING:
        tape.report.called(users_frame(), function.__name__)
    for recorder in recorders:
        if not recorder.is_real():
            compute_together(recorders)
    cdef list reals = [
        x if type(x) is not Recorder else plain(x) if stop is None else lent(<Recorder>x) for x in given
    ]
    for array in given if stop is not None else () if written is None else [plain(written)]:
        if cnp.PyArray_Check(array) and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>array):
            for recorder in recorders:
                compute_readers(recorder.tape, <cnp.ndarray>array, None)
    each = iter(reals)
    arguments = substituted(arguments, each, DEEPEST)
    keywords = substituted(keywords, each, DEEPEST) if keywords else None
    result = function(*arguments, **keywords) if keywords else function(*arguments)
    return adopted(tape, result, given, reals) if adopts else result
