"""Run Cython on those of many modules that have changed. The build runs this.

Starting Cython takes longer than translating most modules, so a few processes share them all.
"""

import argparse
import gc
import os
import runpy
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

MOST_PROCESSES = 4  # each grows to several hundred megabytes


class Job(NamedTuple):
    module: str
    source: str
    output: Path
    options: list[str]

    @property
    def arguments(self) -> list[str]:
        names = ["--module-name", self.module, self.source, "-o", str(self.output)]
        return ["cython", "--depfile", *self.options, *names]

    @property
    def record(self) -> Path:
        """Says how the output was made, and is as old as the start of that run."""
        return self.output.with_suffix(".made")

    def recipe(self) -> str:
        return repr([version("cython"), self.arguments])

    def is_stale(self) -> bool:
        try:
            _, *inputs = Path(f"{self.output}.dep").read_text().strip().split(" \\\n  ")
            newest = max(os.stat(path.replace("\\ ", " ")).st_mtime_ns for path in inputs)
            current = self.record.read_text() == self.recipe() and self.output.exists()
            return not current or newest >= self.record.stat().st_mtime_ns
        except OSError, ValueError:
            return True

    def run(self) -> bool:
        """Whether it succeeded. C that is as before keeps its date, and is not compiled again."""
        before = self.output.exists() and (self.output.read_bytes(), self.output.stat())
        self.record.write_text("")
        started = self.record.stat()
        sys.argv = self.arguments
        gc.disable()  # syntax trees live until their module is done
        try:
            runpy.run_module("cython", run_name="__main__")
        except SystemExit as stop:
            if stop.code:
                return False
        gc.collect(0)
        if before and before[0] == self.output.read_bytes():
            backdate(self.output, before[1])
        self.record.write_text(self.recipe())
        backdate(self.record, started)
        return True


def backdate(path: Path, to: os.stat_result) -> None:
    os.utime(path, ns=(to.st_atime_ns, to.st_mtime_ns))


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__)
    for name in ("--modules", "--sources", "--outputs"):
        cli.add_argument(name, nargs="+", required=True)
    cli.add_argument("options", nargs="*", help="Cython's own, after --")
    given = cli.parse_args()
    names = zip(given.modules, given.sources, map(Path, given.outputs), strict=True)
    jobs = [job for each in names if (job := Job(*each, given.options)).is_stale()]
    failed = False
    with ProcessPoolExecutor(min(len(jobs) or 1, os.cpu_count() or 1, MOST_PROCESSES)) as pool:
        for i, succeeded in enumerate(pool.map(Job.run, jobs)):
            print(f"[{i + 1}/{len(jobs)}] Translating {jobs[i].module}", flush=True)
            failed |= not succeeded
    return failed


if __name__ == "__main__":
    sys.exit(main())
