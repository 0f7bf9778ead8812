"""The index engine: moves elements to or from the places that indices choose.

A call enters at `gather` or `scatter`. `indices` checks the indices and lines the arrays up, along
one axis or several. `engine` then moves runs of elements, with each thread in its own part of the
target. `scatter` hashes the places that a few updates of a large target meet. `masks` counts a
mask's flags and copies what they pick, or turns a sparse one into a gather. `searching` finds keys
among sorted values, and `counting` counts each index's occurrences.
"""
