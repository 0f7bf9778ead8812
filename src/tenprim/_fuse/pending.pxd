from tenprim._fuse.tape cimport Tape, Value


cdef Value value_of(Tape tape, object operand, str operation, str argument)
cpdef assign(object target, object source, bint nameless=*)
cdef object record_call(Tape tape, object op, list operands, object facts, tuple lengths, bint takes_pending)
