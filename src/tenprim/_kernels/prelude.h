/* The system headers of every x86 kernel, which the build precompiles. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <immintrin.h>
