"""A report of the build and the settings in force."""

from typing import Literal, overload

import numpy as np

from tenprim._runtime import build, isa, memory, threads
from tenprim.errors import ValidationError


@overload
def show_config(mode: Literal["stdout"] = ...) -> None: ...
@overload
def show_config(mode: Literal["dicts"]) -> dict[str, object]: ...
def show_config(mode: str = "stdout") -> dict[str, object] | None:
    """Report the instruction set, the thread count, the pool and the build.

    Parameters
    ----------
    mode : {"stdout", "dicts"}, default "stdout"
        Whether to print the report or to return it.

    Returns
    -------
    dict or None
        The settings by name, with "dicts".

    Raises
    ------
    ValidationError
        If `mode` is unknown.
    """
    config = {
        "version": build.VERSION,
        "instruction_set": isa.ACTIVE,
        "available_instruction_sets": isa.available(),
        "threads": threads.get_num_threads(),
        "pool_bytes": memory.pooled_bytes(),
        "pool_limit_bytes": memory.POOL_LIMIT,
        "numpy": np.__version__,
        "compiler": build.COMPILER,
        "bounds_checks": build.BOUNDS_CHECKS,
    }
    if mode == "dicts":
        return config
    if mode != "stdout":
        raise ValidationError(f"show_config: mode is {mode!r}; expected 'stdout' or 'dicts'")
    for name, value in config.items():
        text = ", ".join(value) if isinstance(value, list) else value
        print(f"{name.replace('_', ' ')}: {text}")
    return None
