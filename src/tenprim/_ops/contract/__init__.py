"""The contract engine: sums of products over any axes, in any algebra.

A call enters at `matmul`, or as a step of `einsum` or a convolution. Its axes become a job in
`dispatch`, each one a row, column, batch or summed axis. A small job goes straight to a kernel.
Otherwise `plan` picks the kernel and the tiles by cost, and `engine` packs a tile of b, sweeps the
rows of a past it, and applies any epilogue while the results are in cache.
"""
