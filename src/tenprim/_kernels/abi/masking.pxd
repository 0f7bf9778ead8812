"""How the reduce engine leaves values out of a fold."""

from tenprim._kernels.abi.folds cimport STATE_PLANES, FoldKernel, MergeKernel, State

# A masked state has two more planes. Counts are floats, merged as a tree, so they round as sums do.
cdef enum:
    COUNTS = STATE_PLANES
    STAND_INS = STATE_PLANES + 1
    MASK_PLANES = 2

# What a result needs, beyond a neutral value in the place of each one that is left out.
cdef enum Amendment:
    NOTHING
    DIVIDE  # a mean divides by each output's own count
    RECENTRE  # so does a variance. No value is neutral to it, so the tile's mean stands in.
    MARK_EMPTY  # an extreme of no values is NaN
    RELOCATE  # a position must not be a stand-in's. That of no values is -1.

# A tile, laid out as for a fold. Both buffers are dense, and have a vector's room to spare.
cdef struct MaskedTile:
    const char* data
    Py_ssize_t stride
    const char* flags  # in the data's dtype, and 0 where a value is left out; or NULL
    char* buffer
    bint by_rows

cdef struct Masking

ctypedef void (*MaskedFold)(const Masking*, FoldKernel, State*, const MaskedTile*) noexcept nogil
ctypedef void (*MaskedMerge)(const Masking*, MergeKernel, State*, const State* later) noexcept nogil
# Readies a state for a finish whose divisor is 1.
ctypedef void (*Conclusion)(const Masking*, const State*, double ddof) noexcept nogil

cdef struct Masking:
    MaskedFold fold
    # These two are only for an amendment.
    MaskedMerge merge
    Conclusion conclude
    Amendment amendment
    bint skips_nan
    int size  # of an element
    char[64] neutral  # in every lane of the widest vector
