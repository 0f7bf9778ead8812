"""softmax and the norms: a reduction over some axes, and then a pass that applies it."""

cimport numpy as cnp
from libc.float cimport DBL_MAX

from tenprim._ops.map.dispatch cimport apart_from, check_cast, copy_as, copy_into, empty_like
from tenprim._ops.reduce.dispatch cimport Method, Reduction, axis_mask
from tenprim._ops.reduce.engine cimport run_reduce
from tenprim._ops.reduce.plan cimport *
from tenprim._ops.shapes cimport broadcast_stride
from tenprim._ops.staging cimport conversion, operand_of
from tenprim._ops.tiling cimport MAX_OPERANDS, add_axis, volume
from tenprim._runtime.arrays cimport *
from tenprim._runtime.dtypes cimport *
from tenprim._runtime.memory cimport new_array
from tenprim._runtime.recording cimport answer, find_recorder, hand_over, is_recorded

import numbers

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim.errors import ArgumentTypeError, ValidationError

cnp.import_array()

__all__ = ["batch_norm", "layer_norm", "log_softmax", "rms_norm", "softmax"]

cdef Reduction SOFTMAX = Reduction("softmax"), LOG_SOFTMAX = Reduction("log_softmax")
cdef Reduction LAYER_NORM = Reduction("layer_norm"), RMS_NORM = Reduction("rms_norm")
cdef Reduction BATCH_NORM = Reduction("batch_norm")
cdef cnp.ndarray NO_WEIGHT = np.ones((), np.float32), NO_BIAS = np.full((), -0.0, np.float32)


cdef cnp.ndarray parameter(
    object value, str argument, cnp.ndarray x, unsigned long long axes, str operation
):
    """An array that broadcasts to some axes of x, or None."""
    if value is None:
        return None
    cdef cnp.ndarray array = take_array(value, operation, argument)
    cdef int axis, place = cnp.PyArray_NDIM(array)
    cdef bint fits = True
    for axis in range(cnp.PyArray_NDIM(x) - 1, -1, -1):
        if axes >> axis & 1 and place:
            place -= 1
            fits &= cnp.PyArray_DIM(array, place) in (1, cnp.PyArray_DIM(x, axis))
    if place or not fits:
        expected = tuple([n for i, n in enumerate((<object>x).shape) if axes >> i & 1])
        raise ValidationError(
            f"{operation}: {argument} has shape {(<object>array).shape}; expected {expected}"
        )
    return array


cdef int promoted(cnp.ndarray x, tuple parameters, tuple values, str operation) except -2:
    """The dtype that x and its parameters promote to, or -1 if they leave it to x."""
    for array in parameters:
        if array is not None and code_of(<cnp.ndarray>array) != code_of(x):
            break
    else:
        return -1
    given = [
        value if type(value) in (int, float) else array
        for array, value in zip(parameters, values) if array is not None
    ]
    cdef int code = dtype_code(np.result_type(x, *given), operation)
    return code if code >= FLOAT16 else -1


cdef double checked_eps(object eps, str operation) except? -1:
    if not (type(eps) is float or isinstance(eps, numbers.Real)):
        raise ArgumentTypeError(f"{operation}: eps is {eps!r}; expected a real number")
    if not 0 <= (eps if type(eps) is int else float(eps)) <= DBL_MAX:
        raise ValidationError(f"{operation}: eps is {eps}; expected a finite number, at least 0")
    return eps


cdef cnp.ndarray unshared(cnp.ndarray array, cnp.ndarray out, str operation):
    if array is None or not share_elements(array, out):
        return array
    return copy_as(array, code_of(array), True, operation)


cdef object normalise(
    Reduction reduction, cnp.ndarray x, unsigned long long reduced, object out, int requested=-1,
    cnp.ndarray weight=None, cnp.ndarray bias=None, double eps=0, tuple moments=None,
):
    cdef str name = reduction.name
    cdef Method method = reduction.find_method(storage_of(x), requested, -1)
    cdef cnp.ndarray result, given
    if out is None:
        result = empty_like(x, method.result, True, name)
    else:
        if not cnp.PyArray_Check(out):
            answer(out, (<object>x).shape, ALL[method.result])
        result = as_output(out, name)
        if not cnp.PyArray_SAMESHAPE(result, x):
            refuse_output_shape(result, (<object>x).shape, name)
        check_cast(method.result, result, name)
        x = apart_from(result, x, name)
        method = reduction.find_method(storage_of(x), requested, -1)
        weight, bias = unshared(weight, result, name), unshared(bias, result, name)

    if method.raw == FLOAT32 and eps and not 2.0 ** -126 <= eps <= 2.0 ** 126:
        method = reduction.find_method(storage_of(x), FLOAT64, -1)

    cdef ReduceJob job
    start_job(&job, &method.reducer)
    job.eps = eps
    job.weighted = weight is not None or bias is not None or moments is not None
    weight = NO_WEIGHT if weight is None else weight
    bias = NO_BIAS if bias is None else bias
    cdef unsigned long long varying = ~reduced if method.reducer.absorb else reduced
    cdef Py_ssize_t[MAX_OPERANDS] strides
    cdef int axis, passed = 0
    for axis in range(cnp.PyArray_NDIM(x) - 1, -1, -1):
        strides[OUT] = cnp.PyArray_STRIDE(result, axis)
        strides[SOURCE] = cnp.PyArray_STRIDE(x, axis)
        strides[WEIGHT] = strides[BIAS] = 0
        if varying >> axis & 1:
            passed += 1
            strides[WEIGHT] = broadcast_stride(weight, cnp.PyArray_NDIM(weight) - passed)
            strides[BIAS] = broadcast_stride(bias, cnp.PyArray_NDIM(bias) - passed)
        add_axis(&job.reduced if reduced >> axis & 1 else &job.kept, cnp.PyArray_DIM(x, axis), strides)

    cdef Py_ssize_t[2] shape = [2, volume(&job.kept)]
    job.divisor = volume(&job.reduced)
    if shape[1] and job.divisor:
        job.source = operand_of(x, method.loading)
        job.out = operand_of(result, conversion(method.raw, method.result, storage_of(result)))
        if job.weighted:
            job.weight = operand_of(weight, conversion(storage_of(weight), method.raw, method.raw))
            job.bias = operand_of(bias, conversion(storage_of(bias), method.raw, method.raw))
        if moments is not None:
            given = new_array(2, shape, NULL, method.raw, name)
            copy_into(given[0], moments[0])
            copy_into(given[1], moments[1])
            job.moments = cnp.PyArray_BYTES(given)
        run_reduce(&job)
    return scalar_if_0d(result) if out is None else given_output(out)


