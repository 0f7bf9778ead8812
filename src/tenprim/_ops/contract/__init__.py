"""The contract engine, and the matrix products."""
