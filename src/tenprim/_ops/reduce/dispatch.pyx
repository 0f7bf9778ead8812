"""From a reduction's arguments to a job for the reduce engine."""

cimport cython
cimport numpy as cnp
from libc.math cimport NAN
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from tenprim._kernels.abi.folds cimport (
    OVERFLOWED, UNDERFLOWED, FinishKernel, FoldKernel, MergeKernel, SpreadKernel,
)
from tenprim._kernels.abi.masking cimport Amendment, Conclusion, MaskedFold, MaskedMerge
from tenprim._ops.copies cimport copy_into
from tenprim._ops.reduce.engine cimport run_reduce
from tenprim._ops.reduce.plan cimport OUT, SOURCE, WEIGHT, start_job
from tenprim._ops.results cimport check_cast, delivered, fact, writable
from tenprim._ops.shapes cimport Shape, broadcast_stride, broadcasts_to, memory_order, shape_of
from tenprim._ops.staging cimport conversion, operand_of, rescaling
from tenprim._ops.tiling cimport MAX_AXES, MAX_OPERANDS, add_axis, volume
from tenprim._runtime.arrays cimport axis_index, dtype_code, scalar_if_0d, share_elements, take_array
from tenprim._runtime.dtypes cimport DTYPES, code_of, storage_of
from tenprim._runtime.memory cimport new_array, new_view
from tenprim._runtime.tuning cimport MANY_VALUES

import numpy as np

from tenprim._kernels.dtypes import ALL, INTEGERS
from tenprim._ops.reduce import masking, rules
from tenprim._runtime.arguments import flag
from tenprim.errors import ArgumentTypeError, UnsupportedError, ValidationError

cnp.import_array()

cdef dict declared = {}
cdef int BOOL = ALL.index("bool")


@cython.final
cdef class Method:
    """A reduction, resolved for the dtypes of a call."""

    def __init__(self, rule, recipe, int storage):
        cdef int way
        for way in range(2):
            self.reducer.fold[way] = <FoldKernel><size_t>recipe.fold[way]
            self.reducer.spread[way] = <SpreadKernel><size_t>recipe.spread[way]
            self.reducer.whole[way] = <SpreadKernel><size_t>recipe.whole[way]
        self.reducer.absorb = <SpreadKernel><size_t>recipe.absorb
        self.reducer.merge = <MergeKernel><size_t>recipe.merge
        self.reducer.finish = <FinishKernel><size_t>recipe.finish
        self.reducer.ordered = rule.kind == "position"
        self.reducer.settles_at = recipe.settles_at
        self.reducer.cost = rule.cost
        self.reducer.shortest_row = rule.shortest_row
        self.loading = conversion(storage, recipe.operating, recipe.computed)
        if recipe.finish:
            route = recipe.operating, recipe.computed
            self.reducer.rescaled[<int>OVERFLOWED] = rescaling(storage, route[0], route[1], "shrink")
            self.reducer.rescaled[<int>UNDERFLOWED] = rescaling(storage, route[0], route[1], "grow")
        self.raw = recipe.raw
        self.result = recipe.result
        self.computed = recipe.computed
        self.skips_nan = rule.skips_nan and ALL[storage % DTYPES] not in ("bool", *INTEGERS)
        if self.skips_nan and recipe.operating == BOOL:
            raise UnsupportedError("nansum: dtype is bool, in which NaN is true; expected a number's dtype")


@cython.final
cdef class Reduction:
    """A rule, with the methods that it has resolved so far."""

    def __init__(self, str name, rule):
        declared[name] = self
        self.name = name
        self.rule = rule
        self.by_position = self.rule.kind == "position"
        self.picks = self.rule.kind in ("extreme", "truth", "position")
        self.methods = [None] * (2 * DTYPES)
        self.special_methods = {}

    cdef Method find_method(self, int storage, int requested, int out):
        cdef bint usual = requested < 0 and out < 0
        method = self.methods[storage] if usual else self.special_methods.get((storage, requested, out))
        if method is None:
            recipe = rules.recipe(self.name, self.rule, storage % DTYPES, requested, out)
            method = Method(self.rule, recipe, storage)
            if usual:
                self.methods[storage] = method
            else:
                self.special_methods[storage, requested, out] = method
        return <Method>method


