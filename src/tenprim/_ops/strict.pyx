"""Calls under the traits' contracts, which settle shapes and dtypes where the functions adapt them."""

cimport cython
cimport numpy as cnp

from tenprim._kernels.abi.maps cimport MapKernel
from tenprim._ops.map.dispatch cimport Elementwise, Loop, apply, run_loop
from tenprim._ops.map.engine cimport Blend
from tenprim._ops.reduce.dispatch cimport Reduction, reduce, reduction_named
from tenprim._ops.results cimport checked_output, meets_any
from tenprim._ops.shapes cimport shape_is
from tenprim._runtime.arrays cimport as_output, take_array
from tenprim._runtime.dtypes cimport BOOL, DTYPES, FLOAT16, code_of, computed_in, is_complex, real_part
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


cpdef cnp.ndarray separate_output(str method, object out, tuple shape, list inputs):
    """`out`, once it is known to have this shape, the inputs' dtype, and memory of its own."""
    cdef cnp.ndarray target = checked_output(out, shape, -1, method)
    if code_of(target) != code_of(<cnp.ndarray?>inputs[0]):
        raise ArgumentTypeError(f"{method}: out has dtype {target.dtype}; expected {inputs[0].dtype}")
    if meets_any(target, inputs):
        raise ValidationError(f"{method}: out overlaps an input; expected separate memory")
    return target


@cython.final
cdef class Strict:
    """A row of the table. Byte order is a matter of layout, so it does not tell dtypes apart."""

    cdef str method
    cdef readonly tuple arguments
    cdef Elementwise operation
    cdef bint takes_bools
    cdef int first_value  # inputs before it are conditions

    def __init__(self, str method, str row, tuple arguments):
        self.method = method
        self.arguments = arguments
        self.operation = Elementwise(row, method, arguments)
        self.takes_bools = "bool" in self.operation.row.dtypes
        self.first_value = self.operation.row.promotion == "choice"

    cdef list of_one_dtype(self, object values):
        cdef tuple names = self.arguments
        cdef int first = self.first_value, i
        cdef list inputs = [take_array(values[i], self.method, <str>names[i]) for i in range(len(names))]
        for i in range(first + 1, len(inputs)):
            if code_of(<cnp.ndarray>inputs[i]) != code_of(<cnp.ndarray>inputs[first]):
                raise ArgumentTypeError(
                    f"{self.method}: {names[i]} has dtype {inputs[i].dtype}; "
                    f"expected {inputs[first].dtype}, as {names[first]} has"
                )
        if first and code_of(<cnp.ndarray>inputs[0]) != BOOL:
            raise ArgumentTypeError(f"{self.method}: {names[0]} has dtype {inputs[0].dtype}; expected bool")
        if not self.takes_bools and code_of(<cnp.ndarray>inputs[0]) == BOOL:
            raise ArgumentTypeError(f"{self.method}: {names[0]} has dtype bool; expected numbers")
        return inputs

    cdef cnp.ndarray widest(self, list inputs):
        """An input with the one shape of those that are not 0-d."""
        cdef cnp.ndarray model = inputs[0], x
        for x in inputs:
            if cnp.PyArray_NDIM(model) == 0:
                model = x
            elif cnp.PyArray_NDIM(x) and not cnp.PyArray_SAMESHAPE(x, model):
                shapes = " and ".join([f"{name} {y.shape}" for name, y in zip(self.arguments, inputs)])
                raise ValidationError(f"{self.method}: the shapes are {shapes}; expected one shape, or 0-d")
        return model

    cdef object run(self, list inputs, object out):
        inputs += [None, None]
        return apply(self.operation, inputs[0], inputs[1], inputs[2], out, None)

    def __call__(self, *values) -> Tensor:
        cdef list inputs = self.of_one_dtype(values)
        self.widest(inputs)
        return cnp.PyArray_FROM_O(self.run(inputs, None))

    def write(self, values, out):
        cdef list inputs = self.of_one_dtype(values)
        self.run(inputs, separate_output(self.method, out, (<object>self.widest(inputs)).shape, inputs))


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
    if parts[1] != 0 and not is_complex(code):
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

    def __init__(self, str name, tuple shapes, tuple dtypes, tuple kept: Sequence[int] | None):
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
                self.reduction is not None and real_part(code) == code_of(target)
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
        cdef int[2] codes = [computed_in(code), computed_in(code)]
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
