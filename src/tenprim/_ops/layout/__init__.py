"""Functions that arrange elements, mostly as copies on the map engine.

A call to `joining`, `repeating` or `padding` works out its result's shape, and then describes each
part of that as a strided or broadcast copy. `joining`, `repeating` and `borders` have loops of
their own, for narrow arrays side by side, a count for each slice, and a constant border.
`triangles` is a `where`, and `views` copies nothing.
"""
