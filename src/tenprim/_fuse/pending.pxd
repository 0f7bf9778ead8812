from tenprim._fuse.tape cimport Tape, Value


cdef Value value_of(Tape tape, object operand, str operation, str argument)
cpdef assign(object target, object source)
