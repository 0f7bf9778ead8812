"""Wrap each formula in a loop with the MapKernel convention."""

from collections.abc import Iterable
from functools import reduce

from _kernels.dtypes import COMPLEX, item_size
from _kernels.operation import MIXED_SIGNS, Kernel

from .common import c_type, cimports, exports, function, like, parts


def narrowing_loop(call: str, inputs: int) -> list[str]:
    """Whole vectors of bools from 64-bit inputs, on AVX2."""
    return [
        "cdef uint64_t[32] masks",
        "while VECTOR_BYTES == 32 and n >= 32:",
        "    for i in range(32):",
        f"        masks[i] = -<uint64_t>{call}",
        "    store_truths(masks, <char*>y)",
        *(f"    {pointer} += 32" for pointer in ("y", *(f"x{k}" for k in range(inputs)))),
        "    n -= 32",
    ]


def scalar_loop(kernel: Kernel) -> list[str]:
    lines = ["cdef Py_ssize_t i"]
    result = c_type(kernel.output)
    arguments = []
    for k, dtype in enumerate(kernel.inputs):
        lines.append(f"cdef {c_type(dtype)}* x{k} = <{c_type(dtype)}*>inputs[{k}]")
        paired = dtype in COMPLEX and kernel.style != "partwise"
        arguments += [f"x{k}[2 * i]", f"x{k}[2 * i + 1]"] if paired else [f"x{k}[i]"]
    if kernel.inputs == MIXED_SIGNS[0]:
        arguments = ["logic.mixed_order(x0[i], x1[i])", "<int64_t>0"]
    elif kernel.inputs == MIXED_SIGNS[1]:
        arguments = ["<int64_t>0", "logic.mixed_order(x1[i], x0[i])"]
    elif kernel.formula == "casts.saturate":
        arguments.append(f"<{result}>0")
    call = f"{kernel.formula}({', '.join(arguments)}"

    if kernel.style == "pick":
        size = item_size(kernel.output)
        source = f"inputs[{kernel.formula}(x0[i])] + {size} * i"
        copy = f"memmove(out + {size} * i, {source}, {size})"
        return [*lines[:2], "for i in range(n):", f"    {copy}", "return 0"]
    if kernel.style == "guard":
        return [
            *lines,
            f"cdef {c_type(kernel.inputs[0])} found = 0",
            "for i in range(n):",
            f"    found |= {call})",
            "return found != 0",
        ]
    lines.append(f"cdef {result}* y = <{result}*>out")
    if kernel.output in COMPLEX and kernel.style != "partwise":
        lines += [f"cdef {result} re, im", "for i in range(n):", f"    {call}, &re, &im)"]
        lines += ["    y[2 * i] = re", "    y[2 * i + 1] = im"]
    else:
        if kernel.output == "bool" and set(kernel.inputs) <= {"int64", "uint64", "float64"}:
            lines += narrowing_loop(f"{call})", len(kernel.inputs))
        lines += [f"for i in range({parts(kernel.output)} * n):", f"    y[i] = <{result}>{call})"]
    return [*lines, "return 0"]


def interleaved_loop(kernel: Kernel) -> list[str]:
    """Groups of vectors with no branch between them, for the compiler to schedule together."""
    zero, size = like(kernel.output), item_size(kernel.output)
    groups = [
        ", ".join(
            f"load({zero}, x{k} + {size} * i + {j} * VECTOR_BYTES)"
            for k in range(len(kernel.inputs))
        )
        for j in range(4)
    ]
    formula, screen = kernel.formula, []
    if kernel.style == "angular":
        huge = reduce("bit_or({}, {})".format, (f"trigonometry.is_huge_angle({x})" for x in groups))
        formula, screen = f"{formula}_of_moderate", [f"    if rarely({huge}):", "        break"]
    return [
        f"cdef v{zero.lower()}[4] results",
        "cdef int j",
        f"while HAS_FMA and n - i >= 4 * lanes({zero}):",
        *(f"    look_ahead(x{k} + {size} * i, 4)" for k in range(len(kernel.inputs))),
        *screen,
        *(f"    results[{j}] = {formula}({inputs})" for j, inputs in enumerate(groups)),
        "    for j in range(4):",
        f"        store(results[j], out + {size} * i + j * VECTOR_BYTES)",
        f"    i += 4 * lanes({zero})",
    ]


def vector_loop(kernel: Kernel) -> list[str]:
    zero = like(kernel.output)
    vector = f"v{zero.lower()}"
    # Spare lanes hold a value that sends no formula down a slow path.
    lines = ["cdef Py_ssize_t i = 0, left", f"cdef {vector} re, im, padding = splat({zero}, 1)"]
    for k in range(len(kernel.inputs)):
        lines += [f"cdef char* x{k} = inputs[{k}]", f"cdef {vector} a{k}, b{k}"]

    if kernel.style != "vector":
        lines += interleaved_loop(kernel)
    body, arguments = ["left = n - i"], []
    for k, dtype in enumerate(kernel.inputs):
        place = f"x{k} + {item_size(dtype)} * i"
        body.append(f"look_ahead({place}, {parts(dtype)})")
        if dtype in COMPLEX:
            body.append(f"read_complex(padding, {place}, left, &a{k}, &b{k})")
            arguments += [f"a{k}", f"b{k}"]
        else:
            body.append(f"a{k} = read(padding, {place}, left)")
            arguments.append(f"a{k}")
    call = f"{kernel.formula}({', '.join(arguments)}"
    place = f"out + {item_size(kernel.output)} * i, left"
    if kernel.output in COMPLEX:
        body += [f"{call}, &re, &im)", f"write_complex(re, im, {place})"]
    else:
        body.append(f"write({call}), {place})")
    body.append(f"i += lanes({zero})")
    return [*lines, "while i < n:", *(f"    {line}" for line in body), "return 0"]


def module(kernels: Iterable[Kernel]) -> str:
    unique = {kernel.name: kernel for kernel in kernels}
    text = (
        "from libc.string cimport memmove\n"
        "from tenprim._kernels.blocks cimport *\n"
        "from tenprim._kernels.scalars cimport *\n"
        "from tenprim._kernels.simd cimport *\n"
    ) + cimports("formulas", (kernel.formula.split(".")[0] for kernel in unique.values()))
    for name, kernel in unique.items():
        loop = vector_loop if kernel.style in ("vector", "interleaved", "angular") else scalar_loop
        text += function(f"int {name}(Py_ssize_t n, char* out, char** inputs)", loop(kernel))
    return text + exports(unique)
