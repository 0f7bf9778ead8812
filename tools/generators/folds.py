"""Instantiate the reduction kernels."""

from _kernels.dtypes import FLOATS, unsigned
from _kernels.folds import FINISHES, FOLDS, SPREADS

from .common import INLINING, cimports, exports, function, like, parts, returns

HEADER = """\
from tenprim._kernels.abi.folds cimport Range, Spread, State
from tenprim._kernels.simd cimport *
"""


def module() -> str:
    kernels = {}
    for name, fold in FOLDS.items():
        for dtype in map(unsigned, fold.dtypes) if fold.signless else fold.dtypes:
            constants = f"simple.{fold.combiner}, {parts(dtype)}, {like(dtype)}, state[0]"
            for way in ("rows", "columns"):
                kernels[f"{name}_{dtype}_{way}"] = function(
                    f"{returns('void', dtype)} {name}_{dtype}_{way}"
                    "(State* state, const char* data, Py_ssize_t stride)",
                    [f"{fold.file}.fold_{way}({constants}, data, stride)"],
                )
            kernels[f"{name}_{dtype}_merge"] = function(
                f"void {name}_{dtype}_merge(State* state, const State* later)",
                [f"{fold.file}.merge({constants}, later[0])"],
            )
    for name, finish in FINISHES.items():
        for dtype in finish.dtypes:
            constants = f"{parts(dtype)}, {like(dtype)}, state[0]"
            kernels[f"{name}_{dtype}_finish"] = function(
                f"int {name}_{dtype}_finish"
                "(const State* state, char* out, double divisor, double eps, Range repair)",
                [f"return {finish.function}({constants}, out, divisor, eps, repair)"],
            )
    for name, call in SPREADS.items():
        for dtype in FLOATS:
            kernels[f"{name}_{dtype}"] = function(
                f"common_void {name}_{dtype}(const Spread* job)", [f"{call}{like(dtype)}, job[0])"]
            )
    files = cimports("folds", ["normalise", "softmax", *(fold.file for fold in FOLDS.values())])
    return HEADER + INLINING + files + "".join(kernels.values()) + exports(kernels)
