"""Running a schedule. A label's stride is the sum of those of its axes, so nothing is ever transposed."""

cimport cython
cimport numpy as cnp

from tenprim._ops.contract.dispatch cimport (
    Semiring, add_free_axis, add_summed_axis, contract, semiring_of, start_job,
)
from tenprim._ops.contract.plan cimport ADDEND, A, B, C, ContractJob, prefers_swap
from tenprim._ops.copies cimport copy_as, copy_into
from tenprim._ops.map.dispatch cimport Elementwise, apply, run_loop
from tenprim._ops.reduce.dispatch cimport reduce
from tenprim._ops.results cimport fact, meets_any, writable
from tenprim._ops.shapes cimport Shape, as_tuple, shape_is
from tenprim._ops.tiling cimport MAX_AXES, MAX_OPERANDS, distance
from tenprim._runtime.arrays cimport as_dtype, as_output, dtype_code, given_output, scalar_if_0d, take_array
from tenprim._runtime.dtypes cimport code_of, computed_in
from tenprim._runtime.memory cimport new_array, new_view
from tenprim._runtime.tuning cimport WORTH_A_LAYOUT

import math

import numpy as np

from tenprim._kernels.dtypes import ALL
from tenprim._ops.einsum.expression import UNIT
from tenprim._ops.reduce import functions as reductions
from tenprim._runtime.tuning import SPARSE_MASK
from tenprim.errors import ArgumentTypeError, IndexRangeError, UnsupportedError, ValidationError

cnp.import_array()

cdef enum:
    MAX_LABELS = 3 * MAX_AXES

cdef Elementwise WHERE = Elementwise("where", "einsum")
cdef int[MAX_AXES] FORTRAN_ORDER = list(range(MAX_AXES))
cdef object QUICKEST = "K"
cdef tuple CASTINGS = ("no", "equiv", "safe", "same_kind", "unsafe")


