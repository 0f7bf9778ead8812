"""Build tenprim into this environment, and show progress. The arguments go to `pip install`.

The build tools are installed here too, not in a temporary environment. So their paths stay the
same, and a build directory that is named with -Cbuild-dir compiles only what has changed.
"""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "install"]
NEWS = re.compile(r"\[\d+/\d+\] (Translating|Compiling)|Installing collected|Collecting")


def main() -> int:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    print("Installing the build tools.", flush=True)
    if status := subprocess.call([*PIP, "--quiet", "ninja", *project["build-system"]["requires"]]):
        return status

    print("Building tenprim. The first time takes a few minutes.", flush=True)
    command, log = [*PIP, "--verbose", "--no-build-isolation", *sys.argv[1:]], []
    start, end = ("\r\033[K", "") if sys.stdout.isatty() else ("", "\n")
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as pip:
        for line in pip.stdout:
            log.append(line)
            if NEWS.match(line := line.strip()):
                brief = re.sub(r"C object \S*/(\w+)\.\S+\.p/.*", r"\1", line)
                print(start + brief[:78], end=end, flush=True)
    print(start + ("".join(log) if pip.returncode else "Installed tenprim."))
    return pip.returncode


if __name__ == "__main__":
    sys.exit(main())
