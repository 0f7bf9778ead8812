"""The installed package computes on several threads, reaches LAPACK and has its type stubs."""

from importlib.resources import files

import numpy as np

import tenprim as tp

tp.show_config()
tp.set_num_threads(2)
x = np.random.default_rng(0).standard_normal((300, 300))

np.testing.assert_allclose(tp.matmul(x, x), x @ x, atol=1e-10)
np.testing.assert_allclose(tp.sum(tp.exp(x), axis=0), np.exp(x).sum(axis=0))
np.testing.assert_allclose(x @ tp.linalg.solve(x, x), x, atol=1e-8)

assert files("tenprim").joinpath("py.typed").is_file()
assert files("tenprim").joinpath("_ops/map/functions.pyi").is_file()
