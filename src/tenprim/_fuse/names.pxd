cdef dict reachable(list waiting)
