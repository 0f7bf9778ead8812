import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import tenprim as tp
from tenprim._fuse import fusing

settings.register_profile(
    "quick",
    max_examples=int(os.environ.get("TENPRIM_TEST_EXAMPLES", "100")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


def pytest_report_header():
    config = tp.show_config("dicts")
    names = ("instruction_set", "threads", "bounds_checks")
    return "tenprim: " + ", ".join(f"{name} {config[name]}" for name in names)


@pytest.fixture(autouse=True)
def _fuse_from_the_start(monkeypatch):
    """A call's first few operations would otherwise run at once on arrays of the tests' sizes."""
    monkeypatch.setattr(fusing, "BRIEF_BYTES", 0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def run_python():
    """Run a script in a fresh interpreter, and return what it prints."""

    def run(script, **variables):
        environment = {k: v for k, v in (os.environ | variables).items() if v is not None}
        done = subprocess.run(
            [sys.executable, "-c", textwrap.dedent(script)],
            env=environment,
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run
