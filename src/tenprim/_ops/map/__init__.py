"""The map engine: one kernel over every element. It serves elementwise calls and copies.

A call enters at `functions`, which the build writes from `_kernels/table.py`, or at `forms` if it
has arguments of its own. `dispatch` finds the loop for its dtypes, by the rules of `promotion`, and
calls the kernel directly if the arrays are small and lie alike. Otherwise `engine` merges the axes,
cuts them into tiles, and stages each operand that the kernel cannot read where it lies.
"""
