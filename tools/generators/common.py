"""Names and boilerplate that the kernel generators share."""

from collections.abc import Iterable

from _kernels.dtypes import COMPLEX, FLOATS, item_size, real_part

INLINING = "from tenprim._kernels.inlining cimport common_bint, common_void\n"


def c_type(dtype: str) -> str:
    """The C type of a dtype, or of its parts."""
    dtype = real_part(dtype)
    return {"bool": "uint8_t", "float32": "float", "float64": "double"}.get(dtype, f"{dtype}_t")


def like(dtype: str) -> str:
    """The zero vector of simd.pxd with a dtype's lanes."""
    dtype = real_part(dtype)
    return f"{dtype[0].upper()}{8 * item_size(dtype)}"


def parts(dtype: str) -> int:
    return 2 if dtype in COMPLEX else 1


def cimports(folder: str, files: Iterable[str]) -> str:
    """In the one form that Cython lists in its dependency file."""
    return "".join(f"cimport tenprim._kernels.{folder}.{f} as {f}\n" for f in sorted(set(files)))


def returns(kind: str, dtype: str, common: bool = True) -> str:
    """A kernel's return type. It also marks those on real floats as common, unless they are not."""
    return f"common_{kind}" if common and dtype in FLOATS else kind


def function(signature: str, body: Iterable[str]) -> str:
    return f"\n\ncdef {signature} noexcept nogil:\n" + "".join(f"    {line}\n" for line in body)


def exports(names: Iterable[str]) -> str:
    """ADDRESSES, built in a loop: a literal of this size takes seconds to compile."""
    names = list(names)
    return (
        f"\n\ncdef void* addresses[{len(names)}]\n"
        + "".join(f"addresses[{i}] = <void*>{name}\n" for i, name in enumerate(names))
        + f"NAMES = {' '.join(names)!r}.split()\n"
        + "ADDRESSES = {name: <size_t>addresses[i] for i, name in enumerate(NAMES)}\n"
    )


def module_of(abi: str, files: list[str], kernels: dict[str, tuple[str, list[str]]]) -> str:
    """Each kernel has a signature with a place for its name, and a body that calls into `files`."""
    return (
        "".join(f"cimport tenprim._kernels.{file} as {file}\n" for file in files)
        + f"from tenprim._kernels.abi.{abi} cimport *\n"
        + "from tenprim._kernels.folds.simple cimport MAXIMUM, MINIMUM, SUM\n"
        + f"{INLINING}from tenprim._kernels.simd cimport *\n"
        + "".join(function(form.format(name), body) for name, (form, body) in kernels.items())
        + exports(kernels)
    )
