"""einsum and tensordot: planned in Python, then run as compiled steps.

A call enters at `function`, which reuses the last program for its labels if the shapes are the
same, and otherwise asks `plans`. There `expression` reads the labels, and `steps` breaks them into
steps of one or two operands, in opt_einsum's order. `program` runs each on the operands' own
strides, through the other engines, and lets the last step skip the cells that a mask leaves out.
"""
