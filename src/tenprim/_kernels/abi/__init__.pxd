"""How the engines call kernels. Strides are in bytes, and counts in elements."""
