"""How engines call the kernels of contractions."""

# A stack of matrices. Steps of 0 repeat a row, a column or a matrix.
cdef struct Matrices:
    char* data
    Py_ssize_t row
    Py_ssize_t column
    Py_ssize_t batch

# c = a @ b + addend, `batch` times over. The addend may be c itself, or have no data.
cdef struct Product:
    Py_ssize_t batch
    Py_ssize_t rows
    Py_ssize_t columns
    Py_ssize_t depth
    Matrices a
    Matrices b
    Matrices c
    Matrices addend
    Matrices mask  # for dot products: if it has data, contiguous rows of the cells to compute
    Py_ssize_t b_panel  # from one panel of b's columns to the next
    # Only for windows, whose a is a column of offsets: its element (i, k) is at
    # image + a[i] + taps[k]. Each step of the depth prefetches `pace` bytes further from `ahead`.
    const char* image
    const Py_ssize_t* taps
    const char* ahead
    Py_ssize_t pace

cdef enum:
    TILE_ROWS = 6

ctypedef void (*ProductKernel)(const Product* product) noexcept nogil

cdef enum:
    STANDARD
    MAX_PLUS
    MIN_PLUS
    MAX_MUL
    ALGEBRAS