@cython.final
cdef class Request:
    """Stands in for the result of a fused region. `reduce` notes in it what to run, and returns it."""

    def __init__(self, cnp.ndarray source not None):
        self.source = source

    @property
    def stops_early(self):
        return self.method.reducer.settles_at >= 0

    def runs_with(self, Request other not None):
        """Whether the same tiles suit both."""
        cdef const Conversion* ours = self.method.loading
        cdef const Conversion* theirs = other.method.loading
        return (
            self.mask == other.mask and ours.size[ours.steps] == theirs.size[theirs.steps]
            and self.method.reducer.ordered == other.method.reducer.ordered
        )


cpdef Reduction reduction_named(str name):
    return declared[name]


cdef unsigned long long axis_mask(object axis, int ndim, str operation) except? 0:
    """A bit for each axis that `axis` names."""
    cdef unsigned long long mask = 0, bit
    if axis is None:
        return ~mask
    if not isinstance(axis, (tuple, list)):
        # As in NumPy, a 0-d array takes the axes of a 1-d one.
        if ndim == 0 and type(axis) is int and -1 <= axis <= 0:
            return 0
        return 1ULL << axis_index(axis, ndim, operation)
    for entry in axis:
        bit = 1ULL << axis_index(entry, ndim, operation)
        if mask & bit:
            raise ValidationError(f"{operation}: axis {axis} names an axis twice")
        mask |= bit
    return mask


cdef cnp.ndarray new_result(
    cnp.ndarray source, unsigned long long mask, bint keepdims, int code, str operation
):
    """An array whose axes lie in memory as the source's kept axes do."""
    cdef Shape shape
    cdef Py_ssize_t[MAX_AXES] strides
    cdef int[MAX_AXES] order
    result_shape(source, mask, keepdims, &shape, strides)
    memory_order(shape.ndim, 1, strides, order)
    return new_array(shape.ndim, shape.extent, order, code, operation)


cdef void result_shape(
    cnp.ndarray source, unsigned long long mask, bint keepdims, Shape* shape, Py_ssize_t* strides
) noexcept:
    cdef int axis
    cdef bint reduced
    shape.ndim = 0
    for axis in range(cnp.PyArray_NDIM(source)):
        reduced = mask >> axis & 1
        if keepdims or not reduced:
            shape.extent[shape.ndim] = 1 if reduced else cnp.PyArray_DIM(source, axis)
            strides[shape.ndim] = 0 if reduced else broadcast_stride(source, axis)
            shape.ndim += 1


cdef cnp.ndarray without_repeats(cnp.ndarray x, unsigned long long axes):
    """A view with just one element along each of these axes."""
    cdef Shape shape
    cdef int axis
    shape_of(x, &shape)
    for axis in range(shape.ndim):
        if axes >> axis & 1:
            shape.extent[axis] = 1
    return new_view(x, shape.ndim, shape.extent, <Py_ssize_t*>cnp.PyArray_STRIDES(x))


cdef unsigned long long idle_axes(Reduction reduction, cnp.ndarray source, unsigned long long mask) noexcept:
    """The broadcast axes whose repeats only repeat results, or cannot change them."""
    cdef unsigned long long idle = 0
    cdef bint drops = reduction.picks, reduced
    cdef int axis
    for axis in range(cnp.PyArray_NDIM(source) if cnp.PyArray_SIZE(source) >= MANY_VALUES else 0):
        reduced = mask >> axis & 1
        if cnp.PyArray_DIM(source, axis) > 1 and not cnp.PyArray_STRIDE(source, axis):
            idle |= <unsigned long long>(drops or not reduced) << axis
        elif reduced and cnp.PyArray_DIM(source, axis) > 1 and reduction.by_position:
            drops = False  # later axes count towards a position
    return idle


cdef int aim(ReduceJob* job, Method method, cnp.ndarray result, Py_ssize_t count, double ddof) except -1:
    """Make a job fold `count` values into each element of `result`."""
    job.out = operand_of(result, conversion(method.raw, method.result, storage_of(result)))
    job.divisor = 1 if ddof != ddof else max(count - ddof, 0.0)
    return 0


