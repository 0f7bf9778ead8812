"""The reduce engine: combines values along axes. It serves the reductions, softmax and the norms.

A call enters at `functions` or `norms`, with a Rule that `rules` turns into kernels for its dtypes.
`dispatch`, or `norms` itself, sorts the axes into kept and reduced ones, and `plan` cuts both into
tiles. `engine` folds each tile into a state, merges the states as one balanced tree, and finishes
them into results. For a norm, `spread` then applies those to the same tiles. For `where=` and the
functions that skip NaN, `masking` chooses a step that goes in front of each fold.
"""
