"""The factor engine: LU factorisations of batches of matrices. It serves tenprim.linalg.

A call enters at `functions`, which picks by size between the kernel that holds one matrix in each
vector lane and SciPy's `lapack`, whose threads `blas` holds back. `engine` stages tiles of the
batch for either. `pivots` judges whether a small pivot is only rounding error, and a matrix that
seems singular goes through `balance` and is factored again. `rescue` rescales one that left the
range.
"""
