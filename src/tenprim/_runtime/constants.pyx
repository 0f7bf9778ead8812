"""Immutable arrays, and the packed forms that engines keep with them."""

cimport numpy as cnp
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.ref cimport PyObject

from tenprim._runtime.tuning cimport FORMS_PER_BYTE, SPARE_FORM_BYTES

import numpy as np

cnp.import_array()


cdef class ConstantBuffer:
    """Owns a constant's bytes, and lends them out only for reading."""

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(
            view, self, cnp.PyArray_DATA(self.storage), cnp.PyArray_NBYTES(self.storage), 1, flags
        )

    cpdef object recall(self, object key):
        return self.forms.get(key)

    cpdef bint has_room_for(self, Py_ssize_t size):
        return size <= FORMS_PER_BYTE * cnp.PyArray_NBYTES(self.storage) + SPARE_FORM_BYTES

    cpdef remember(self, object key, cnp.ndarray form):
        """Keep a form, and drop the oldest ones if that takes too much memory."""
        if self.forms.setdefault(key, form) is form:
            self.form_bytes += cnp.PyArray_NBYTES(form)
        while not self.has_room_for(self.form_bytes):
            self.form_bytes -= self.forms.pop(next(iter(self.forms))).nbytes


def freeze(cnp.ndarray storage) -> Tensor:
    """A constant over a dense array that nobody else holds."""
    cdef ConstantBuffer buffer = ConstantBuffer.__new__(ConstantBuffer)
    buffer.storage = storage
    buffer.forms = {}
    layout = <object>storage
    return np.ndarray(layout.shape, layout.dtype, buffer, strides=layout.strides)


cpdef ConstantBuffer constant_buffer(cnp.ndarray array):  # -> ConstantBuffer | None
    """The buffer behind a constant or a view of one, else None."""
    cdef PyObject* base = cnp.PyArray_BASE(array)
    while base and cnp.PyArray_Check(<object>base):
        base = cnp.PyArray_BASE(<cnp.ndarray>base)
    if base and type(<object>base) is ConstantBuffer:
        return <ConstantBuffer>base
    return None


def constant_form(cnp.ndarray w, purpose: Hashable, make: Callable[[], Tensor]) -> Tensor:
    """A form of some weights, which is kept if they are a constant."""
    cdef ConstantBuffer buffer = constant_buffer(w)
    if buffer is None:
        return make()
    layout = <object>w
    key = purpose, <size_t>cnp.PyArray_DATA(w), layout.shape, layout.strides, layout.dtype
    form = buffer.recall(key)
    if form is None:
        form = freeze(make())
        if buffer.has_room_for(form.nbytes):
            buffer.remember(key, form)
    return form
