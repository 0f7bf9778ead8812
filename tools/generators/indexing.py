"""Instantiate the kernels of the index engine."""

from _kernels.dtypes import FLOATS, REALS, UNSIGNED

from .common import like, module_of


def module() -> str:
    form = "bint {}(const Moves* job)"
    kernels = {
        "gather": (form, ["return moves.copy(job[0], True)"]),
        "replace": (form, ["return moves.copy(job[0], False)"]),
        "count_flags": (
            "Py_ssize_t {}(const char* flags, Py_ssize_t length)",
            ["return masks.count_flags(flags, length)"],
        ),
        "compress": (
            "void {}(char* out, Py_ssize_t count, const char* data, const char* flags, "
            "Py_ssize_t length, Py_ssize_t size)",
            ["masks.compress(out, count, data, flags, length, size, orders)"],
        ),
        "list_flags": (
            "void {}(char* out, Py_ssize_t count, Py_ssize_t first, const char* flags, "
            "Py_ssize_t length)",
            ["masks.list_flags(out, count, first, flags, length)"],
        ),
        "repeat": ("void {}(const Repeats* job)", ["repeats.repeat(job)"]),
    }
    modes = (
        ("add", "SUM", UNSIGNED + FLOATS),
        ("max", "MAXIMUM", REALS),
        ("min", "MINIMUM", REALS),
    )
    for mode, how, dtypes in modes:
        for dtype in dtypes:
            call = f"return moves.accumulate({how}, {like(dtype)}, job[0])"
            kernels[f"{mode}_{dtype}"] = (form, [call])
    table = "cdef unsigned int[8 * 272] orders\nmasks.list_orders(orders)\n"
    return module_of("moves", ["masks", "moves", "repeats"], kernels) + table
