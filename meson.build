project(
  'tenprim', 'c',
  version: '0.1.0',
  meson_version: '>=1.10',
  default_options: ['buildtype=release', 'optimization=2', 'c_std=gnu11', 'warning_level=0'],
)

py = import('python').find_installation(pure: false)
cc = meson.get_compiler('c')
if cc.get_argument_syntax() != 'gcc'
  error('tenprim needs GCC or Clang: its kernels use their vector types.')
endif
openmp = dependency('openmp', language: 'c', required: false)
if not openmp.found()
  error(
    'tenprim needs OpenMP. GCC brings it; for Clang install libomp',
    '(apt install libomp-dev, brew install libomp or conda install llvm-openmp).',
  )
endif
numpy = declare_dependency(
  compile_args: [
    '-I' + run_command(py, '-c', 'import numpy; print(numpy.get_include())', check: true).stdout().strip(),
    '-DNPY_NO_DEPRECATED_API=NPY_2_0_API_VERSION',
    '-DNPY_TARGET_VERSION=NPY_2_0_API_VERSION',
  ],
)

# No -ffast-math, and no fused multiply-add unless the source asks for one: a result must not
# depend on where in a loop it is computed.
add_project_arguments(
  '-fno-math-errno', '-fno-trapping-math', '-ffp-contract=off', '-fwrapv', '-fno-strict-aliasing',
  '-Wno-psabi',
  language: 'c',
)

cython = [
  py, '-m', 'cython', '-3', '--depfile',
  '-I', meson.project_source_root() / 'src',
  '-X', 'boundscheck=@0@'.format(get_option('bounds_checks') ? 'True' : 'False'),
  '-X', 'wraparound=False,cdivision=True,initializedcheck=False,auto_pickle=False',
]

subdir('src/tenprim')
