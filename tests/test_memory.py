"""What the pool asks of the system, and gives back to it."""

from pathlib import Path

import pytest

pytestmark = [
    pytest.mark.memory,
    pytest.mark.skipif(not Path("/proc/self/smaps").exists(), reason="reads Linux's /proc"),
]


@pytest.mark.parametrize(("count", "kibibytes"), [(100, 1024), (1000, 100)])
def test_release_memory_returns_pages_from_below_live_blocks(run_python, count, kibibytes):
    script = f"""
        import mmap, numpy as np, tenprim as tp
        resident = lambda: int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE
        np.ones(30 << 20, np.int8)  # once this is freed, glibc serves smaller blocks from its heap
        x = np.ones({kibibytes} << 10, np.int8)
        results = [tp.negative(x) for _ in range({count})]
        live, before = results[::20] + results[-1:], resident()
        del results
        tp.release_memory()
        assert all((y == -1).all() for y in live)
        print((before - resident()) / ({count} * x.nbytes))
    """
    assert float(run_python(script)) > 0.8


@pytest.mark.skipif(
    not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="needs huge pages"
)
@pytest.mark.parametrize(("variable", "expected"), [("0", "False True"), ("1", "True False")])
def test_huge_pages_follow_numpys_switch(run_python, variable, expected):
    script = f"""
        import re, numpy as np, tenprim as tp

        def is_advised():
            result = tp.negative(np.broadcast_to(np.int8(1), 40 << 20))
            text = open("/proc/self/smaps").read()
            maps = re.findall(r"(?ms)^(\\w+)-(\\w+) .*?^VmFlags:(.*?)$", text)
            for start, end, flags in maps:
                if int(start, 16) <= result.ctypes.data < int(end, 16):
                    return "hg" in flags.split()

        first = is_advised()
        tp.release_memory()
        np._core.multiarray._set_madvise_hugepage(not {variable})
        print(first, is_advised())
    """
    assert run_python(script, NUMPY_MADVISE_HUGEPAGE=variable) == expected
