"""The ground-state energy of a transverse-field Ising chain, by two-site DMRG.

    python examples/ising_chain.py [BOND]

H = -sum Z[i] Z[i+1] - FIELD sum X[i], with open ends. The same code runs on tenprim and on NumPy.
"""

import sys
import time
from collections.abc import Callable
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tenprim as tp

type Array = NDArray[np.float64]
SITES, FIELD, SWEEPS, KRYLOV = 24, 1.0, 2, 12


@cache
def path_for(spec: str, *shapes: tuple[int, ...]) -> Any:
    return np.einsum_path(spec, *map(np.empty, shapes), optimize=("optimal", 2**40))[0]


def planned_einsum(spec: str, *operands: Array) -> Any:
    """NumPy's einsum at its best, with each order of contraction found once."""
    return np.einsum(spec, *operands, optimize=path_for(spec, *[x.shape for x in operands]))


NUMPY = SimpleNamespace(vars(np), einsum=planned_einsum)


def exact_energy() -> float:
    """The chain is free fermions, whose energies are the singular values of this matrix."""
    return -float(tp.linalg.svdvals(FIELD * np.eye(SITES) + np.eye(SITES, k=1)).sum())


def site_operator() -> Array:
    """Axes: left bond, right bond, spin out, spin in."""
    x, z = np.array([[0.0, 1], [1, 0]]), np.diag([1.0, -1])
    operator = np.zeros((3, 3, 2, 2))
    operator[0, 0] = operator[2, 2] = np.eye(2)
    operator[0, 1], operator[1, 2], operator[0, 2] = -z, z, -FIELD * x
    return operator


def lowest_state(xp: Any, apply: Callable[[Array], Array], guess: Array) -> tuple[float, Array]:
    """A few steps of Lanczos."""
    basis = np.empty((min(KRYLOV, guess.size), guess.size))
    projected = np.zeros((len(basis), len(basis)))
    vector, count = guess.ravel(), 0
    while count < len(basis) and (length := xp.linalg.norm(vector)) > 1e-12:
        xp.divide(vector, length, out=basis[count])
        vector = apply(basis[count].reshape(guess.shape)).ravel()
        count += 1
        for _ in range(2):  # twice, to stay orthogonal
            overlaps = xp.matmul(basis[:count], vector)
            xp.subtract(vector, xp.matmul(overlaps, basis[:count]), out=vector)
            projected[count - 1, :count] += overlaps
    energies, weights = xp.linalg.eigh(projected[:count, :count])
    return energies[0], xp.matmul(weights[:, 0], basis[:count]).reshape(guess.shape)


def split(xp: Any, pair: Array, bond: int) -> tuple[Array, Array]:
    """Two sites again, joined by the largest singular values. The first is orthonormal."""
    left, _, _, right = pair.shape
    u, values, vh = xp.linalg.svd(pair.reshape(2 * left, 2 * right), full_matrices=False)
    kept = values[:bond, None] / xp.linalg.norm(values[:bond])
    return u[:, :bond].reshape(left, 2, -1), (kept * vh[:bond]).reshape(-1, 2, right)


def ground_energy(xp: Any, bond: int) -> float:
    rng = np.random.default_rng(0)
    bonds = [min(bond, 2**i, 2 ** (SITES - i)) for i in range(SITES + 1)]
    state = [rng.standard_normal((bonds[i], 2, bonds[i + 1])) for i in range(SITES)]
    operator = site_operator()
    behind, ahead = [np.eye(3)[None, 0, :, None]], [np.eye(3)[None, 2, :, None]]
    energy = 0.0
    # Each pass runs left to right and then mirrors the chain. The first only makes it canonical.
    for sweep in range(2 * SWEEPS + 1):
        both = xp.einsum("wvst,vxpq->wxsptq", operator, operator)
        for i in range(SITES - 1):
            pair = xp.einsum("asb,bpc->aspc", state[i], state[i + 1])
            if sweep:
                around = behind[i], both, ahead[SITES - 2 - i]
                energy, pair = lowest_state(
                    xp, partial(xp.einsum, "awb,wxsptq,cxd,btqd->aspc", *around), pair
                )
            state[i], state[i + 1] = split(xp, pair, bond)
            behind.append(
                xp.einsum("awb,asc,wvst,btd->cvd", behind[i], state[i], operator, state[i])
            )
        state = [tensor.T for tensor in reversed(state)]
        operator = operator.swapaxes(0, 1)
        behind, ahead = ahead[:1], behind
    return float(energy)


def main() -> int:
    bond, exact = int(sys.argv[1]) if sys.argv[1:] else 128, exact_energy()
    print(f"exact    {exact:.9f}")
    errors = []
    for name, xp in (("tenprim", tp), ("NumPy", NUMPY)):
        ground_energy(xp, 2)  # loads what a first call needs
        start = time.perf_counter()
        energy = ground_energy(xp, bond)
        print(f"{name:8} {energy:.9f} in {time.perf_counter() - start:.3f} s")
        errors.append(abs(energy - exact))
    agrees = errors[0] < 1e-7
    print("tenprim agrees with the exact energy" if agrees else "tenprim is off the exact energy")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
