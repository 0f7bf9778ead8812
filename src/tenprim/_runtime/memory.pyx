"""Memory for results and scratch space.

Touching fresh pages can take as long as the arithmetic, so freed blocks wait in a bounded pool.
The pool is a NumPy allocator that is in force only while we make an array, and results are ordinary
arrays that own their data. Everything here runs under the GIL.
"""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_INCREF, PyTypeObject
from libc.stdlib cimport free
from libc.string cimport memcpy, memmove, memset, strcpy
from posix.mman cimport MADV_DONTNEED, madvise
from posix.stdlib cimport posix_memalign

from tenprim._runtime.dtypes cimport ITEM_SIZES, TYPE_NUMBERS, code_of_type
from tenprim._runtime.tuning cimport POOLED_RESULT

import os

import numpy as np
from numpy._core.multiarray import _get_madvise_hugepage as numpy_wants_huge_pages

from tenprim.errors import AllocationError, ValidationError

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    """
    #include <sys/mman.h>
    #ifdef MADV_HUGEPAGE
    #define tp_advise_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define tp_advise_huge_pages(start, size)
    #endif
    #ifdef __GLIBC__
    #include <malloc.h>
    #define tp_trim_heap() malloc_trim(0)
    #else
    #define tp_trim_heap()
    #endif
    """
    ctypedef struct PyDataMemAllocator:
        void* ctx
        void* (*malloc)(void*, size_t) noexcept
        void* (*calloc)(void*, size_t, size_t) noexcept
        void* (*realloc)(void*, void*, size_t) noexcept
        void (*free)(void*, void*, size_t) noexcept

    ctypedef struct PyDataMem_Handler:
        char[127] name
        unsigned char version
        PyDataMemAllocator allocator

    PyTypeObject PyArray_Type
    object PyDataMem_SetHandler(object handler)
    object PyArray_NewFromDescr(
        PyTypeObject*, cnp.dtype, int, const Py_ssize_t*, const Py_ssize_t*, void*, int, void*
    )
    void advise_huge_pages "tp_advise_huge_pages"(void* start, size_t size)
    void trim_heap "tp_trim_heap"()
    bint overflows "__builtin_mul_overflow"(Py_ssize_t, Py_ssize_t, Py_ssize_t*)

cdef enum:
    MOST_BLOCKS = 128
    LINE = 64
    PAGE = 4096
    HUGE_PAGE = 2 << 20

# Lies just before a block's data.
cdef struct Header:
    void* allocation
    size_t capacity

cdef struct Block:
    char* data
    size_t capacity

cdef Block[MOST_BLOCKS] pool  # oldest first
cdef int block_count = 0
cdef size_t pooled = 0


def _pool_limit():
    text = os.environ.get("TENPRIM_POOL_MB", "").strip() or "512"
    if not text.isdigit():
        raise ValidationError(f"TENPRIM_POOL_MB is {text!r}; expected a whole number of MiB")
    return min(int(text), 1 << 40) << 20


POOL_LIMIT = _pool_limit()
cdef size_t pool_limit = POOL_LIMIT


cdef inline Header* header(void* data) noexcept:
    return <Header*>data - 1


cdef char* withdraw(int place) noexcept:
    global block_count, pooled
    cdef Block block = pool[place]
    block_count -= 1
    pooled -= block.capacity
    memmove(&pool[place], &pool[place] + 1, (block_count - place) * sizeof(Block))
    return block.data


cpdef void drain() noexcept:
    """Hand the pool's blocks to the C allocator, which may keep their pages for its next caller."""
    while block_count:
        free(header(withdraw(block_count - 1)).allocation)


cdef void* allocate(void* context, size_t size) noexcept:
    cdef int place
    for place in range(block_count - 1, -1, -1):
        if size <= pool[place].capacity <= size + size // 4 + LINE:
            return withdraw(place)

    # Data starts on a page, a little before NumPy's does. A loop's loads then stay ahead of its
    # stores in the low address bits, by which processors guess whether the two collide.
    cdef size_t lead = PAGE if size >= POOLED_RESULT else LINE
    cdef size_t alignment = HUGE_PAGE if size >= HUGE_PAGE and numpy_wants_huge_pages() else lead
    cdef size_t capacity = (size + lead - 1) // lead * lead
    cdef void* allocation
    if alignment == HUGE_PAGE and -(lead + capacity) % HUGE_PAGE < size // 8:
        capacity += -(lead + capacity) % HUGE_PAGE
    if posix_memalign(&allocation, alignment, lead + capacity):
        drain()
        if posix_memalign(&allocation, alignment, lead + capacity):
            return NULL
    if alignment == HUGE_PAGE:
        advise_huge_pages(allocation, lead + capacity)
    cdef char* data = <char*>allocation + lead
    header(data)[0] = Header(allocation, capacity)
    return data


cdef void release(void* context, void* data, size_t size) noexcept:
    global block_count, pooled
    if not data:
        return
    cdef size_t capacity = header(data).capacity
    if capacity > pool_limit:
        free(header(data).allocation)
        return
    while block_count == MOST_BLOCKS or pooled + capacity > pool_limit:
        free(header(withdraw(0)).allocation)
    pool[block_count] = Block(<char*>data, capacity)
    block_count += 1
    pooled += capacity


