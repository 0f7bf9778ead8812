"""sort, argsort and top_k."""

cimport numpy as cnp

from tenprim._ops.copies cimport copy_as, empty_like
from tenprim._ops.lines.order_engine cimport keyed, orderable, run_order
from tenprim._ops.lines.ordering cimport FIRST, POSITIONS, SORTED
from tenprim._ops.results cimport delivered, result_for
from tenprim._ops.shapes cimport Shape, shape_of
from tenprim._runtime.arrays cimport axis_index
from tenprim._runtime.dtypes cimport INT64, code_of
from tenprim._runtime.memory cimport new_array

from typing import Literal, SupportsIndex

import numpy as np

from tenprim._ops.rows import row
from tenprim._runtime.arguments import flag, integer
from tenprim.errors import UnsupportedError, ValidationError
from tenprim.traits.operators import TypedFact
from tenprim.traits.tensor import ArrayLike, Tensor

cnp.import_array()

__all__ = ["argsort", "sort", "top_k"]

cdef tuple KINDS = ("quicksort", "mergesort", "heapsort", "stable")


cdef cnp.ndarray to_sort(str name, object a, object axis, object kind, object order, object stable):
    """The array whose lines are sorted, once the options are checked."""
    cdef cnp.ndarray x = orderable(a, name)
    if kind is not None and not (isinstance(kind, str) and kind in KINDS):
        raise ValidationError(f"{name}: kind is {kind!r}; expected None or one of {KINDS}")
    if stable is not None:
        flag(stable, name, "stable")
        if kind is not None:
            raise ValidationError(f"{name}: kind and stable are both given; expected at most one")
    if order is not None:
        raise UnsupportedError(
            f"{name}: order is {order!r}, but no supported dtype has fields; expected None"
        )
    if cnp.PyArray_NDIM(x) != 1 and (axis is None or cnp.PyArray_NDIM(x) == 0 and name == "argsort"):
        return cnp.PyArray_Ravel(x, cnp.NPY_CORDER)
    return x


cdef inline int sorted_axis(str name, cnp.ndarray x, object axis) except -1:
    return 0 if axis is None else axis_index(axis, cnp.PyArray_NDIM(x), name)


def _infer_sort(name, a, axis, kind, order, stable):
    x = to_sort(name, a, axis, kind, order, stable)
    sorted_axis(name, x, axis)
    return TypedFact(x.dtype.newbyteorder("=") if name == "sort" else np.dtype(np.int64), (<object>x).shape)


def _sorting(stands_for, *samples):
    return row(
        "order", tensors="a", infer=_infer_sort, samples=samples, chunks=("whole lines",),
        stands_for=stands_for,
    )


@_sorting("numpy.sort", "signed", "signed, 0")
def sort(
    a: ArrayLike, axis: SupportsIndex | None = -1, kind: str | None = None, order: None = None, *,
    stable: bool | None = None, out: Tensor | None = None,
) -> Tensor:
    """A copy of `a` that ascends along an axis, with NaN of either sign last.

    Parameters
    ----------
    a : array_like
        Bools, integers or floats.
    axis : int or None, default -1
        The axis to sort along. None sorts the flattened array.
    kind : {"quicksort", "mergesort", "heapsort", "stable"}, optional
        Every kind gives the stable order, in which +0 and -0 stay as they came.
    order : None
        NumPy's place for the fields of a structured dtype.
    stable : bool, optional
        The sort is stable either way.
    out : ndarray, optional
        Where to write the result. It must have the result's shape, and may be `a`.

    Returns
    -------
    ndarray
        In the dtype and memory order of `a`.

    Raises
    ------
    ArgumentTypeError
        If `a` is complex.
    AxisError
        If `axis` is out of range.
    ValidationError
        If `kind` is unknown or comes with `stable`, or `out` does not fit.
    UnsupportedError
        If `order` is given.
    """
    cdef cnp.ndarray x = to_sort("sort", a, axis, kind, order, stable), values
    cdef int along = sorted_axis("sort", x, axis)
    cdef cnp.ndarray data = keyed(x, "sort")
    cdef Shape shape
    if out is None or code_of(data) != code_of(x):
        values = empty_like(data, code_of(data), True, "sort")
    else:
        shape_of(x, &shape)
        values = result_for(out, &shape, code_of(x), False, (data,), "sort")
    run_order(SORTED, data, along, values, None, False, NULL)
    return delivered(narrowed(values, x, "sort"), out, "sort")


cdef inline cnp.ndarray narrowed(cnp.ndarray values, cnp.ndarray x, str operation):
    return values if code_of(values) == code_of(x) else copy_as(values, code_of(x), True, operation)


