"""Fused regions: many elementwise steps in one pass, over blocks that stay in L1.

`listing` turns rows of the table into chains and kernel calls on numbered registers, and a
`program` holds that code. On each call, `binding` gives it the arrays and so its shape. `region`
computes any box of it: for `program`'s driver, for the reduce engine, or as a product's `epilogue`.
"""