cdef int leave_out(
    ReduceJob* job, Reduction reduction, Method method, cnp.ndarray where, double ddof
) except -1:
    """Make a job skip NaN if its rule does, and whatever `where` excludes."""
    cdef Masking* step = &method.masking
    if not step.fold:
        recipe = masking.recipe(reduction.rule, method.computed)
        step.merge = <MaskedMerge><size_t>recipe.merge
        step.conclude = <Conclusion><size_t>recipe.conclude
        step.amendment = <Amendment><int>recipe.amendment
        step.skips_nan = method.skips_nan
        step.size = method.loading.size[method.loading.steps]
        memcpy(step.neutral, <const char*>recipe.neutral, sizeof(step.neutral))
        step.fold = <MaskedFold><size_t>recipe.fold
    job.masking, job.divisor, job.ddof = step, 1, ddof
    if where is not None:
        job.weighted = True
        job.weight = operand_of(where, conversion(BOOL, BOOL, method.computed))
        job.bias = job.weight
    return 0


cdef int fill(
    Reduction reduction, Method method, cnp.ndarray source, unsigned long long mask,
    cnp.ndarray result, double ddof, cnp.ndarray where,
) except -1:
    cdef ReduceJob job
    cdef Py_ssize_t[MAX_OPERANDS] strides = [0, 0, 0, 0]
    cdef int axis, place = cnp.PyArray_NDIM(result)
    cdef bint keepdims = place == cnp.PyArray_NDIM(source), reduced
    cdef unsigned long long idle = idle_axes(reduction, source, mask) if where is None else 0
    cdef cnp.ndarray distinct
    if idle:
        source = without_repeats(source, idle)
        distinct = new_result(source, mask, keepdims, method.result, reduction.name)
        fill(reduction, method, source, mask, distinct, ddof, None)
        copy_into(result, distinct)
        return 0
    start_job(&job, &method.reducer)
    for axis in range(cnp.PyArray_NDIM(source) - 1, -1, -1):
        reduced = mask >> axis & 1
        place -= keepdims or not reduced
        strides[SOURCE] = cnp.PyArray_STRIDE(source, axis)
        strides[OUT] = 0 if reduced else cnp.PyArray_STRIDE(result, place)
        if where is not None:
            strides[WEIGHT] = broadcast_stride(where, axis - cnp.PyArray_NDIM(source) + where.ndim)
        add_axis(&job.reduced if reduced else &job.kept, cnp.PyArray_DIM(source, axis), strides)

    cdef Py_ssize_t count = volume(&job.reduced)
    if count == 0:
        empty = reduction.rule.empty
        if empty is None:  # so an initial value follows
            empty = np.nan if method.skips_nan else masking.neutral(reduction.rule.fold, result.dtype)
        copy_into(result, np.asarray(empty))
    elif volume(&job.kept):
        job.source = operand_of(source, method.loading)
        aim(&job, method, result, count, ddof)
        if method.skips_nan or where is not None:
            leave_out(&job, reduction, method, where, ddof)
        run_reduce(&job)
    return 0


cdef unsigned long long reduced_axes(Reduction reduction, cnp.ndarray source, object axis) except? 0:
    if reduction.by_position and isinstance(axis, (tuple, list)):
        axis_index(axis, 0, reduction.name)
    return axis_mask(axis, cnp.PyArray_NDIM(source), reduction.name)


cdef int require_values(Reduction reduction, cnp.ndarray source, unsigned long long mask) except -1:
    cdef int i
    for i in range(cnp.PyArray_NDIM(source)):
        if cnp.PyArray_DIM(source, i) == 0 and mask >> i & 1 and reduction.rule.empty is None:
            raise ValidationError(
                f"{reduction.name}: a has shape {(<object>source).shape}, "
                "so a reduced axis is empty; expected at least one value"
            )
    return 0


cdef cnp.ndarray take_where(Reduction reduction, object where, cnp.ndarray source, object initial):
    cdef cnp.ndarray flags = take_array(where, reduction.name, "where")
    cdef Shape shape
    shape_of(source, &shape)
    if code_of(flags) != BOOL:
        raise ArgumentTypeError(f"{reduction.name}: where has dtype {flags.dtype}; expected bool")
    if not broadcasts_to(flags, &shape):
        raise ValidationError(
            f"{reduction.name}: where has shape {(<object>flags).shape}; "
            f"expected one that broadcasts to {(<object>source).shape}"
        )
    if initial is None and reduction.rule.empty is None:
        raise ValidationError(f"{reduction.name}: where may leave no values; expected an initial one too")
    return flags


