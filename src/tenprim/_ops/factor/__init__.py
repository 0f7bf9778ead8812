"""The factor engine: factorisations of batches of matrices. It serves tenprim.linalg.

A call picks by size between a kernel that holds one matrix in each vector lane and SciPy's LAPACK,
whose threads `blas` holds back. `batches` has what all calls share: checks, the team and the report
of an odd matrix.

Systems and determinants enter at `functions`, and `engine` stages their tiles, for the lanes or for
`lapack`. `pivots` judges whether a small pivot is only rounding error, and a matrix that seems
singular goes through `balance` and is factored again. `rescue` rescales one that left the range,
and `blocked` cuts a large triangle into small ones.

Cholesky, QR, eigh and the SVD enter at `decompositions`, and `decomposing` stages their tiles, for
the lanes or for `lapack_decompositions`. `tall` first cuts a tall matrix into a batch of blocks.
`least_squares` builds on them.
"""
