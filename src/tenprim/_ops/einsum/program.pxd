cdef class Program:
    cdef readonly object schedule
    cdef str name
    cdef tuple shapes
    cdef tuple steps
    cdef bint has_no_terms
    cdef bint returns_view

    cdef bint fits(self, list operands) except -1
    cdef int check(self, list operands, object out, object dtype, object casting) except -1
    cpdef object run(
        self, list operands, object algebra, object mask, object subset, object out,
        object dtype=*, object order=*, object casting=*,
    )


cpdef int working_code(list operands, object out, object dtype, str operation) except -1
cpdef list take_operands(tuple values, str operation)