@cython.final
cdef class Step:
    """Labels are numbered: the result's axes, and then the summed ones."""

    cdef tuple tensors
    cdef Shape shape
    cdef int count  # of labels
    cdef Py_ssize_t[MAX_LABELS] extent
    cdef int[2][MAX_AXES] label  # of each input's axes; -1 where the length is 1
    cdef bint any_layout

    def __init__(self, step, dict sizes, bint last):
        labels = list(dict.fromkeys((step.output + "".join(step.inputs)).replace(UNIT, "")))
        self.tensors = step.tensors
        self.count = len(labels)
        self.shape.ndim = len(step.output)
        for i, label in enumerate(labels):
            self.extent[i] = sizes[label]
        for i in range(self.shape.ndim):
            self.shape.extent[i] = self.extent[i]
        for side, term in enumerate(step.inputs):
            for i, label in enumerate(term):
                self.label[side][i] = -1 if label == UNIT else labels.index(label)
        # A caller gets C order whenever that is a stack of matrices, which costs nothing.
        owners = [(x in step.inputs[0]) + 2 * (x in step.inputs[len(step.inputs) - 1]) for x in step.output]
        owners = list(filter(None, owners))
        stacked = owners in (sorted(owners, key=[3, 1, 2].index), sorted(owners, key=[3, 2, 1].index))
        self.any_layout = step.flops > WORTH_A_LAYOUT and not (last and stacked)

    cdef void find_strides(self, int side, cnp.ndarray x, Py_ssize_t* strides) noexcept:
        cdef int i
        for i in range(self.count):
            strides[i] = 0
        for i in range(cnp.PyArray_NDIM(x)):
            if self.label[side][i] >= 0:
                strides[self.label[side][i]] += cnp.PyArray_STRIDE(x, i)

    cdef cnp.ndarray by_label(self, int side, cnp.ndarray x):
        """A view with an axis for each label."""
        cdef Py_ssize_t[MAX_LABELS] strides
        self.find_strides(side, x, strides)
        return new_view(x, self.count, self.extent, strides)

    cdef void add_axes(
        self, ContractJob* job, const Py_ssize_t* a, const Py_ssize_t* b, cnp.ndarray c, cnp.ndarray mask
    ) noexcept:
        cdef Py_ssize_t[MAX_OPERANDS] strides
        cdef int i
        for i in range(self.shape.ndim - 1, -1, -1):
            strides[C] = 0 if c is None else cnp.PyArray_STRIDE(c, i)
            strides[A] = a[i]
            strides[B] = b[i]
            strides[ADDEND] = 0 if mask is None else cnp.PyArray_STRIDE(mask, i)
            add_free_axis(job, self.extent[i], strides)
        for i in range(self.count - 1, self.shape.ndim - 1, -1):
            add_summed_axis(job, self.extent[i], a[i], b[i])

    cdef void natural_order(self, const Py_ssize_t* rows, const Py_ssize_t* columns, int* order) noexcept:
        """Columns fastest, then rows, then the batch, each as its operand has them in memory."""
        cdef Py_ssize_t[MAX_AXES] keys
        cdef int i, j, axis
        for i in range(self.shape.ndim):
            axis = self.shape.ndim - 1 - i
            keys[axis] = min(distance(rows[axis] or columns[axis]), 1LL << 59)
            keys[axis] += <Py_ssize_t>(0 if rows[axis] == 0 else 1 if columns[axis] == 0 else 2) << 60
            j = i
            while j and keys[order[j - 1]] > keys[axis]:
                order[j] = order[j - 1]
                j -= 1
            order[j] = axis

    cdef cnp.ndarray multiply(
        self, Semiring semiring, int code, int stored, cnp.ndarray a, cnp.ndarray b, cnp.ndarray c,
        cnp.ndarray mask, bint c_order,
    ):
        cdef Py_ssize_t[MAX_LABELS] a_strides, b_strides
        cdef int[MAX_AXES] order
        cdef ContractJob job
        self.find_strides(0, a, a_strides)
        self.find_strides(1, b, b_strides)
        if c is None and self.any_layout and mask is None and not c_order:
            start_job(&job, semiring, code, a, b)
            self.add_axes(&job, a_strides, b_strides, None, None)
            if prefers_swap(&job):
                self.natural_order(b_strides, a_strides, order)
            else:
                self.natural_order(a_strides, b_strides, order)
            c = new_array(self.shape.ndim, self.extent, order, stored, "einsum")
        elif c is None:
            c = new_array(self.shape.ndim, self.extent, NULL, stored, "einsum")
        start_job(&job, semiring, code, a, b)
        self.add_axes(&job, a_strides, b_strides, c, mask)
        if mask is not None:
            job.masked = True
            job.sparse = np.count_nonzero(mask) <= SPARSE_MASK * cnp.PyArray_SIZE(mask)
        contract(&job, semiring, code, c, a, b, mask, None)
        return c

    cdef cnp.ndarray run(
        self, Semiring semiring, int code, int stored, list tensors, cnp.ndarray c, cnp.ndarray mask,
        bint c_order,
    ):
        """Compute in the dtype `code`, into c, or else into a new array of the dtype `stored`."""
        cdef cnp.ndarray a = <cnp.ndarray>tensors[<Py_ssize_t>self.tensors[0]], b = None
        cdef int[2] codes = [code, code]
        if len(self.tensors) == 2:
            b = <cnp.ndarray>tensors[<Py_ssize_t>self.tensors[1]]
            if self.count > self.shape.ndim:
                return self.multiply(semiring, code, stored, a, b, c, mask, c_order)
        if c is None and (c_order or code != stored or b is None):
            c = new_array(self.shape.ndim, self.extent, NULL, stored, "einsum")
        a = self.by_label(0, a)
        if b is not None:
            loop = semiring.multiplication.find_loop(codes, None)
            return run_loop(semiring.multiplication, loop, [a, self.by_label(1, b)], c, NULL)
        if self.count == self.shape.ndim:
            copy_into(c, a, code)
        elif cnp.PyArray_SIZE(a) == 0:
            copy_into(c, semiring.empty_sum, code)
        else:
            summed = tuple(range(self.shape.ndim, self.count))
            reduce(semiring.addition, a, summed, ALL[code], c, False, np.nan)
        return c


