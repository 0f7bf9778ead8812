"""Functions with no loop of their own: each is a few calls of others.

So a recorder passes through them, and its steps fuse with their neighbours. `algebra` and `norms`
write each function as a recipe over a set of `steps`, which may be the functions in memory, their
inference, or their forms for Dask. `numbers` has the elementwise ones.
"""
