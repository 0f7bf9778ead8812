project(
  'tenprim',
  version: '0.1.0',
  meson_version: '>=1.13',
  default_options: ['buildtype=release', 'optimization=2', 'c_std=gnu11', 'warning_level=0'],
)

# C is added here, not in project(), where Meson would stop with a message of its own.
if not add_languages('c', native: false, required: false)
  error(
    'tenprim needs a C compiler, and found none that works. Install GCC or Clang',
    '(apt install build-essential, dnf install gcc, xcode-select --install or',
    'conda install -c conda-forge c-compiler). If CC is set, it must name that compiler.',
  )
endif
cc = meson.get_compiler('c')
if cc.get_argument_syntax() != 'gcc'
  error('tenprim needs GCC or Clang: its kernels use their vector types. Install one, and name it in CC.')
endif

# Meson looks only for the header. Linking finds a runtime that is missing, or older than OpenMP 5.
openmp = dependency('openmp', language: 'c', required: false)
if not openmp.found() or not cc.links(
  '#include <omp.h>\nint main(void) { return omp_pause_resource_all(omp_pause_soft); }',
  dependencies: openmp,
  name: 'OpenMP 5 runtime',
)
  error(
    'tenprim needs OpenMP 5, and @0@ @1@ cannot build with it.'.format(cc.get_id(), cc.version()),
    'Install GCC 9 or later, which brings it, or for Clang install libomp (apt install libomp-dev,',
    'dnf install libomp-devel, brew install libomp or conda install -c conda-forge llvm-openmp).',
  )
endif

py = import('python').find_installation(pure: false)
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

gcc = cc.get_id() == 'gcc'
if gcc
  # Cython marks the code that runs once, at import. Optimising that is a tenth of compiling a module.
  add_project_arguments('-DCYTHON_SMALL_CODE=__attribute__((cold, optimize("O0")))', language: 'c')
  # Collecting its own garbage less often saves GCC another twentieth.
  add_project_arguments('--param=ggc-min-heapsize=524288', language: 'c')
endif

# Runs Cython and the generators.
builder = meson.is_cross_build() ? find_program('python', native: true) : py
generate = [builder, files('tools/generate.py')]
translate = [builder, files('tools/translate.py'), '--sources', '@INPUT@', '--outputs', '@OUTPUT@', '--modules']
cython_options = [
  '--', '-3', '-I', meson.project_source_root() / 'src',
  '-X', 'wraparound=False,cdivision=True,initializedcheck=False,auto_pickle=False',
  '-X', 'annotation_typing=False,emit_code_comments=False',
]

subdir('src/tenprim')

# A folder laid out as the package is, so that installing it puts each stub beside its module.
custom_target(
  output: 'tenprim',
  command: [generate, 'stubs', '@OUTPUT@'],
  build_always_stale: true,
  install: true,
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
)
