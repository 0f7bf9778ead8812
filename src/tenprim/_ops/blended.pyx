"""output = alpha * op(inputs) + beta * output, for shapes that were settled ahead."""

cimport cython
cimport numpy as cnp

from tenprim._kernels.abi.maps cimport MapKernel
from tenprim._ops.map.dispatch cimport Elementwise, Loop, run_loop
from tenprim._ops.map.engine cimport Blend
from tenprim._ops.reduce.dispatch cimport Reduction, reduce, reduction_named
from tenprim._ops.shapes cimport shape_is
from tenprim._runtime.arrays cimport as_output, take_array
from tenprim._runtime.dtypes cimport *
from tenprim._runtime.team cimport limit_this_thread

import numbers

import numpy as np

from tenprim._kernels.dtypes import ALL, INEXACT
from tenprim._ops import kernels
from tenprim.errors import ArgumentTypeError, ValidationError

cnp.import_array()

cdef MapKernel[DTYPES] blenders
for _dtype in INEXACT:
    blenders[ALL.index(_dtype)] = <MapKernel><size_t>kernels.address("blends", f"blend_{_dtype}")


cdef int read_factor(object value, str argument, int code, double* parts) except -1:
    if type(value) is float or type(value) is int:
        parts[0] = value
        parts[1] = 0
        return 0
    if not isinstance(value, numbers.Complex) and not (
        cnp.PyArray_Check(value) and value.ndim == 0 and value.dtype.kind in "iufc"
    ):
        raise ArgumentTypeError(f"execute: {argument} is {value!r}; expected a number")
    parts[0] = value.real
    parts[1] = value.imag
    if parts[1] != 0 and code < COMPLEX64:
        raise ArgumentTypeError(f"execute: {argument} is {value}; a {ALL[code]} output needs a real one")
    return 0


@cython.final
cdef class BlendedCall:
    """A row of the elementwise table, or if `kept` lists the output's axes, a reduction."""

    cdef Elementwise operation
    cdef Reduction reduction
    cdef tuple shapes
    cdef tuple dtypes
    cdef unsigned int codes  # a bit for each of those
    cdef tuple reduced
    cdef list order  # of the output's axes, as the input has them

    def __init__(self, str name, tuple shapes, tuple dtypes, tuple kept):
        self.shapes = shapes
        self.dtypes = dtypes
        self.codes = sum([1 << ALL.index(dtype) for dtype in dtypes])
        self.operation = Elementwise(name if kept is None else "positive", "execute")
        if kept is not None:
            self.reduction = reduction_named(name)
            self.reduced = tuple([axis for axis in range(len(shapes[0])) if axis not in kept])
            self.order = np.argsort(kept).tolist()

    cdef int check_shape(self, cnp.ndarray array, int place) except -1:
        cdef tuple shape = <tuple>self.shapes[place]
        if not shape_is(array, shape):
            argument = "output" if place == len(self.shapes) - 1 else f"inputs[{place}]"
            raise ValidationError(
                f"execute: {argument} has shape {(<object>array).shape}; the plan is for {shape}"
            )
        return 0

    cdef list checked(self, object inputs, cnp.ndarray target):
        cdef int count = len(self.shapes) - 1, place, code
        if not isinstance(inputs, (list, tuple)) or len(inputs) != count:
            raise ValidationError(f"execute: inputs must be a list of length {count}")
        cdef list arrays = [take_array(value, "execute", "an input") for value in inputs]
        self.check_shape(target, count)
        for place in range(count):
            self.check_shape(<cnp.ndarray>arrays[place], place)
            code = code_of(<cnp.ndarray>arrays[place])
            if not self.codes >> code & 1:
                raise ArgumentTypeError(
                    f"execute: inputs[{place}] has dtype {ALL[code]}; "
                    f"expected one of {', '.join(self.dtypes)}"
                )
            if code != code_of(target) and not (
                self.reduction is not None and code - COMPLEX64 == code_of(target) - FLOAT32 >= 0
            ):
                raise ArgumentTypeError(
                    f"execute: inputs[{place}] has dtype {ALL[code]} and output has {target.dtype}; "
                    "expected one dtype"
                )
        return arrays

    def run(self, int threads, alpha, inputs, beta, output):
        cdef cnp.ndarray target = as_output(output, "execute")
        cdef list arrays = self.checked(inputs, target)
        cdef int code = code_of(target)
        # float16 is rounded only once, on its way into the output.
        cdef int[2] codes = [max(code, <int>FLOAT32), max(code, <int>FLOAT32)]
        cdef Loop loop
        cdef Blend blend
        read_factor(alpha, "alpha", code, &blend.factors[0])
        read_factor(beta, "beta", code, &blend.factors[2])
        blend.reads_output = blend.factors[2] != 0 or blend.factors[3] != 0
        cdef bint plain = blend.factors[0] == 1 and blend.factors[1] == 0 and not blend.reads_output
        blend.kernel = blenders[codes[0]]
        cdef int before = limit_this_thread(threads)
        try:
            if self.reduction is not None:
                target = target.transpose(self.order)
                dtype = np.float32 if code == FLOAT16 else None
                arrays = [np.asarray(reduce(self.reduction, arrays[0], self.reduced, dtype, None, False, 0))]
            loop = self.operation.find_loop(codes, None)
            run_loop(self.operation, loop, arrays, target, NULL if plain else &blend)
        finally:
            limit_this_thread(before)