cpdef list take_operands(tuple values, str operation):
    return [take_array(value, operation, "an operand") for value in values]


cdef int result_code(list operands, object out, object dtype, str operation) except -1:
    """As in NumPy's einsum, an `out` that is wider than the operands widens the arithmetic."""
    if dtype is not None:
        if not cnp.PyArray_ISNBO(as_dtype(dtype, operation).byteorder):
            raise UnsupportedError(f"{operation}: dtype is {dtype}; expected the native byte order")
        return dtype_code(dtype, operation)
    cdef int code = code_of(<cnp.ndarray>operands[0]), asked
    for operand in operands:
        if code_of(<cnp.ndarray>operand) != code:
            code = dtype_code(np.result_type(*{x.dtype for x in operands}), operation)
            break
    asked = code if out is None else code_of(as_output(out, operation))
    if asked == code or not np.can_cast(ALL[code], ALL[asked], "same_kind"):
        return code
    return dtype_code(np.result_type(ALL[code], ALL[asked]), operation)


cpdef int working_code(list operands, object out, object dtype, str operation) except -1:
    """The dtype of intermediates."""
    return computed_in(result_code(operands, out, dtype, operation))


cdef require_cast(object source, object target, object casting, str what):
    if not isinstance(casting, str) or casting not in CASTINGS:
        raise ValidationError(f"einsum: casting is {casting!r}; expected one of {', '.join(CASTINGS)}")
    if not np.can_cast(source, target, casting):
        raise ArgumentTypeError(
            f"einsum: {what} cannot be cast from {source} to {target} by the rule {casting!r}"
        )


cdef object chosen_cells(mask, subset, tuple shape):
    """Which cells of the output to compute."""
    cdef object chosen, offsets
    if mask is not None and subset is not None:
        raise ValidationError("einsum: mask and subset are both given; expected one")
    if mask is not None:
        chosen = take_array(mask, "einsum", "mask")
        if chosen.dtype != bool:
            raise ArgumentTypeError(f"einsum: mask has dtype {chosen.dtype}; expected bool")
        if chosen.shape != shape:
            raise ValidationError(f"einsum: mask has shape {chosen.shape}; expected {shape}")
        return chosen

    offsets, size = take_array(subset, "einsum", "subset"), math.prod(shape)
    chosen = np.zeros(size, bool)
    if offsets.size:
        if offsets.dtype.kind not in "iu":
            raise ArgumentTypeError(f"einsum: subset has dtype {offsets.dtype}; expected integers")
        for offset in (int(reductions.min(offsets)), int(reductions.max(offsets))):
            if not 0 <= offset < size:
                raise IndexRangeError(f"einsum: subset holds {offset}; the output has {size} cells")
        chosen[offsets] = True
    return chosen.reshape(shape)


cdef str memory_order(object order, list operands):
    """C or F, or K for whichever is quickest."""
    if order is None:
        return "K"
    if not isinstance(order, str) or order.upper() not in ("C", "F", "A", "K"):
        raise ValidationError(f"einsum: order is {order!r}; expected 'C', 'F', 'A' or 'K'")
    if order.upper() == "A":
        return "F" if all([x.flags.f_contiguous for x in operands]) else "C"
    return order.upper()


