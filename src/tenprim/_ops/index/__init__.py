"""The index engine, and the functions that gather, scatter and select."""
