"""The ground-state energy of a transverse-field Ising chain, by DMRG on a matrix product state.

H = -sum Z[i] Z[i+1] - FIELD sum X[i], with open ends. The same code runs on two einsums.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

import tenprim as tp

Array = NDArray[np.float64]
Einsum = Callable[..., Array]
SITES, FIELD, BOND, SWEEPS, KRYLOV = 40, 1.0, 32, 3, 12


def exact_energy() -> float:
    """The chain is free fermions, whose energies are the singular values of this matrix."""
    couplings = FIELD * np.eye(SITES) + np.eye(SITES, k=1)
    return -float(np.linalg.svd(couplings, compute_uv=False).sum())


def site_operator() -> Array:
    """Axes: left bond, right bond, spin out, spin in."""
    x, z = np.array([[0.0, 1], [1, 0]]), np.diag([1.0, -1])
    operator = np.zeros((3, 3, 2, 2))
    operator[0, 0] = operator[2, 2] = np.eye(2)
    operator[0, 1], operator[1, 2], operator[0, 2] = -z, z, -FIELD * x
    return operator


def lowest_state(
    apply: Callable[[Array], Array], guess: Array, einsum: Einsum
) -> tuple[float, Array]:
    """A few steps of Lanczos."""
    basis = np.zeros((min(KRYLOV, guess.size), *guess.shape))
    projected = np.zeros((len(basis), len(basis)))
    vector, count = guess, 0
    while count < len(basis) and (length := np.linalg.norm(vector)) > 1e-12:
        basis[count] = vector / length
        vector = apply(basis[count])
        count += 1
        for _ in range(2):  # twice, to stay orthogonal
            overlaps = einsum("kasb,asb->k", basis[:count], vector)
            vector = vector - einsum("k,kasb->asb", overlaps, basis[:count])
            projected[count - 1, :count] += overlaps
    energies, weights = np.linalg.eigh(projected[:count, :count])
    return energies[0], einsum("k,kasb->asb", weights[:, 0], basis[:count])


def ground_energy(einsum: Einsum) -> float:
    rng = np.random.default_rng(0)
    bonds = [min(BOND, 2**i, 2 ** (SITES - i)) for i in range(SITES + 1)]
    state = [rng.standard_normal((bonds[i], 2, bonds[i + 1])) for i in range(SITES)]
    operator = site_operator()
    behind, ahead = [np.eye(3)[None, 0, :, None]], [np.eye(3)[None, 2, :, None]]
    energy = 0.0
    # Each pass runs left to right and then mirrors the chain. The first only makes it canonical.
    for sweep in range(2 * SWEEPS + 1):
        for i in range(SITES):
            if sweep:
                apply = partial(einsum, "awb,wvst,cvd,btd->asc", behind[i], operator, ahead[-2 - i])
                energy, state[i] = lowest_state(apply, state[i], einsum)
            q, r = np.linalg.qr(state[i].reshape(-1, state[i].shape[2]))
            state[i] = q.reshape(state[i].shape)
            if i + 1 < SITES:
                state[i + 1] = einsum("ab,bsc->asc", r / np.linalg.norm(r), state[i + 1])
            behind.append(einsum("awb,asc,wvst,btd->cvd", behind[i], state[i], operator, state[i]))
        state = [tensor.T for tensor in reversed(state)]
        operator = operator.swapaxes(0, 1)
        behind, ahead = ahead[:1], behind
    return float(energy)


def main() -> int:
    exact = exact_energy()
    print(f"exact    {exact:.9f}")
    errors = []
    for name, einsum in (
        ("NumPy", partial(np.einsum, optimize=("greedy", 2**40))),
        ("tenprim", tp.einsum),
    ):
        start = time.perf_counter()
        energy = ground_energy(einsum)
        print(f"{name:8} {energy:.9f} in {time.perf_counter() - start:.3f} s")
        errors.append(abs(energy - exact))
    agrees = errors[-1] < 1e-7
    print("tenprim agrees with the exact energy" if agrees else "tenprim is off the exact energy")
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