@cython.final
cdef class Program:
    def __init__(self, schedule, tuple shapes, str name):
        """tensordot's results are fresh and in C order, as NumPy's are."""
        self.schedule = schedule
        self.name = name
        self.shapes = shapes
        self.steps = tuple([
            Step(step, schedule.expression.sizes, i == len(schedule.steps) - 1)
            for i, step in enumerate(schedule.steps)
        ])
        self.has_no_terms = 0 in schedule.expression.sizes.values()
        self.returns_view = len(shapes) == 1 and (
            (<Step>self.steps[0]).count == (<Step>self.steps[0]).shape.ndim
        )

    cdef bint fits(self, list operands) except -1:
        cdef Py_ssize_t place
        if len(operands) != len(self.shapes):
            return False
        for place in range(len(operands)):
            if not shape_is(<cnp.ndarray>operands[place], <tuple>self.shapes[place]):
                return False
        return True

    cdef int check(self, list operands, object out, object dtype, object casting) except -1:
        """Returns the result's dtype."""
        if not self.fits(operands):
            raise ValidationError(
                f"{self.name}: the operands have shapes {tuple([x.shape for x in operands])}; "
                f"the plan is for {self.shapes}"
            )
        cdef int stored = result_code(operands, out, dtype, self.name)
        if dtype is not None or casting is not None:
            for place, x in enumerate(operands):
                require_cast(x.dtype, ALL[stored], "safe" if casting is None else casting, f"operand {place}")
        return stored

    def infer(self, operands, algebra, mask=None, subset=None, dtype=None, order="K", casting=None, **_):
        cdef Step last = <Step>self.steps[len(self.steps) - 1]
        cdef int stored = self.check(operands, None, dtype, casting)
        memory_order(order, operands)
        semiring_of(algebra, self.name).check(stored, operands, self.name)
        if mask is not None:
            chosen_cells(mask, subset, as_tuple(&last.shape))
        return fact(&last.shape, stored)

    cpdef object run(
        self, list operands, object algebra, object mask, object subset, object out,
        object dtype=None, object order="K", object casting=None,
    ):  # -> Tensor
        """The list of operands is used up."""
        cdef int stored = self.check(operands, out, dtype, casting)
        cdef Semiring semiring = semiring_of(algebra, self.name)
        cdef int code = computed_in(stored)
        cdef Step step, last = <Step>self.steps[len(self.steps) - 1]
        cdef cnp.ndarray target = None, direct = None, chosen = None, result
        cdef str layout = "K" if order is QUICKEST else memory_order(order, operands)
        if dtype is not None:
            for place, x in enumerate(operands):
                if not np.can_cast(x.dtype, ALL[stored]):  # steps only widen
                    operands[place] = copy_as(x, stored, True, self.name)
        semiring.check(stored, operands, self.name)
        if mask is not None or subset is not None:
            chosen = chosen_cells(mask, subset, as_tuple(&last.shape))
        if out is not None:
            target = writable(out, &last.shape, stored if casting is None else -1, self.name)
            if casting is not None:
                require_cast(ALL[stored], target.dtype, casting, "the result")
            if code_of(target) == stored and not meets_any(target, (*operands, chosen)):
                direct = target
        elif self.returns_view and chosen is None and code_of(<cnp.ndarray>operands[0]) == stored:
            result = last.by_label(0, <cnp.ndarray>operands[0])
            if layout == "K" or (<object>result).flags[layout]:
                return scalar_if_0d(result)
        if out is None and layout != "K":
            direct = new_array(
                last.shape.ndim, last.extent, &FORTRAN_ORDER[0] if layout == "F" else NULL, stored, self.name
            )

        for step in self.steps:
            if step is last:
                result = step.run(semiring, code, stored, operands, direct, chosen, self.name == "tensordot")
            else:
                operands.append(step.run(semiring, code, code, operands, None, None, False))
            for tensor in step.tensors:
                operands[<Py_ssize_t>tensor] = None
        if self.has_no_terms:  # a step's empty sum may have met an infinity in a later one
            copy_into(result, semiring.empty_sum)
        if chosen is not None:
            apply(WHERE, chosen, result, False, result, None)
        if out is None:
            return result if self.name == "tensordot" else scalar_if_0d(result)
        if direct is None:
            copy_into(target, result)
        return given_output(out)
