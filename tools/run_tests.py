"""Run the tests on each instruction set that this machine has, and at 1, 2 and 5 threads.

Each run pairs one with the other; --every-pair runs all pairs. Other arguments go to pytest.
"""

import argparse
import itertools
import os
import subprocess
import sys

import tenprim as tp

THREADS = (2, 5, 1)


def main() -> int:
    cli = argparse.ArgumentParser(description=__doc__)
    cli.add_argument("--every-pair", action="store_true")
    options, rest = cli.parse_known_args()
    widest_first = tp.show_config("dicts")["available_instruction_sets"][::-1]
    pairs = (
        itertools.product(widest_first, THREADS)
        if options.every_pair
        else zip(itertools.cycle(widest_first), THREADS)
    )
    for isa, threads in pairs:
        print(f"== {isa}, {threads} threads", flush=True)
        environment = os.environ | {"TENPRIM_ISA": isa, "OMP_NUM_THREADS": str(threads)}
        command = [sys.executable, "-m", "pytest", "-q", "-n", "auto", "--maxprocesses", "4", *rest]
        if status := subprocess.call(command, env=environment):
            return status
    return 0


if __name__ == "__main__":
    sys.exit(main())
