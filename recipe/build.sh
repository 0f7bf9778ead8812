set -euo pipefail

# conda-forge's -O2 would come after the -O3 that the kernels ask for, and override it.
export CFLAGS="${CFLAGS//-O2/}" CPPFLAGS="${CPPFLAGS//-O2/}"
"$PYTHON" -m pip install . --verbose --no-deps --no-build-isolation
