#!/usr/bin/env bash
# Cross-compiles tenprim for AArch64, and runs the tests under emulation. Arguments go to pytest.
# For Debian, with its gcc-aarch64-linux-gnu, mmdebstrap and qemu-user packages.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/arm
root=$work/root
mkdir -p "$work"

# Debian's own Python for Arm, unpacked and never installed. The suite must have 3.14 or later.
if [ ! -d "$root" ]; then
  mmdebstrap --quiet --variant=extract --architectures=arm64 \
    --include=python3,libpython3-dev,libgomp1,libstdc++6 \
    "${SUITE:-testing}" "$root"
fi
# The script gives its own path as the interpreter's, so that child processes are emulated too.
python=$root/usr/bin/emulated-python
printf '#!/bin/sh\nexec qemu-aarch64 -cpu cortex-a72 -L "%s" -0 "$0" "%s" "$@"\n' "$root" "$root/usr/bin/python3" > "$python"
chmod +x "$python"
version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')

export PYTHONPATH=$work/packages
python3 -m venv "$work/tools"
"$work/tools/bin/pip" install --quiet meson ninja cython numpy scipy
if [ ! -d "$PYTHONPATH" ]; then
  "$work/tools/bin/pip" install --quiet --target "$PYTHONPATH" --only-binary :all: \
    --python-version "$version" --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 \
    numpy scipy opt_einsum threadpoolctl pytest pytest-xdist hypothesis mpmath scikit-learn
fi

cat > "$work/cross.ini" <<END
[binaries]
c = 'aarch64-linux-gnu-gcc'
python = '$python'
[built-in options]
c_args = ['-idirafter', '$root/usr/include']
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
# Cython and the generators run on this machine's Python, which must not see Arm's packages.
printf "[binaries]\npython = ['%s', '-E']\n" "$work/tools/bin/python" > "$work/native.ini"
export PATH=$work/tools/bin:$PATH
meson setup --reconfigure "$work/objects" --cross-file "$work/cross.ini" --native-file "$work/native.ini" \
  -Dpython.platlibdir="$PYTHONPATH" -Dpython.purelibdir="$PYTHONPATH"
meson install --quiet -C "$work/objects"
# The examples and Dask's clusters would take an hour, and this build has no package metadata.
TENPRIM_TEST_EXAMPLES=${TENPRIM_TEST_EXAMPLES:-20} "$python" -m pytest -q -n auto \
  --ignore tests/test_dask.py --ignore tests/test_package.py "$@"
