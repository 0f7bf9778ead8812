"""The instruction set whose kernels this process runs, chosen once."""

import os

from tenprim._runtime import build, processor
from tenprim.errors import ValidationError

VECTOR_BYTES = {"baseline": 16, "avx2": 32, "avx512": 64}


def available() -> list[str]:
    """The instruction sets that this build can run here, narrowest first."""
    runs = {
        "baseline": True,
        "avx2": processor.has_avx2(),
        "avx512": processor.has_avx2() if build.EMULATE_AVX512 else processor.has_avx512(),
    }
    return [name for name in VECTOR_BYTES if runs[name]]


def _choose() -> str:
    cap = os.environ.get("TENPRIM_ISA", "").strip().lower() or "avx512"
    if cap not in VECTOR_BYTES:
        raise ValidationError(f"TENPRIM_ISA is {cap!r}; expected one of {', '.join(VECTOR_BYTES)}")
    return [name for name in available() if VECTOR_BYTES[name] <= VECTOR_BYTES[cap]][-1]


ACTIVE = _choose()
