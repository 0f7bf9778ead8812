"""The window engine: slides a window over spatial axes. It serves convolution and pooling.

A call enters at `convolution` or `pooling`. `geometry` finds where its windows fall, and `choice`
or `pooling_choice` picks a method by cost; both are cached by shape. A convolution's `methods` put
the weights in a form of their own, and run the stencil in `engine`, the product micro-kernel in
`dense` or `planar`, or the contract engine through `contraction`. A pool runs the stencil, the
reduce engine, or for large windows that overlap, `runs`, with one of its `passes` for each axis.
"""