cdef void* allocate_zeros(void* context, size_t count, size_t size) noexcept:
    cdef void* data = allocate(context, count * size)
    return memset(data, 0, count * size) if data else NULL


cdef void* reallocate(void* context, void* data, size_t size) noexcept:
    cdef void* moved = allocate(context, size)
    if moved and data:
        memcpy(moved, data, min(size, header(data).capacity))
        release(context, data, 0)
    return moved


cdef PyDataMem_Handler handler
strcpy(handler.name, "tenprim")
handler.version = 1
handler.allocator = PyDataMemAllocator(NULL, allocate, allocate_zeros, reallocate, release)
cdef object handler_capsule = PyCapsule_New(&handler, "mem_handler", NULL)
cdef tuple descriptors = tuple([cnp.PyArray_DescrFromType(TYPE_NUMBERS[i]) for i in range(14)])


cdef cnp.ndarray new_array(
    int ndim, const Py_ssize_t* shape, const int* order, int code, str operation
):
    """An uninitialised array. `order` lists its axes from the fastest; NULL is C order."""
    cdef Py_ssize_t[cnp.NPY_MAXDIMS] strides
    cdef Py_ssize_t size = ITEM_SIZES[code]
    cdef int i, axis
    cdef bint empty = False
    cdef cnp.dtype descriptor = <cnp.dtype>descriptors[code]
    for i in range(ndim):
        axis = order[i] if order else ndim - 1 - i
        strides[axis] = size
        empty |= shape[axis] == 0
        if overflows(size, max(shape[axis], 1), &size):
            raise ValidationError(f"{describe(operation, ndim, shape, code)} is too large to address")

    Py_INCREF(descriptor)  # the new array takes this reference
    if size < POOLED_RESULT or empty:
        return <cnp.ndarray>PyArray_NewFromDescr(
            &PyArray_Type, descriptor, ndim, shape, &strides[0] if order else NULL, NULL, 0, NULL
        )
    previous = PyDataMem_SetHandler(handler_capsule)
    try:
        return <cnp.ndarray>PyArray_NewFromDescr(
            &PyArray_Type, descriptor, ndim, shape, strides, NULL, 0, NULL
        )
    except MemoryError:
        raise AllocationError(
            f"{describe(operation, ndim, shape, code)} needs {size / 2.0**30:.3g} GiB, "
            "which is more memory than there is"
        ) from None
    finally:
        PyDataMem_SetHandler(previous)


cdef cnp.ndarray new_view(cnp.ndarray base, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides):
    """Other strides from the same first element. The caller makes sure that they stay within `base`."""
    cdef cnp.dtype descriptor = <cnp.dtype>cnp.PyArray_DESCR(base)
    Py_INCREF(descriptor)
    cdef cnp.ndarray view = PyArray_NewFromDescr(
        &PyArray_Type, descriptor, ndim, shape, strides, cnp.PyArray_DATA(base),
        cnp.PyArray_FLAGS(base) & cnp.NPY_ARRAY_WRITEABLE, NULL,
    )
    cnp.set_array_base(view, base)
    return view


cdef str describe(str operation, int ndim, const Py_ssize_t* shape, int code):
    lengths = tuple([shape[i] for i in range(ndim)])
    return f"{operation}: a {descriptors[code]} result of shape {lengths}"


cdef char* take_scratch(size_t size) except NULL:
    cdef char* scratch = <char*>allocate(NULL, size)
    if not scratch:
        raise AllocationError(f"there is no memory for {size} bytes of scratch space")
    return scratch


cdef void return_scratch(char* scratch) noexcept:
    release(NULL, scratch, 0)


def empty(shape, dtype, str operation) -> Tensor:
    """An uninitialised C-ordered array from the pool."""
    cdef Py_ssize_t[cnp.NPY_MAXDIMS] lengths
    cdef int i
    if len(shape) > cnp.NPY_MAXDIMS or not all([0 <= n < 1 << 63 for n in shape]):
        raise ValidationError(f"{operation}: no array can have the shape {tuple(shape)}")
    for i, length in enumerate(shape):
        lengths[i] = length
    cdef cnp.dtype descriptor = np.dtype(dtype)
    return new_array(len(shape), lengths, NULL, code_of_type(descriptor.type_num), operation)


def pooled_bytes() -> int:
    return pooled


def release_memory():
    """Give the freed results that tenprim keeps for reuse back to the system.

    Examples
    --------
    >>> tp.release_memory()
    >>> tp.show_config("dicts")["pool_bytes"]
    0
    """
    # The C allocator keeps the pages of a freed block that lies below a live one.
    cdef size_t start, end, page = os.sysconf("SC_PAGESIZE")
    cdef int place
    for place in range(block_count):
        start = (<size_t>pool[place].data + page - 1) // page * page
        end = (<size_t>pool[place].data + pool[place].capacity) // page * page
        if start < end:
            madvise(<void*>start, end - start, MADV_DONTNEED)
    drain()
    trim_heap()  # for the blocks that the pool had no room for
