"""`tp.fuse`: records what a Python function does to its arrays, and runs that as a graph.

`fusing` calls the function with a `recorder` in place of each array. Operators and tenprim's
functions reach the recorder directly, and NumPy's through `protocols`. Each adds an entry to the
`tape`, which builds and plans a graph only if no earlier call has recorded the same.
"""
