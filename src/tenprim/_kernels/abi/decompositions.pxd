"""How the factor engine calls a decomposition: the lane kernel, or LAPACK."""

# With the results of each. A matrix has at least as many rows as columns, except for QR.
cdef enum Method:
    CHOLESKY  # l, from the lower triangle
    QR  # q, r
    EIGH  # vectors, values, from the lower triangle
    SVD  # u, values, vh

# A staged operand. Values are one real column.
cdef struct Matrix:
    char* data  # NULL for a result that is not wanted
    Py_ssize_t rows
    Py_ssize_t columns
    Py_ssize_t row  # bytes to the next
    Py_ssize_t column

# The lane kernel has each entry of all `count` matrices side by side. LAPACK has one matrix, whose
# operands are dense and in column-major order, and may overwrite it.
cdef struct Decompositions:
    Method method
    int parts  # 2 for complex data
    Py_ssize_t count
    Matrix a
    Matrix[3] results
    char* work  # aligned
    Py_ssize_t work_bytes
    # What the engine will touch next, to prefetch between the arithmetic: so many bytes for each matrix.
    const char* ahead[4]
    Py_ssize_t[4] ahead_bytes

# A matrix that is not finite, not positive definite for CHOLESKY, or does not converge, gives NaN.
# Returns the first such, or -1.
ctypedef Py_ssize_t (*DecompositionKernel)(const Decompositions* job) noexcept nogil


cdef inline Py_ssize_t lane_pitch(const Decompositions* job) noexcept nogil:
    """Vectors from one column of the work space to the next. An odd count spreads them over the cache."""
    return job.a.rows * job.parts | 1


cdef inline Py_ssize_t lane_columns(const Decompositions* job) noexcept nogil:
    cdef Py_ssize_t n = job.a.columns
    return max(2 * n if job.method == SVD else n + 1, job.results[0].columns)


cdef inline Py_ssize_t lane_vectors(const Decompositions* job) noexcept nogil:
    """The columns of the work space, and then eight vectors for each of the matrix's."""
    return lane_pitch(job) * lane_columns(job) + 8 * job.a.columns
