"""Elementwise calls that neither broadcast nor promote."""

cimport cython
cimport numpy as cnp

from tenprim._ops.map.dispatch cimport Elementwise, apply
from tenprim._ops.results cimport checked_output, meets_any
from tenprim._runtime.arrays cimport take_array
from tenprim._runtime.dtypes cimport BOOL, code_of

from tenprim.errors import ArgumentTypeError, ValidationError

cnp.import_array()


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

    def __call__(self, *values):
        cdef list inputs = self.of_one_dtype(values)
        self.widest(inputs)
        return cnp.PyArray_FROM_O(self.run(inputs, None))

    def write(self, values, out):
        cdef list inputs = self.of_one_dtype(values)
        self.run(inputs, separate_output(self.method, out, (<object>self.widest(inputs)).shape, inputs))
