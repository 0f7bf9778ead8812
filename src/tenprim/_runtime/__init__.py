"""Instruction-set choice, threads, output memory and taking arrays in."""

# First, so that it decides how the OpenMP runtime loads.
from . import threads as threads
