"""Kernels run only where the processor has all that they were built for."""

import re
from pathlib import Path

import pytest

from tenprim._runtime import isa, team

BUILD = Path(__file__).parents[1] / "src/tenprim/_kernels/meson.build"
FLAGS = set(re.findall(r"'-m(\w+)'", BUILD.read_text()))


@pytest.mark.parametrize("missing", sorted(FLAGS))
def test_every_flag_of_the_build_is_checked(monkeypatch, missing):
    monkeypatch.setattr(team, "processor_features", lambda: FLAGS - {missing})
    if "512" not in missing:
        assert isa.available() == ["baseline"]
    elif not isa.build.EMULATE_AVX512:
        assert isa.available() == ["baseline", "avx2"]


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="reads Linux's /proc")
def test_features_are_those_that_the_system_reports():
    reported = Path("/proc/cpuinfo").read_text().replace("bmi1", "bmi").split()
    assert team.processor_features() == FLAGS.intersection(reported)
