"""The lines engine: work that takes each whole line along an axis.

A scan enters at `scans`, which hands tiles of lines to one kernel. A sort or a selection enters at
`sorting` or `quantiles`, and `order_engine` sends short lines through a sorting network and long
ones to `long_lines`. `ordering` has the job and the steps that those two share.
"""