cdef int require_places(cnp.ndarray places, str name) except -1:
    """Of a fresh result, which is dense."""
    cdef const int64_t* data = <const int64_t*>cnp.PyArray_DATA(places)
    cdef int64_t signs = 0
    cdef Py_ssize_t i
    for i in range(cnp.PyArray_SIZE(places)):
        signs |= data[i]
    if signs < 0:
        raise ValidationError(f"{name}: a slice of a is all NaN; expected at least one number in each")
    return 0


cdef int start_from(
    object initial, Reduction reduction, cnp.ndarray source, unsigned long long mask, cnp.ndarray where,
    cnp.ndarray result,
) except -1:
    """Join an initial value to each result. One that is out of range is folded again, with it as a term."""
    cdef int axis
    rule, dtype = reduction.rule, result.dtype
    lines = masking.lines_out_of_range(rule.fold, result)
    masking.join_initial(rule, result, initial, reduction.name)
    if lines is not None and cnp.PyArray_SIZE(source):
        axes = [axis for axis in range(cnp.PyArray_NDIM(source)) if mask >> axis & 1]
        first = masking.initial_array(initial, dtype, reduction.name)
        if np.isfinite(first):
            terms = masking.terms_of(rule.fold, source, axes, where, lines, first)
            result[lines] = reduce(reduction, terms, 1, None, None, False, NAN)
    return 0


cdef object reduced_fact(
    Reduction reduction, object a, object axis, object dtype, object keepdims, object where, object initial
):
    cdef cnp.ndarray source = take_array(a, reduction.name, "a")
    cdef Shape shape
    cdef Py_ssize_t[MAX_AXES] strides
    cdef int requested = -1 if dtype is None else dtype_code(dtype, reduction.name)
    keepdims = flag(keepdims, reduction.name, "keepdims")
    cdef unsigned long long mask = reduced_axes(reduction, source, axis)
    cdef Method method = reduction.find_method(code_of(source), requested, -1)
    if initial is None:
        require_values(reduction, source, mask)
    if where is not True:
        take_where(reduction, where, source, initial)
    result_shape(source, mask, keepdims, &shape, strides)
    result = fact(&shape, method.result)
    if initial is not None:
        masking.initial_value(initial, result.dtype, reduction.name)
    return result


cpdef object reduce(
    Reduction reduction, object a, object axis, object dtype, object out, object keepdims, double ddof,
    object where=True, object initial=None,
):
    """Run a reduction as its public function does. It divides by count - ddof, unless that is NaN."""
    cdef str name = reduction.name
    cdef Request request = <Request>a if type(a) is Request else None
    if type(keepdims) is not bool:
        keepdims = flag(keepdims, name, "keepdims")
    if request is not None:
        if where is not True or initial is not None:  # a region cannot feed it
            return None
        a = request.source
    cdef cnp.ndarray source = take_array(a, name, "a"), result = None, target = None
    cdef unsigned long long mask = reduced_axes(reduction, source, axis)
    cdef int requested = -1 if dtype is None else dtype_code(dtype, name)
    cdef Shape shape
    cdef Py_ssize_t[MAX_AXES] strides
    if out is not None:
        result_shape(source, mask, keepdims, &shape, strides)
        result = target = writable(out, &shape, -1, name)
    cdef Method method = reduction.find_method(
        storage_of(source), requested, -1 if out is None else code_of(target)
    )
    if initial is None:
        require_values(reduction, source, mask)
    if request is not None:
        request.method, request.keepdims, request.ddof = method, keepdims, ddof
        request.mask, request.source = mask, None
        return request
    if out is not None:
        check_cast(method.result, target, name)
    cdef cnp.ndarray flags = None if where is True else take_where(reduction, where, source, initial)
    cdef bint may_fail = method.skips_nan and reduction.by_position
    if (
        out is None or may_fail or initial is not None or share_elements(target, source)
        or flags is not None and share_elements(target, flags)
    ):
        result = new_result(source, mask, keepdims, method.result, name)
    fill(reduction, method, source, mask, result, ddof, flags)
    if may_fail:
        require_places(result, name)
    if initial is not None:
        start_from(initial, reduction, source, mask, flags, result)
    return scalar_if_0d(result) if out is None else delivered(result, out, name)