def softmax(x, axis=-1, *, out=None):
    """exp(x) / sum(exp(x)) over `axis`. Where the largest value is not finite, all are NaN."""
    if is_recorded(x):
        return hand_over(softmax, (x, axis), {"out": out})
    cdef cnp.ndarray array = take_array(x, "softmax", "x")
    return normalise(SOFTMAX, array, axis_mask(axis, cnp.PyArray_NDIM(array), "softmax"), out)


def log_softmax(x, axis=-1, *, out=None):
    """x - logsumexp(x) over `axis`, accurate however near 0 a result is."""
    if is_recorded(x):
        return hand_over(log_softmax, (x, axis), {"out": out})
    cdef cnp.ndarray array = take_array(x, "log_softmax", "x")
    return normalise(LOG_SOFTMAX, array, axis_mask(axis, cnp.PyArray_NDIM(array), "log_softmax"), out)


cdef object over_features(Reduction reduction, x, weight, bias, axis, eps, out):
    cdef str name = reduction.name
    cdef cnp.ndarray array = take_array(x, name, "x")
    cdef unsigned long long axes = axis_mask(axis, cnp.PyArray_NDIM(array), name)
    cdef cnp.ndarray scales = parameter(weight, "weight", array, axes, name)
    cdef cnp.ndarray shifts = parameter(bias, "bias", array, axes, name)
    cdef int requested = promoted(array, (scales, shifts), (weight, bias), name)
    return normalise(reduction, array, axes, out, requested, scales, shifts, checked_eps(eps, name))


def layer_norm(x, weight=None, bias=None, *, axis=-1, eps=1e-5, out=None):
    """(x - mean) / sqrt(var + eps) * weight + bias, over one axis or a tuple of them.

    The variance divides by the count. `weight` and `bias` have the shape of those axes of x.
    """
    if is_recorded(x) or is_recorded(weight) or is_recorded(bias):
        return hand_over(layer_norm, (x, weight, bias), {"axis": axis, "eps": eps, "out": out})
    return over_features(LAYER_NORM, x, weight, bias, axis, eps, out)


def rms_norm(x, weight=None, *, axis=-1, eps=1e-5, out=None):
    """x / sqrt(mean(x²) + eps) * weight, over one axis or a tuple of them."""
    if is_recorded(x) or is_recorded(weight):
        return hand_over(rms_norm, (x, weight), {"axis": axis, "eps": eps, "out": out})
    return over_features(RMS_NORM, x, weight, None, axis, eps, out)


def batch_norm(x, mean=None, var=None, weight=None, bias=None, *, axis=1, eps=1e-5, out=None):
    """(x - mean) / sqrt(var + eps) * weight + bias, with one of each per channel along `axis`.

    With no `mean` and `var`, they are those of x over all of its other axes.
    """
    if find_recorder((x, mean, var, weight, bias), 1) is not None:
        return hand_over(batch_norm, (x, mean, var, weight, bias), {"axis": axis, "eps": eps, "out": out})
    cdef str name = "batch_norm"
    cdef cnp.ndarray array = take_array(x, name, "x")
    cdef unsigned long long channels = 1ULL << axis_index(axis, cnp.PyArray_NDIM(array), name)
    if (mean is None) != (var is None):
        raise ValidationError(f"{name}: only one of mean and var is given; expected both or neither")
    values = mean, var, weight, bias
    cdef tuple parameters = tuple([
        parameter(value, argument, array, channels, name)
        for value, argument in zip(values, ("mean", "var", "weight", "bias"))
    ])
    return normalise(
        BATCH_NORM, array, ~channels, out, promoted(array, parameters, values, name),
        parameters[2], parameters[3], checked_eps(eps, name), None if mean is None else parameters[:2],
    )