@_sorting("numpy.argsort", "signed, stable=True", "signed, 0, stable=True")
def argsort(
    a: ArrayLike, axis: SupportsIndex | None = -1, kind: str | None = None, order: None = None, *,
    stable: bool | None = None, out: Tensor | None = None,
) -> Tensor:
    """The indices that sort `a` along an axis, with NaN of either sign last.

    Parameters
    ----------
    a : array_like
        Bools, integers or floats.
    axis : int or None, default -1
        The axis to sort along. None sorts the flattened array.
    kind : {"quicksort", "mergesort", "heapsort", "stable"}, optional
        Every kind gives the stable order, in which ties go to the lower index.
    order : None
        NumPy's place for the fields of a structured dtype.
    stable : bool, optional
        The sort is stable either way.
    out : ndarray, optional
        Where to write the result. It must have the result's shape.

    Returns
    -------
    ndarray
        int64 indices along `axis`, as `take_along_axis` takes them.

    Raises
    ------
    ArgumentTypeError
        If `a` is complex.
    AxisError
        If `axis` is out of range.
    ValidationError
        If `kind` is unknown or comes with `stable`, or `out` does not fit.
    UnsupportedError
        If `order` is given.
    """
    cdef cnp.ndarray x = to_sort("argsort", a, axis, kind, order, stable)
    cdef int along = sorted_axis("argsort", x, axis)
    cdef Shape shape
    shape_of(x, &shape)
    cdef cnp.ndarray places = result_for(out, &shape, INT64, False, (x,), "argsort")
    run_order(POSITIONS, keyed(x, "argsort"), along, None, places, False, NULL)
    return delivered(places, out, "argsort")


cdef int check_top(cnp.ndarray x, object k, object axis, object mode, object ordered, Shape* shape) except -1:
    """Gives the results' shape, and returns the axis."""
    cdef int along = sorted_axis("top_k", x, axis)
    shape_of(x, shape)
    k = integer(k, "top_k", "k")
    flag(ordered, "top_k", "sorted")
    if not 0 <= k <= shape.extent[along]:
        raise ValidationError(
            f"top_k: k is {k}; expected 0 to {shape.extent[along]}, the length of axis {along}"
        )
    if not (isinstance(mode, str) and mode in ("largest", "smallest")):
        raise ValidationError(f"top_k: mode is {mode!r}; expected 'largest' or 'smallest'")
    shape.extent[along] = k
    return along


def _infer_top(a, k, axis, mode, sorted):
    cdef Shape shape
    x = to_sort("top_k", a, axis, None, None, None)
    check_top(x, k, axis, mode, sorted, &shape)
    lengths = tuple([shape.extent[i] for i in range(shape.ndim)])
    return TypedFact(x.dtype.newbyteorder("="), lengths), TypedFact(np.dtype(np.int64), lengths)


@row(
    "order", tensors="a", infer=_infer_top, chunks=("first few",),
    samples=("signed, 3", "signed, 2, axis=0, mode='smallest'", "signed, 5, axis=None"),
)
def top_k(
    a: ArrayLike, k: SupportsIndex, /, *, axis: SupportsIndex | None = -1,
    mode: Literal["largest", "smallest"] = "largest", sorted: bool = True,
) -> tuple[Tensor, Tensor]:
    """The `k` largest or smallest values along an axis, and their indices.

    NaN of either sign comes last in both modes, and ties go to the lower index.

    Parameters
    ----------
    a : array_like
        Bools, integers or floats.
    k : int
        How many to take, from 0 to the length of the axis.
    axis : int or None, default -1
        The axis to take them along. None takes them from the flattened array.
    mode : {"largest", "smallest"}, default "largest"
        Which end to take them from.
    sorted : bool, default True
        Whether the most extreme must come first. They do either way.

    Returns
    -------
    values : ndarray
        In the dtype of `a`, and with `k` entries along `axis`.
    indices : ndarray
        Their int64 indices along `axis`.

    Raises
    ------
    ArgumentTypeError
        If `a` is complex, or `k` is not an integer.
    AxisError
        If `axis` is out of range.
    ValidationError
        If `k` is out of range, or `mode` is unknown.

    Examples
    --------
    >>> tp.top_k([3.0, np.nan, 7.0, 3.0], 2)
    (array([7., 3.]), array([2, 0]))
    """
    cdef cnp.ndarray x = to_sort("top_k", a, axis, None, None, None)
    cdef Shape shape
    cdef int along = check_top(x, k, axis, mode, sorted, &shape)
    cdef cnp.ndarray data = keyed(x, "top_k")
    cdef cnp.ndarray values = new_array(shape.ndim, shape.extent, NULL, code_of(data), "top_k")
    cdef cnp.ndarray places = new_array(shape.ndim, shape.extent, NULL, INT64, "top_k")
    run_order(FIRST, data, along, values, places, mode == "largest", NULL)
    return narrowed(values, x, "top_k"), places
