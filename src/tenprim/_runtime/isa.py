"""The instruction set whose kernels this process runs, chosen once."""

import os

from tenprim._runtime import build, team
from tenprim.errors import ValidationError

VECTOR_BYTES = {"baseline": 16, "avx2": 32, "avx512": 64}
# The -m flags of _kernels/meson.build.
AVX2 = {"avx2", "fma", "f16c", "bmi", "bmi2"}
AVX512 = AVX2 | {"avx512f", "avx512vl", "avx512bw", "avx512dq"}
NEEDS = {"baseline": set(), "avx2": AVX2, "avx512": AVX2 if build.EMULATE_AVX512 else AVX512}


def available() -> list[str]:
    """The instruction sets that this build can run here, narrowest first."""
    features = team.processor_features()
    return [name for name, needed in NEEDS.items() if needed <= features]


def _choose() -> str:
    cap = os.environ.get("TENPRIM_ISA", "").strip().lower() or "avx512"
    if cap not in VECTOR_BYTES:
        raise ValidationError(f"TENPRIM_ISA is {cap!r}; expected one of {', '.join(VECTOR_BYTES)}")
    return [name for name in available() if VECTOR_BYTES[name] <= VECTOR_BYTES[cap]][-1]


ACTIVE = _choose()
