"""The map engine, and the elementwise functions."""
