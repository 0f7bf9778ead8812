"""Chains of elementwise kernels, run over blocks that stay in L1."""
